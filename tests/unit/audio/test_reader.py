import io
import os
import socket
import threading
import tracemalloc
import warnings
from unittest import mock

import av
import numpy as np
import pytest
import soundfile

from mlx_engines import Audio, AudioWriter, InputError, SpeechWarning, read_audio
from mlx_engines.audio.reader import read_blocks, resample, resample_blocks

pytestmark = pytest.mark.filterwarnings("error::mlx_engines.SpeechWarning")

M4A_HEAD = b"\0\0\0\x18ftypM4A \0\0\0\0"


def tone(rate, seconds=2.5):
    return (0.4 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)).astype("f")


def encoded(samples, rate, format="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format)
    return file.getvalue()


def muxed(samples, rate, format, codec, layout="mono", **options):
    """Written by FFmpeg, which `options` are for."""
    file = io.BytesIO()
    with av.open(file, "w", format, container_options=options) as container:
        container.metadata["title"] = "café"
        stream = container.add_stream(codec, rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def read(data, **options):
    return read_audio(io.BytesIO(data), **options)


def pitch(audio, second):
    start = round(second * audio.sample_rate)
    return np.abs(np.fft.rfft(audio.samples[start : start + audio.sample_rate])).argmax()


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
        (encoded(tone(8000), 8000, "FLAC")[:200], "cut short"),
        (M4A_HEAD, "header is damaged"),
        (encoded(tone(8000), 8000, subtype="G721_32"), "known codec"),
        (encoded(tone(8000), 8000, subtype="NMS_ADPCM_16"), "known codec"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(data, words):
    with pytest.raises(InputError, match=words):
        read_audio(io.BytesIO(data))


@pytest.mark.parametrize("format", ["WAV", "W64", "CAF", "AIFF", "FLAC", "OGG"])
def test_a_damaged_header_gives_audio_or_an_input_error_and_prints_nothing(format, capfd):
    warnings.simplefilter("ignore", SpeechWarning)
    data, refused = encoded(tone(8000, 0.2), 8000, format), 0
    for place in range(100):
        try:
            assert np.isfinite(read(data[:place] + b"\x7f" + data[place + 1 :], max_seconds=9).samples).all()
        except InputError:
            refused += 1
    assert refused and capfd.readouterr() == ("", "")


def test_bad_sources(tmp_path):
    for source, words in (
        (tmp_path, "directory"),
        (tmp_path / "no", "No such"),
        ("a\0", "null"),
        (io.StringIO(), "binary"),
    ):
        with pytest.raises(InputError, match=words):
            read_audio(source)


@pytest.mark.parametrize(
    ("format", "subtype"),
    [
        *((format, subtype) for format in ("WAV", "AIFF", "CAF", "AU") for subtype in ("PCM_16", "PCM_24", "FLOAT")),
        *(("WAV", subtype) for subtype in ("PCM_U8", "PCM_32", "DOUBLE", "ULAW", "ALAW")),
        *((format, "PCM_24") for format in ("FLAC", "WAVEX", "RF64", "W64", "NIST")),
        ("FLAC", "PCM_S8"),
        ("CAF", "ALAC_16"),
    ],
)
@pytest.mark.parametrize("channels", [1, 2, 8])
def test_lossless_formats_give_libsndfiles_samples(format, subtype, channels):
    noise = np.random.default_rng(0).uniform(-0.01, 0.01, (20_011, channels))
    data = encoded(tone(20_011, 1)[:, None] + noise, 16_000, format, subtype)
    expected = soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)[0].mean(axis=1, dtype="d")
    np.testing.assert_array_equal(read(data).samples, expected.astype("f"))


@pytest.mark.parametrize(
    ("format", "codec"), [("ipod", "aac"), ("ipod", "alac"), ("adts", "aac"), ("webm", "libopus"), ("mp3", "mp3")]
)
def test_what_phones_and_browsers_record_needs_no_program(format, codec, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    path = tmp_path / "-a: b.gsm"
    # A tag that is not UTF-8 must not matter.
    path.write_bytes(muxed(tone(48_000), 48_000, format, codec, "stereo").replace("é".encode(), b"\xe9s"))
    audio = read_audio(path)
    assert (audio.sample_rate, audio.duration) == (48_000, pytest.approx(2.5, abs=0.06))
    assert pitch(audio, 0.5) == 440
    assert audio.samples.std() == pytest.approx(tone(48_000).std() / np.sqrt(2), rel=0.05)  # FFmpeg's upmix is -3 dB
    with pytest.raises(InputError, match="limit of 1 s"):
        next(read_blocks(path, max_seconds=1))


def test_a_tag_of_megabytes_does_not_hide_the_format(tmp_path):
    tag = b"ID3\4\0\0\1\0\0\0" + bytes(2**21)
    assert pitch(read(tag + muxed(tone(16_000), 16_000, "adts", "aac")), 0.5) == 440
    (tmp_path / "clip").write_bytes(tag + encoded(tone(8000), 8000, "FLAC"))
    np.testing.assert_allclose(read_audio(tmp_path / "clip").samples, tone(8000), atol=1e-4)


@pytest.mark.parametrize("loud_first", [True, False])
def test_a_variable_rate_mp3_without_a_length_is_read_whole(loud_first):
    parts = [np.random.default_rng(0).uniform(-0.5, 0.5, 3 * 44_100), np.zeros(6 * 44_100)]
    data = encoded(np.concatenate(parts if loud_first else parts[::-1]), 44_100, "MP3")
    assert b"Xing" in data[:50]
    headless = data[data.index(data[:2], 100) :]
    assert read(headless, max_seconds=9.1).duration == pytest.approx(9, abs=0.06)


@pytest.mark.parametrize(("rate", "layout"), [(16_000, "mono"), (48_000, "stereo")])
@pytest.mark.parametrize("format", ["mp3", "opus", "vorbis"])
def test_joined_files_are_read_to_the_end(format, rate, layout):
    def part(samples, rate, layout):
        if format == "vorbis":
            return encoded(np.tile(samples[:, None], 1 + (layout == "stereo")), rate, "OGG")
        return muxed(samples, rate, format, {"mp3": "mp3", "opus": "libopus"}[format], layout)

    data = part(tone(16_000), 16_000, "mono") + part(tone(2 * rate, 1.25) * 0.9, rate, layout)
    audio = read(data)
    assert audio.duration == pytest.approx(5, abs=0.15)
    assert (pitch(audio, 0.5), pitch(audio, 3.5)) == (440, 220)
    with pytest.raises(InputError, match="limit of 4 s"):
        next(read_blocks(io.BytesIO(data), max_seconds=4))


def with_sizes(wav, size):
    return wav[:4] + (size and size + 36).to_bytes(4, "little") + wav[8:40] + size.to_bytes(4, "little") + wav[44:]


@pytest.mark.parametrize("size", [0, 0x7FFFF000])
def test_a_wav_whose_header_was_never_finished(size):
    data = encoded(tone(8000), 8000)
    np.testing.assert_array_equal(read(with_sizes(data, size)).samples, read(data).samples)


def test_sound_past_the_end_in_the_header_is_not_dropped_in_silence():
    data = encoded(tone(8000), 8000)
    for partly, seconds in ((with_sizes(data, 8000), 0.5), (data + data, 2.5)):
        with pytest.warns(SpeechWarning, match=f"past the end.*first {seconds} s"):
            assert read(partly).duration == seconds


@pytest.mark.parametrize("format", ["WAV", "RF64", "W64", "AIFF", "CAF", "FLAC", "MP3", "OGG", "m4a", "webm"])
def test_a_file_that_ends_early_gives_what_it_has_with_a_warning(format, tmp_path):
    samples = tone(16_000, 6) + np.random.default_rng(0).uniform(-0.1, 0.1, 96_000).astype("f")
    if format == "m4a":  # with its index first, as for streaming
        with (
            av.open(io.BytesIO(muxed(samples, 16_000, "ipod", "aac"))) as source,
            av.open(tmp_path / "a.m4a", "w", container_options={"movflags": "faststart"}) as copy,
        ):
            copy.add_stream_from_template(source.streams[0])
            copy.mux([packet for packet in source.demux() if packet.size])
        data = (tmp_path / "a.m4a").read_bytes()
    else:
        data = muxed(samples, 16_000, "webm", "libopus") if format == "webm" else encoded(samples, 16_000, format)
    whole = read(data)
    ends = [len(data) * 2 // 3, *([data.rindex(b"OggS")] if format == "OGG" else [])]
    for end in ends:
        with pytest.warns(SpeechWarning, match="cut short") as caught:
            cut = read(data[:end])
        assert len(caught) == 1 and 2.5 < cut.duration < whole.duration
        np.testing.assert_array_equal(cut.samples[:32_000], whole.samples[:32_000])


def test_damage_in_the_middle_is_stepped_over_with_a_warning():
    data = muxed(tone(16_000, 6), 16_000, "mp3", "mp3", write_xing="0")
    with pytest.warns(SpeechWarning, match="damaged"):
        assert read(data[:5000] + bytes(500) + data[5500:]).duration > 5.5


@pytest.mark.parametrize("gains", [(1, -1), (-0.8, 1), (1, -1, 0, 0)])
def test_channels_that_cancel_give_the_loudest(gains):
    audio = read(encoded(tone(8000)[:, None] * np.array(gains, "f"), 8000, subtype="FLOAT"))
    np.testing.assert_array_equal(audio.samples, tone(8000))


def test_channels_are_averaged_again_once_they_stop_cancelling():
    left = tone(8000, 4)
    right = left * np.repeat(np.array([0, -1, -1, 0.5], "f"), 8000)
    audio = read(encoded(np.stack([left, right], axis=1), 8000, subtype="FLOAT"))
    np.testing.assert_allclose(audio.samples, left * np.repeat([0.5, 1, 1, 0.75], 8000), atol=1e-7)


@pytest.mark.parametrize("scale", [2**7, 2**15, 2**31])
def test_floats_on_an_integer_scale_are_scaled_down_evenly(scale):
    samples = np.concatenate([tone(8000) / 1000, tone(8000)])
    with pytest.warns(SpeechWarning, match="float samples up to"):
        audio = read(encoded(samples * scale, 8000, subtype="FLOAT"))
    np.testing.assert_allclose(audio.samples, samples / samples.max(), rtol=1e-6)


def test_floats_a_little_past_full_scale_are_kept():
    np.testing.assert_array_equal(read(encoded(tone(8000) * 4, 8000, subtype="FLOAT")).samples, tone(8000) * 4)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile {}\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:2.5,\n{}\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "hls"],
)
def test_a_playlist_opens_no_file_and_no_address(playlist, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.mp3").write_bytes(encoded(tone(8000), 8000, "MP3"))
    path = tmp_path / "list.m3u8"
    path.write_text(playlist.format("other.mp3"))
    with av.open(path) as followed:  # as FFmpeg does when left to itself
        assert next(followed.decode(audio=0)).rate == 8000
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/other.mp3"
        for entry in ("other.mp3", tmp_path / "other.mp3", "fd:", address):
            path.write_text(playlist.format(entry))
            with pytest.raises(InputError, match="not audio"):
                read_audio(path)
        with pytest.raises(InputError, match="No such file"):
            read_audio(address)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
