import errno
import gzip
import io
import os
import signal
import stat
import subprocess
import sys
import tempfile
import threading
import tracemalloc
import wave
from pathlib import Path

import numpy as np
import pytest
import soundfile

from mlx_engines.audio import encoders
from mlx_engines.audio.clip import Audio
from mlx_engines.audio.writer import AudioWriter, save
from mlx_engines.errors import InputError, OutputError

RATE = 22050
every_format = pytest.mark.parametrize("format", ["wav", "flac", "ogg", "opus", "mp3", "pcm"])
with_aac = pytest.mark.parametrize("format", ["wav", "flac", "ogg", "opus", "mp3", "pcm", "aac"])
with_mp4 = pytest.mark.parametrize("format", ["wav", "flac", "ogg", "opus", "mp3", "pcm", "aac", "m4b"])


def sweep(seconds, rate=RATE):
    time = np.arange(round(seconds * rate)) / rate
    return (0.5 * np.sin(2 * np.pi * (200 * time + 100 * time**2))).astype(np.float32)


def noise(seconds):
    return np.random.default_rng(0).uniform(-0.5, 0.5, round(seconds * RATE)).astype(np.float32)


def pieces(samples, rate=RATE):
    cuts = np.sort(np.random.default_rng(1).integers(0, len(samples), 20))
    return [Audio(part, rate) for part in np.split(samples, [0, *cuts])]


class Pipe(io.RawIOBase):
    """Cannot seek, takes only part of each write, and delivers only what is flushed."""

    def __init__(self):
        self.pending = bytearray()
        self.delivered = b""

    def writable(self):
        return True

    def write(self, data):
        self.pending += data[:999]
        return min(len(data), 999)

    def flush(self):
        self.delivered = bytes(self.pending)


class ForwardReader(soundfile.SoundFile):
    def seekable(self):
        return False


def decode(data, format):
    if format == "pcm":
        return np.frombuffer(data, "<i2") / 32768, RATE
    with ForwardReader(io.BytesIO(data)) as file:
        blocks = [file.read(1 << 20)]
        while len(blocks[-1]):
            blocks.append(file.read(1 << 20))
        return np.concatenate(blocks), file.samplerate


def python(code, *arguments, **options):
    prelude = "import sys, numpy as np\nfrom mlx_engines.audio.writer import Audio, OutputError, save\n"
    command = [sys.executable, "-B", "-c", prelude + code, *map(str, arguments)]
    return subprocess.run(command, check=True, timeout=60, **options)


@pytest.fixture
def existing(tmp_path):
    """A file that the test must leave as it was, with nothing beside it."""
    path = tmp_path / "out.wav"
    path.write_bytes(b"earlier")
    yield path
    assert path.read_bytes() == b"earlier"
    assert list(tmp_path.iterdir()) == [path]


@every_format
def test_a_file_holds_the_sound_at_its_exact_length(tmp_path, format):
    path = tmp_path / f"out.{format.upper()}"
    save(pieces(sweep(2)), path)
    samples, rate = decode(path.read_bytes(), format)
    assert rate == (24000 if format == "opus" else RATE)
    assert len(samples) == 2 * rate
    error = samples - sweep(2, rate)
    if format in ("wav", "flac", "pcm"):
        assert np.abs(error).max() <= 0.5 / 32768
    else:
        assert error.std() < 0.1 * samples.std()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("format", "rate", "coded"), [("mp3", 37000, 44100), ("opus", 96000, 48000)])
def test_a_rate_that_the_codec_lacks_is_resampled(format, rate, coded):
    file = io.BytesIO()
    save(pieces(sweep(1, rate), rate), file, format=format)
    samples, found = decode(file.getvalue(), format)
    assert (found, len(samples)) == (coded, coded)
    assert (samples - sweep(1, coded)).std() < 0.1 * samples.std()


