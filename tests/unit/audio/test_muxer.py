import io

import numpy as np
import pytest

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.reader import read_audio
from mlx_engines.audio.tags import MAX_COVER_BYTES, Tags, read_cover
from mlx_engines.audio.writer import AudioWriter, save
from mlx_engines.errors import InputError, OutputError
from tests.support.media import picture, probe
from tests.unit.audio.test_writer import RATE, Pipe, pieces, sweep

TITLE = 'Война и 和平 🎉; a=b #1 \\ "%s" <i>'


@pytest.mark.parametrize(("format", "rate", "coded"), [("m4a", RATE, RATE), ("m4b", 37000, 44100)])
def test_mp4_holds_the_sound_in_place_and_states_its_length(tmp_path, format, rate, coded):
    save(pieces(sweep(1, rate), rate), path := tmp_path / f"out.{format}")
    audio = read_audio(path)
    assert audio.sample_rate == coded
    assert (audio.samples[:coded] - sweep(1, coded)).std() < 0.1 * audio.samples.std()
    assert probe(path).seconds == pytest.approx(1, abs=0.001)
    assert probe(path).tags["major_brand"] == f"{format.upper()} "


@pytest.mark.parametrize("length", [1, 100])
def test_mp4_states_the_length_of_less_than_a_frame_to_the_millisecond(length):
    Audio(np.full(length, 0.25, np.float32), RATE).save(file := io.BytesIO(), format="m4a")
    assert probe(file.getvalue()).seconds == pytest.approx(length / RATE, abs=0.001)


def test_aac_reaches_a_pipe_as_it_comes():
    pipe, sizes = Pipe(), []
    with AudioWriter(pipe, "aac") as writer:
        for part in np.split(sweep(1), 2):
            writer.write(Audio(part, RATE))
            sizes.append(len(pipe.delivered))
    assert 1000 < sizes[0] < sizes[1]
    samples = read_audio(io.BytesIO(pipe.delivered)).samples
    assert (samples[1024 : 1024 + RATE] - sweep(1)).std() < 0.1 * samples.std()  # after the codec's priming frame


@pytest.mark.parametrize("format", ["m4b", "mp3"])
def test_what_a_writer_killed_early_left_is_cleared_away(tmp_path, format):
    with AudioWriter(path := tmp_path / f"out.{format}", tags=Tags(cover=read_cover(picture()))) as writer:
        writer.write(Audio(sweep(0.3), RATE))
        (part,) = tmp_path.iterdir()
        left = part.read_bytes()
    part.write_bytes(left)
    save(Audio(sweep(0.1), RATE), path)
    assert list(tmp_path.iterdir()) == [path]


def test_mp4_is_refused_on_a_pipe_before_any_audio():
    with pytest.raises(OutputError, match="use aac"), AudioWriter(Pipe(), "m4a"):
        pytest.fail("entered")


@pytest.mark.parametrize("format", ["m4a", "m4b", "mp3", "flac", "ogg", "opus"])
@pytest.mark.parametrize("codec", ["mjpeg", "png"])
def test_tags_stay_text_and_the_cover_is_unchanged(tmp_path, format, codec):
    tags = Tags(TITLE, "A\0B\nC\udc80", "Album", 2, read_cover(picture(codec)))
    with AudioWriter(path := tmp_path / f"out.{format}", tags=tags) as writer:
        writer.start_chapter("Only MP4 records this")
        writer.write(Audio(sweep(0.3), RATE))
    found = probe(path)
    assert [found.tags[name] for name in ("title", "artist", "album", "track")] == [TITLE, "A B C", "Album", "2"]
    assert found.cover == (picture(codec) if format in ("m4a", "m4b", "mp3") else None)
    assert read_audio(path).duration == pytest.approx(0.3, abs=0.05)


def test_chapters_tile_the_file_past_the_limits_of_neros_list(tmp_path):
    titles = [f"{number} {TITLE}" for number in range(299)] + ["é" * 200]
    with AudioWriter(path := tmp_path / "out.m4b", tags=Tags(cover=read_cover(picture()))) as writer:
        for title in titles:
            writer.start_chapter("Empty")
            writer.start_chapter(title)
            writer.write(Audio(np.zeros(80, np.float32), 8000))
        writer.start_chapter("Empty")
    assert probe(path).chapters == [(title, number / 100, (number + 1) / 100) for number, title in enumerate(titles)]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"<svg/>", "not a JPEG or PNG"),
        (b"\x89PNG\r\n\x1a\n and no more", "damaged"),
        (b"\xff\xd8\xff and no more", "damaged"),
        (MAX_COVER_BYTES + 1, "over 16 MB"),
        ("missing.jpg", "No such file"),
    ],
)
def test_a_bad_cover_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_cover(bytes(source) if isinstance(source, int) else source)
