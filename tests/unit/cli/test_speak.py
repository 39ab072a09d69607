import io
import json
import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
import soundfile

import mlx_engines
from tests.support.commands import SPEECH, speech, speech_process

TEXT = "The café is open. Come in, and don’t\nwait outside — it’s cold.\n\nThank you."


@pytest.fixture
def speak(twin_bundle):
    return lambda *arguments, **keywords: speech("speak", "--model", twin_bundle, *arguments, **keywords)


def test_a_streamed_wav_has_one_header_and_the_unstreamed_samples(piper, tmp_path):
    text = "A long low hum rolled over the moor."
    assert speech("speak", text, "--seed", 1, "-o", tmp_path / "whole.wav").stdout == ""
    streamed = speech("speak", text, "--seed", 1, "--stream", "-o", "-").data
    assert streamed.count(b"RIFF") == 1
    whole, rate = soundfile.read(tmp_path / "whole.wav")
    assert rate == 22050
    np.testing.assert_allclose(soundfile.read(io.BytesIO(streamed))[0], whole, atol=1e-4)
    np.testing.assert_allclose(piper.synthesize(text, seed=1).samples, whole, atol=1e-4)


def test_every_flag_reaches_the_engine(speak, twin_bundle):
    flags = ["--voice", "BO", "--speed", 0.8, "--pause", 0.1, "--seed", 9, "--set", "noise-w=0.2", "--no-normalize"]
    samples = np.frombuffer(speak("It is 4. Go.", *flags, "-o", "-", "--format", "pcm").data, "<i2") / 32768
    options = {"voice": "bo", "speed": 0.8, "pause": 0.1, "seed": 9, "noise_w": 0.2, "normalize": False}
    np.testing.assert_allclose(
        samples, mlx_engines.load(twin_bundle).synthesize("It is 4. Go.", **options).samples, atol=1e-4
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_files_and_pipes_read_like_the_clean_text(encoding, tmp_path):
    data = TEXT.replace("\n", "\r\n").encode(encoding)
    (tmp_path / "text.txt").write_bytes(data)
    clean = speech("phonemize", "--ids", TEXT.replace("t\nw", "t w")).stdout
    assert speech("phonemize", "--ids", "-f", tmp_path / "text.txt").stdout == clean
    assert speech("phonemize", "--ids", stdin=data).stdout == clean


def test_phonemize_prints_phonemes_or_ids():
    assert speech("phonemize", "Hello. 2 cats.").stdout == "həlˈəʊ.\ntˈuː kˈats.\n"
    segments = json.loads(speech("phonemize", "--json", "Hello. 2 cats.").stdout)
    assert json.loads(speech("phonemize", "--ids", "Hello. 2 cats.").stdout) == segments[0]["ids"] + segments[1]["ids"]


def test_reports(speak, piper_twin, tmp_path):
    assert speak("--list-speakers").stdout.split() == json.loads(speak("--list-speakers", "--json").stdout)
    assert speak("--list-speakers").stdout == "ana\nbo\n7\n"
    engines = {engine["name"]: engine for engine in json.loads(speech("engines", "--json").stdout)}
    assert ("noise_w", "float") in [(option["name"], option["kind"]) for option in engines["piper"]["options"]]
    assert "not on Metal" in speech("engines").stdout
    table = speech("convert", "piper", piper_twin, "-o", tmp_path / "b").stdout
    assert all(word in table for word in ("encoder", "durations", "flow", "vocoder", " dB", " MB"))
    report = json.loads(speech("convert", "piper", piper_twin, "-o", tmp_path / "b", "--json").stdout)
    assert report["size"] == sum(path.stat().st_size for path in (tmp_path / "b").iterdir())


def test_a_speaker_goes_by_name_before_number(speak):
    def take(voice):
        return speak("Hi.", "--voice", voice, "--seed", 1, "-o", "-").data

    assert take("1") == take("bo") != take("7") == take("2")


def test_a_warning_is_one_line_on_stderr(speak):
    result = speak("Hello 🦊.", "-o", "-")
    assert result.data[:4] == b"RIFF"
    assert result.stderr == "speech: warning: left out what this model cannot say: '🦊' (U+1F98A)\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([""], "empty"),
        ([], "nothing to speak"),
        (['"'], "nothing to speak"),
        (["Hi.", "--voice", "nobody"], "ana, bo, 7"),
        (["Hi.", "--voice", "en_GB-cori-high"], "as the model"),
        (["Hi.", "--language", "de"], "only en-US"),
        (["Hi.", "--speed", "nan"], "speed must be a number from 0.25 to 4"),
        (["Hi.", "--speed", "0"], "speed must be"),
        (["Hi.", "--speed", "fast"], "--speed"),
        (["Hi.", "--pause", "inf"], "pause must be"),
        (["Hi.", "--seed", "-1"], "seed must be"),
        (["Hi.", "--chunk", "0"], "chunk must be"),
        (["Hi.", "--set", "noise_scale=NaN"], "noise_scale must be"),
        (["Hi.", "--set", "noise_sclae=1"], "noise_scale"),
        (["Hi.", "--set", "noise_w"], "KEY=VALUE"),
        (["Hi.", "--set", "speed=1", "--speed", "2"], "twice"),
        (["Hi.", "--temperature", "0.5"], "piper cannot honour temperature"),
        (["Hi.", "--instruct", "softly"], "piper cannot honour instruct"),
        (["Hi.", "--voice-sample", "me.wav"], "piper cannot honour voice_sample"),
        (["Hi.", "--engine", "pipper"], "piper"),
        (["Hi.", "--model", "nowhere"], "no engine, model, file or folder"),
        (["Hi.", "--model", "x" * 5000], "no engine, model, file or folder"),
        (["Hi.", "--lexicon", "missing.txt"], "missing.txt"),
        (["Hi.", "-f", "a.txt"], "not both"),
        (["-f", "missing.txt"], "missing.txt"),
        (["-f", "binary.txt"], "binary.txt"),
        (["-f", "out.wav"], "overwrite"),
        (["Hi.", "--subtitles", "out.txt"], ".srt or .vtt"),
        (["Hi.", "--check", "--prephonemized"], "prephonemized"),
    ],
)
def test_bad_input_is_one_line_and_loses_nothing(arguments, cause, speak, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out.wav").write_bytes(b"earlier")
    (tmp_path / "binary.txt").write_bytes(np.random.default_rng(0).bytes(2000))
    speak(*arguments, "-o", "out.wav").assert_refused(cause)
    assert (tmp_path / "out.wav").read_bytes() == b"earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["binary.txt", "out.wav"]


def test_a_bad_output_is_found_before_the_model_is(tmp_path):
    speech("speak", "Hi.", "--model", "nowhere", "-o", tmp_path / "a.doc").assert_refused("format")
    speech("speak", "Hi.", "--model", "nowhere", "-o", tmp_path / "no" / "a.wav").assert_refused("a.wav")


def test_a_full_disk_is_one_line_and_loses_nothing(twin_bundle, tmp_path):
    (tmp_path / "out.wav").write_bytes(b"earlier")
    arguments = ("speak", TEXT, "--model", twin_bundle, "-o", tmp_path / "out.wav")
    result = speech_process(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))
    result.assert_refused("out.wav")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"out.wav": b"earlier"}


def start(bundle, output):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen([*SPEECH, "speak", "--model", bundle, "--stream", "-o", output], bufsize=0, **pipes)
    process.stdin.write(b"The first sentence.\n")
    return process


def test_a_pipe_is_spoken_before_it_ends_and_a_closed_reader_is_no_error(twin_bundle):
    with start(twin_bundle, "-") as process:
        assert os.read(process.stdout.fileno(), 4) == b"RIFF"
        process.stdout.close()
        process.stdin.write(b"Nobody hears this one.\n")
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 128 + signal.SIGPIPE)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_no_file(number, twin_bundle, tmp_path):
    with start(twin_bundle, tmp_path / "out.wav") as process:
        while process.poll() is None and not any(path.stat().st_size for path in tmp_path.iterdir()):
            time.sleep(0.05)
        process.send_signal(number)
        assert (process.stderr.read().strip(), process.wait()) == (b"", 128 + number)
    assert list(tmp_path.iterdir()) == []