def test_wav_in_chunks_is_what_the_standard_library_writes_whole():
    values = np.random.default_rng(0).integers(-32768, 32768, 5513).astype("<i2")
    expected, ours = io.BytesIO(), io.BytesIO()
    with wave.open(expected, "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(values.tobytes())
    ours.write(b"prefix")
    save(pieces(values / np.float32(32768)), ours)
    assert ours.getvalue() == b"prefix" + expected.getvalue()
    assert ours.tell() == len(ours.getvalue())


@pytest.mark.parametrize("format", ["wav", "flac", "pcm"])
def test_a_pause_of_odd_length_keeps_the_next_word_aligned(format):
    word, pipe = sweep(0.3), Pipe()
    save([Audio(part, RATE) for part in (word, np.zeros(5513, np.float32), word)], pipe, format=format)
    samples, _ = decode(pipe.delivered, format)
    np.testing.assert_allclose(samples[len(word) + 5513 :], word, atol=0.5 / 32768, rtol=0)


@pytest.mark.parametrize("format", ["wav", "flac", "pcm"])
def test_loud_samples_saturate(format):
    file = io.BytesIO()
    Audio(np.array([1.3, -1.3, 1.0, -1.0, 3e38], np.float32), RATE).save(file, format=format)
    assert (decode(file.getvalue(), format)[0] * 32768).tolist() == [32767, -32768, 32767, -32768, 32767]


@every_format
def test_a_pipe_gets_one_header_and_all_the_sound_as_it_comes(format):
    # Loud, then quiet, then a last sound: a length guessed from a variable bit rate would cut that off.
    sound = np.concatenate([noise(3), np.zeros(3 * RATE, np.float32), sweep(0.5)])
    pipe, sizes = Pipe(), []
    with AudioWriter(pipe, format) as writer:
        for part in np.split(sound, [3 * RATE // 2]):
            writer.write(Audio(part, RATE))
            assert pipe.delivered == pipe.pending
            sizes.append(len(pipe.delivered))
    assert 5000 < sizes[0] < sizes[1]
    assert not pipe.closed
    if marker := {"wav": b"RIFF", "flac": b"fLaC", "ogg": b"\x01vorbis", "opus": b"OpusHead"}.get(format):
        assert pipe.delivered.count(marker) == 1
    samples, rate = decode(pipe.delivered, format)
    if format == "mp3":  # only a rewritten header can tell the decoder to trim the codec's padding
        assert 6.5 <= len(samples) / rate < 6.65
    else:
        assert len(samples) == 6.5 * rate
    assert np.sum(samples[round(5.5 * rate) :] ** 2) / rate == pytest.approx(0.5 * 0.125, rel=0.15)


@every_format
@pytest.mark.parametrize("length", [1, 100, 30 * RATE])
def test_very_short_and_long_clips_keep_their_length(format, length):
    file = io.BytesIO()
    Audio(np.full(length, 0.25, np.float32), RATE).save(file, format=format)
    samples, rate = decode(file.getvalue(), format)
    assert len(samples) == round(length * rate / RATE)


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_memory_does_not_grow_with_length(tmp_path, format):
    chunk = Audio(noise(1), RATE)
    chunk.save(tmp_path / f"warm.{format}")
    tracemalloc.start()
    try:
        save((chunk for _ in range(120)), tmp_path / f"out.{format}")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1_000_000 < (tmp_path / f"out.{format}").stat().st_size / 4


@every_format
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (Audio(np.array([0, np.nan], np.float32), RATE), "NaN"),
        (Audio(np.array([-np.inf], np.float32), RATE), "infinite"),
        (Audio(sweep(0.1), 16000), "22050 to 16000"),
        (Audio(sweep(0.1), 0), "sample rate"),
        (Audio(np.zeros((2, 5), np.float32), RATE), "mono"),
        (Audio(np.zeros(5, np.int16), RATE), "floating-point"),
        (sweep(0.1), "expected Audio"),
    ],
)
def test_a_bad_chunk_loses_nothing(existing, format, bad, message):
    with pytest.raises(InputError, match=message):
        save([Audio(sweep(0.1), RATE), bad], existing, format=format)


@with_mp4
@pytest.mark.parametrize("error", [RuntimeError(), KeyboardInterrupt(), OSError(errno.EIO, "the producer's own")])
def test_the_producers_exception_passes_through_and_loses_nothing(existing, format, error):
    def produce():
        yield Audio(sweep(0.1), RATE)
        raise error

    with pytest.raises(type(error)) as caught:
        save(produce(), existing, format=format)
    assert caught.value is error


@pytest.mark.parametrize("format", ["flac", "aac"])
def test_ctrl_c_inside_the_codec_is_not_swallowed(existing, monkeypatch, format):
    write, sent = encoders._Spool.write, []

    def interrupted(spool, data):
        if spool.tell() > 1000 and not sent:
            sent.append(True)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return write(spool, data)

    monkeypatch.setattr(encoders._Spool, "write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Audio(noise(5), RATE).save(existing, format=format)


@pytest.mark.parametrize("chunks", [[], [Audio(np.zeros(0, np.float32), RATE)]])
def test_no_audio_is_refused(existing, chunks):
    with pytest.raises(InputError, match="no audio"):
        save(chunks, existing)


def test_a_caught_failure_does_not_leave_a_file_with_a_hole(existing):
    with pytest.raises(OutputError, match="incomplete"), AudioWriter(existing) as writer:
        writer.write(Audio(sweep(0.1), RATE))
        with pytest.raises(InputError):
            writer.write(Audio(np.array([np.nan]), RATE))


@with_mp4
def test_a_full_disk_loses_nothing(existing, format):
    code = """
import io, resource
audio = Audio(np.random.default_rng(0).uniform(-0.5, 0.5, 44100).astype("f"), 22050)
save(audio, whole := io.BytesIO(), format=sys.argv[2])
size = len(whole.getvalue())
for limit in size - 1, size // 2, 10:
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    try:
        save(audio, sys.argv[1], format=sys.argv[2])
    except OutputError as error:
        print(error)
"""
    result = python(code, existing, format, capture_output=True, text=True)
    assert result.stdout.count("File too large") == len(result.stdout.splitlines()) == 3
    assert result.stderr == ""


@with_mp4
@pytest.mark.skipif(sys.platform != "linux", reason="/dev/full is Linux's")
def test_a_full_device_is_reported(format):
    with Path("/dev/full").open("wb", buffering=0) as full:
        for target in full, f"/dev/fd/{full.fileno()}":
            with pytest.raises(OutputError, match="No space left"):
                Audio(sweep(0.01), RATE).save(target, format=format)


@with_aac
def test_a_closed_pipe_raises_broken_pipe_and_closes_the_producer(format):
    reader, writer = os.pipe()
    os.close(reader)
    source = (Audio(noise(1), RATE) for _ in range(100))
    with os.fdopen(writer, "wb", buffering=0) as pipe, pytest.raises(BrokenPipeError):
        save(source, pipe, format=format)
    assert next(source, None) is None


def test_wav_past_its_size_limit_is_refused_for_a_file_but_not_for_a_pipe(existing, monkeypatch):
    assert encoders.MAX_WAV_BYTES - 8 < 2**32
    monkeypatch.setattr(encoders, "MAX_WAV_BYTES", RATE)
    with pytest.raises(OutputError, match=r"4 GiB.*flac"):
        Audio(sweep(1), RATE).save(existing)
    Audio(sweep(1), RATE).save(pipe := Pipe())
    assert len(pipe.delivered) == 44 + 2 * RATE


@pytest.mark.parametrize(
    ("name", "format", "error", "message"),
    [
        ("out.wma", None, InputError, "wav, flac, ogg, opus, mp3, pcm"),
        ("out", None, InputError, "format"),
        ("out.wav", "wma", InputError, "'wma'"),
        ("a\0.wav", None, InputError, "null"),
        ("missing/out.wav", None, OutputError, "create the folder"),
        ("out.wav/inner.wav", None, OutputError, "Not a directory"),
        (".", None, OutputError, "Is a directory"),
        ("new/", "wav", OutputError, "folder"),
        ("x" * 300 + ".wav", None, OutputError, "too long"),
    ],
)
def test_a_bad_target_fails_before_any_audio(existing, name, format, error, message):
    with pytest.raises(error, match=message), AudioWriter(f"{existing.parent}/{name}", format):
        pytest.fail("entered")


def test_streams_that_cannot_take_audio_are_refused(existing):
    with pytest.raises(InputError, match="binary"):
        save([], io.StringIO())
    with existing.open("rb") as file, pytest.raises(OutputError, match="read-only"):
        save([], file)


def test_a_read_only_file_is_not_replaced(existing, monkeypatch):
    existing.chmod(0o444)
    if os.geteuid() == 0:  # root may write anything
        monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(OutputError, match="read-only"):
        Audio(sweep(0.1), RATE).save(existing)


def test_links_permissions_and_umask_are_kept(tmp_path):
    link, real = tmp_path / "link.wav", tmp_path / ("x" * 250 + ".wav")
    link.symlink_to(real.name)
    previous = os.umask(0o027)
    try:
        Audio(sweep(0.1), RATE).save(link)
        assert stat.S_IMODE(real.stat().st_mode) == 0o640
        real.chmod(0o606)
        Audio(sweep(0.2), RATE).save(link)
    finally:
        os.umask(previous)
    assert link.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o606
    assert soundfile.info(real).frames == 4410


def test_a_fifo_is_written_in_place(tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    with os.fdopen(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        Audio(sweep(0.1), RATE).save(fifo)
        assert len(decode(reader.read(), "wav")[0]) == 2205
    assert fifo.is_fifo()


def test_a_device_is_written_in_place(monkeypatch):
    monkeypatch.setattr(Path, "replace", lambda *_: pytest.fail("the device would have been replaced"))
    Audio(sweep(0.1), RATE).save(os.devnull)
    assert Path(os.devnull).is_char_device()


@pytest.mark.parametrize("target", ["'/dev/stdout'", "sys.stdout.buffer"])
def test_stdout_appending_to_a_file_keeps_what_was_there(tmp_path, target):
    path = tmp_path / "log"
    path.write_bytes(b"earlier")
    with path.open("ab") as file:
        python(f"save(Audio(np.zeros(100, 'f'), 8000), {target})", stdout=file)
    assert path.read_bytes().startswith(b"earlierRIFF")
    assert path.stat().st_size == 7 + 44 + 200


def test_wrapped_files_get_a_true_header_only_if_they_can_go_back():
    audio = Audio(sweep(0.1), RATE)
    with tempfile.NamedTemporaryFile(suffix=".flac") as file:
        audio.save(file)
        assert (soundfile.info(file.name).format, soundfile.info(file.name).frames) == ("FLAC", 2205)
    with gzip.open(packed := io.BytesIO(), "wb") as file:
        audio.save(file)
    assert len(decode(gzip.decompress(packed.getvalue()), "wav")[0]) == 2205


def test_importing_loads_no_native_audio_library():
    code = "import mlx_engines.audio.playback; print({'soundfile', 'sounddevice', 'soxr', 'mlx'} & set(sys.modules))"
    assert python(code, capture_output=True, text=True).stdout == "set()\n"
