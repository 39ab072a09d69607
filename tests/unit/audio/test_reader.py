import io
import os
import shutil
import subprocess
import sys
import threading
import tracemalloc
from unittest import mock

import numpy as np
import pytest
import soundfile

from mlx_engines import Audio, AudioWriter, InputError, read_audio
from mlx_engines.audio.reader import read_blocks, resample, resample_blocks

M4A_HEAD = b"\0\0\0\x18ftypM4A \0\0\0\0"


def tone(rate, seconds=2.5):
    return (0.4 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)).astype("f")


def encoded(samples, rate, format="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format)
    return file.getvalue()


@pytest.mark.parametrize(
    ("format", "rate", "channels", "tolerance"),
    [
        ("WAV", 384_000, 6, 1e-4),
        ("FLAC", 8000, 2, 1e-4),
        ("AIFF", 11_025, 1, 1e-4),
        ("MP3", 44_100, 2, 0.05),
        ("OGG", 48_000, 2, 0.05),
    ],
)
def test_channels_are_averaged_whatever_the_name(tmp_path, format, rate, channels, tolerance):
    frames = np.zeros((len(tone(rate)), channels), "f")
    frames[:, -1] = tone(rate)
    (tmp_path / "clip.dat").write_bytes(encoded(frames, rate, format))
    audio = read_audio(tmp_path / "clip.dat")
    assert (audio.sample_rate, audio.samples.dtype) == (rate, np.float32)
    np.testing.assert_allclose(audio.samples, tone(rate) / channels, atol=tolerance)


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_a_pipe_whose_header_has_no_length(tmp_path, format):
    os.mkfifo(tmp_path / "pipe")

    def send():
        with AudioWriter(tmp_path / "pipe", format) as writer:
            for half in np.split(tone(16_000), 2):
                writer.write(Audio(half, 16_000))

    threading.Thread(target=send, daemon=True).start()
    np.testing.assert_allclose(read_audio(tmp_path / "pipe", max_seconds=3).samples, tone(16_000), atol=1e-4)


def test_the_limit_is_exact_and_found_before_decoding():
    data = encoded(tone(8000), 8000, "FLAC")
    assert read_audio(io.BytesIO(data), max_seconds=2.5).duration == 2.5
    with pytest.raises(InputError, match=r"limit of 2\.4 s"):
        next(read_blocks(io.BytesIO(data), max_seconds=2.4))
    with pytest.raises(InputError, match="limit of 1 s"):
        read_audio(io.BytesIO(encoded(tone(8000), 8000, "MP3")), max_seconds=1)
    with pytest.raises(InputError, match="limit of 1 s"):
        read_audio(mock.Mock(read=bytes), max_seconds=1)  # never ends


def test_long_audio_takes_constant_memory(tmp_path):
    soundfile.write(tmp_path / "long.flac", np.zeros(600 * 8000, np.int16), 8000)
    tracemalloc.start()
    count = sum(len(block.samples) for block in resample_blocks(read_blocks(tmp_path / "long.flac"), 16_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 600 * 16_000
    assert peak < 4e6  # of 38e6


def test_resampling_whole_and_in_blocks():
    whole = resample(Audio(tone(44_100), 44_100), 16_000).samples
    np.testing.assert_allclose(whole[200:-200], tone(16_000)[200:-200], atol=1e-4)
    blocks = resample_blocks((Audio(part, 44_100) for part in np.array_split(tone(44_100), 7)), 16_000)
    np.testing.assert_allclose(np.concatenate([block.samples for block in blocks]), whole, atol=1e-6)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "not audio"),
        (b"#EXTM3U\nother.wav\n", "not audio"),
        (encoded(np.zeros(0), 8000), "no samples"),
        (encoded(np.zeros(9), 2), "sample rate"),
        (encoded(np.array([0, np.nan]), 8000, subtype="FLOAT"), "NaN"),
        (encoded(tone(8000), 8000, "FLAC")[:-3000], "cut short"),
        (M4A_HEAD, "M4A"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(data, words):
    with pytest.raises(InputError, match=words):
        read_audio(io.BytesIO(data))


def test_bad_sources(tmp_path):
    for source, words in (
        (tmp_path, "directory"),
        (tmp_path / "no", "No such"),
        ("a\0", "null"),
        (io.StringIO(), "binary"),
    ):
        with pytest.raises(InputError, match=words):
            read_audio(source)


def test_without_a_decoder_the_message_says_how_to_convert(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=r"M4A or MP4 needs ffmpeg.*convert it"):
        read_audio(io.BytesIO(M4A_HEAD))


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize("suffix", ["m4a", "aac", "webm"])
def test_ffmpeg(tmp_path, suffix):
    path = tmp_path / f"-a: b.{suffix}"
    stereo = encoded(np.stack([tone(48_000)] * 2, axis=1), 48_000)
    subprocess.run(["ffmpeg", "-v", "error", "-i", "pipe:0", f"file:{path}"], input=stereo, check=True)
    audio = read_audio(path)
    assert (audio.sample_rate, audio.duration) == (48_000, pytest.approx(2.5, abs=0.06))
    assert np.abs(np.fft.rfft(audio.samples[24_000:72_000])).argmax() == 440
    assert audio.samples.std() == pytest.approx(tone(48_000).std(), rel=0.05)
    with pytest.raises(InputError, match="limit of 1 s"):
        read_audio(path, max_seconds=1)


def test_afconvert_with_stand_ins(tmp_path, monkeypatch):
    (tmp_path / "decoded").write_bytes(encoded(tone(8000), 8000, "CAF", "FLOAT"))
    programs = {
        "afinfo": "print('estimated duration: 2.500000 sec')",
        "afconvert": f"import shutil, sys; shutil.copy({str(tmp_path / 'decoded')!r}, sys.argv[-1])",
    }
    for name, body in programs.items():
        (tmp_path / name).write_text(f"#!{sys.executable}\n{body}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    np.testing.assert_array_equal(read_audio(io.BytesIO(M4A_HEAD)).samples, tone(8000))
    (tmp_path / "decoded").unlink()
    with pytest.raises(InputError, match="limit of 2 s"):
        read_audio(io.BytesIO(M4A_HEAD), max_seconds=2)
