"""Streaming, seeds, limits and the command line."""

import json
import warnings
from dataclasses import replace
from unittest import mock

import pytest
import soundfile

import mlx_engines
from mlx_engines import InputError, SpeechWarning
from mlx_engines.bundles.download import HubFile
from mlx_engines.g2p.types import Tokens
from mlx_engines.generation import sampling
from tests.models.magpie.cases import TEXT
from tests.support.commands import speech
from tests.support.graphs import plain_loops
from tests.support.loop import first_job, watching_rows
from tests.support.parity import committed
from tests.unit.g2p.magpie.cases import LANGUAGES, SENTENCES

HOP = 1024
pytestmark = pytest.mark.filterwarnings("ignore:a sentence was cut off")


def test_chunks_are_eight_frames_and_then_twenty_five(exact):
    chunks = exact("v2607").stream(TEXT, seed=1, min_frames=35, max_frames=35)
    assert [len(chunk.samples) for chunk in chunks] == [8 * HOP, 25 * HOP, 2 * HOP]


def test_the_first_chunk_waits_for_no_step_beyond_it_and_an_abandoned_stream_stops(exact):
    stages = exact()._model.network
    with mock.patch.object(stages, "step", wraps=stages.step) as step:
        chunks = exact().stream(TEXT, seed=1, min_frames=100)
        next(chunks)
        chunks.close()
    assert step.call_count == 8


def test_no_two_draws_share_a_key(exact):
    with plain_loops(), mock.patch.object(sampling, "categorical", wraps=sampling.categorical) as draw:
        exact("v2607").synthesize(TEXT, seed=1, max_frames=6, min_frames=6)
    assert len({tuple(call.args[1].flatten().tolist()) for call in draw.call_args_list}) == 6 * 8


def test_the_speaker_the_text_and_each_option_change_the_codes(exact):
    def codes(text=TEXT, **changes):
        with watching_rows() as rows:
            exact().synthesize(text, seed=1, max_frames=4, **changes)
        return str(rows[0].tokens)

    changes = {"temperature": 2, "top_k": 3, "cfg_scale": 1, "attention_prior": False, "local_transformer": False}
    takes = [codes("Row on, then."), *(codes(voice=row) for row in range(5))]
    takes += [codes(**{name: value}) for name, value in changes.items()]
    assert len(set(takes)) == len(takes)


def test_there_is_always_one_frame(exact, monkeypatch):
    network = exact()._model.engine
    monkeypatch.setattr(network, "_either", network._stop)
    assert len(exact().synthesize(TEXT, min_frames=0).samples) == HOP


def test_long_text_is_cut_into_segments_that_the_model_can_take(archive):
    for language in LANGUAGES["v2602"]:
        run_on = "".join(c for c in " ".join(SENTENCES[language][:30]) if c not in ".!?。！？।")
        with pytest.warns(SpeechWarning, match="left out"):
            segments = mlx_engines.phonemize(f"{run_on} \ue000", model=archive(), quantize="fp32", language=language)
        assert len(segments) > 2
        assert max(len(segment.ids) for segment in segments) <= 576, language  # even the small twin's positions


def test_more_tokens_than_positions_are_refused(exact):
    with pytest.raises(InputError, match=r"577 tokens.*576"):
        exact()._model.engine.generate(replace(first_job(exact(), TEXT), tokens=Tokens((5,) * 577, "")))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_frames": 568}, "at most 567"),  # 576 positions, less the speaker's 9
        ({"min_frames": 501}, "above max_frames"),
        ({"max_frames": 0}, "max_frames must be"),
        ({"temperature": float("nan")}, "temperature must be"),
        ({"language": "ko"}, "does not speak"),
        ({"noise_w": 1}, "engines that can: .*piper"),
        ({"instruct": "Whisper."}, "cannot honour instruct"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, cause, exact):
    with pytest.raises(InputError, match=cause):
        exact().stream(TEXT, **options)


@pytest.mark.parametrize("options", [{"temperature": 0}, {"top_k": 1}])
def test_greedy_japanese_warns(options, exact, recwarn):
    exact().stream("はい。", language="ja")
    exact().stream("Yes.", **options)
    assert not recwarn
    with pytest.warns(SpeechWarning, match="stall in Japanese"):
        exact().stream("はい。", language="ja", **options)


def test_the_command_line_from_the_catalog(archive, tmp_path, monkeypatch):
    warnings.simplefilter("always", SpeechWarning)
    fetched = []

    def fetch(file):
        fetched.append(file.revision[:8])
        return archive("v2607" if file.revision.startswith("5023df68") else "v2602").with_name(file.path)

    monkeypatch.setattr(HubFile, "fetch", fetch)
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
    magpie, out = ("--engine", "magpie"), tmp_path / "out.wav"
    limits = ("--set", "min_frames=10", "--set", "max_frames=10")
    result = speech(
        "speak", "Hola, mundo.", *magpie, "--language", "es", "--voice", "sofia", "--stream", "-o", out, *limits
    )
    assert result.status == 0
    assert "cut off at 10 frames" in result.stderr
    assert (soundfile.info(out).frames, soundfile.info(out).samplerate) == (10 * HOP, 22050)
    assert fetched == ["34d7e40d", "3c482a40"]

    ids = speech("phonemize", "Hola, mundo.", *magpie, "--language", "es", "--ids").stdout
    assert json.loads(ids) == committed("magpie-v2602")["guidance/ids"].tolist()
    phonemes = speech("phonemize", "Hola, mundo.", *magpie, "--language", "es").stdout.strip()
    assert speech("phonemize", phonemes, *magpie, "--language", "es", "--prephonemized", "--ids").stdout == ids

    assert speech("speak", *magpie, "--list-speakers").stdout.split() == ["John", "Sofia", "Aria", "Jason", "Leo"]
    korean = speech("speak", *magpie, "--language", "ko", "--list-speakers")
    assert korean.stdout.split() == ["Aria", "Jason", "John", "Leo", "Sofia"]
    speech("speak", "Hi.", *magpie, "--voice-sample", out, "-o", tmp_path / "b.wav").assert_refused("voice_sample")
