import errno
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

import mlx_engines
from mlx_engines import InputError, OutputError
from mlx_engines.audio.destination import Destination
from mlx_engines.contract.events import Chunk
from mlx_engines.tasks.narration import journal, language
from tests.support.commands import speech
from tests.support.epub import write_epub
from tests.support.media import picture, probe

CHAPTERS = {"One & <all>": ["Go on.", "No."], "../../Два: a/b?": ["We left."], "Three.": ["Night fell."]}
NAMES = ["001 One & all.mp3", "002 .. .. Два a b.mp3", "003 Three.mp3"]


@pytest.fixture
def book(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "WORTH_KEEPING", 1)
    monkeypatch.chdir(tmp_path)
    return write_epub(Path("book.epub"), CHAPTERS, cover=picture())


@pytest.fixture(scope="module")
def twin(twin_bundle):
    return mlx_engines.load(twin_bundle)


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_an_m4b_has_the_books_chapters_tags_and_cover(twin_bundle, book):
    extras = ["--timings", "words.json", "--subtitles", "book.srt", "--progress"]
    result = speech("speak", "-f", book, "-o", "book.m4b", "--model", twin_bundle, *extras)
    assert result.stdout == "" and re.match(r"\d+%", result.stderr)
    assert sorted(files()) == ["book.epub", "book.m4b", "book.srt", "words.json"]
    found = probe("book.m4b")
    assert [found.tags[name] for name in ("title", "artist", "media_type")] == ["The Mill", "Anonymous", "2"]
    assert found.cover == picture()
    assert [title for title, *_ in found.chapters] == list(CHAPTERS)
    words = json.loads(Path("words.json").read_text())["words"]
    heard = [[word["text"] for word in words if start <= word["start"] < end] for _, start, end in found.chapters]
    assert heard == [["Go", "on.", "No."], ["We", "left."], ["Night", "fell."]]
    assert words[3]["start"] - found.chapters[1][1] < 0.3  # the pause ends the chapter before


def test_chosen_chapters_of_a_named_format_take_the_users_tags(twin_bundle, book):
    Path("cover.png").write_bytes(picture("png"))
    source = ["-f", book.rename("download"), "--input-format", "EPUB", "--chapters", "2-"]
    tags = ["--title", "Mine", "--author", "", "--cover", "cover.png"]
    assert speech("speak", *source, *tags, "-o", "book.m4a", "--model", twin_bundle).stdout == ""
    found = probe("book.m4a")
    assert (found.tags["title"], found.tags.get("artist"), found.cover) == ("Mine", None, picture("png"))
    assert [title for title, *_ in found.chapters] == list(CHAPTERS)[1:]


def test_a_folder_has_a_tagged_file_for_each_chapter(twin, book):
    report = mlx_engines.narrate(twin, mlx_engines.read_document(book), "out/", split_chapters=True)
    assert sorted(files()) == ["book.epub", *(f"out/{name}" for name in NAMES)]
    for number, (name, title) in enumerate(zip(NAMES, CHAPTERS, strict=True), 1):
        found = probe(f"out/{name}")
        assert [found.tags[tag] for tag in ("title", "album", "track")] == [title, "The Mill", str(number)]
        assert found.cover == picture()
    written = sum(len(mlx_engines.read_audio(f"out/{name}").samples) for name in NAMES)
    # At some lengths, FFmpeg's MP3 encoder leaves up to 46 samples of its padding.
    assert 0 <= written - round(report.duration * twin.sample_rate) <= 46 * len(NAMES)


def test_a_long_or_empty_title_still_names_a_file(twin, book):
    write_epub(book, {"語" * 200: ["No."], "?\u202e/": ["No."]})
    report = mlx_engines.narrate(twin, book, "out", split_chapters=True, format="flac")
    assert sum(mlx_engines.read_audio(path).duration for path in Path("out").iterdir()) == pytest.approx(
        report.duration
    )
    assert sorted(files())[1:] == [f"out/001 {'語' * 40}.flac", "out/002.flac"]


def test_markdown_has_chapters_in_an_m4b_and_is_otherwise_written_as_plain_text_is(twin, book):
    Path("book.md").write_text(text := "---\ntitle: Mine\n---\n\n# Up\n\nNo.\n\n# Down\n\nGo.\n")
    for source, name in ((Path("book.md"), "book.m4b"), (Path("book.md"), "file.mp3"), (text, "text.mp3")):
        mlx_engines.narrate(twin, source, name, seed=1)
    assert [title for title, *_ in probe("book.m4b").chapters] == ["Up", "Down"]
    assert files()["file.mp3"] == files()["text.mp3"]


@pytest.mark.parametrize(("output", "split"), [("out.m4b", False), ("out", True)])
def test_a_disk_that_fills_at_the_end_loses_no_speech(twin, book, monkeypatch, output, split):
    options, write, seen = {"split_chapters": split, "loudness": -18}, Destination._write_all, []

    def fill(destination, data):
        if len(seen) == 4:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(destination, data)

    with monkeypatch.context() as patch, pytest.raises(OutputError, match="free some space"):
        patch.setattr(Destination, "_write_all", fill)
        mlx_engines.narrate(twin, book, output, seed=1, progress=seen.append, **options)
    finished = [name for name in sorted(files())[1:] if ".resume/" not in name]
    assert finished == [f"out/{name}" for name in NAMES[: 2 * split]]
    assert mlx_engines.narrate(twin, book, output, resume=True, **options).resumed == 4
    resumed = files()
    mlx_engines.narrate(twin, book, output, seed=1, **options)
    assert files() == resumed


def test_the_documents_language_is_the_default(twin, twin_bundle, book, monkeypatch):
    models = []
    monkeypatch.setattr(language, "load", lambda **arguments: models.append(arguments.get("model")) or twin)
    write_epub(book, {"Eins": ["Nein."]}, language="de-AT")
    for arguments in ({}, {"model": "mine"}):
        with pytest.warns(mlx_engines.SpeechWarning, match="'de-AT'.*does not speak"):
            mlx_engines.narrate(arguments, book, "out.wav")
    mlx_engines.narrate({}, write_epub(book, {"One": ["No."]}, language="en-GB"), "out.wav")
    assert models[0].startswith("de_DE-") and models[1:] == ["mine", None]

    def sound(tag, **options):
        mlx_engines.narrate(twin, write_epub(book, {"One": ["105."]}, language=tag), "out.wav", seed=1, **options)
        return files()["out.wav"]

    assert sound("en-GB", language="en-US") != sound("en-GB") == sound("en-US", language="en-GB")


def test_a_books_bad_cover_is_left_out_with_a_warning(twin, book):
    write_epub(book, {"One": ["No."]}, cover=b"<svg/>")
    with pytest.warns(mlx_engines.SpeechWarning, match="no cover"):
        mlx_engines.narrate(twin, book, "out.m4b")
    assert probe("out.m4b").cover is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-f book.epub -o out.m4b --chapters 4", "no chapter 4"),
        ("-f book.epub -o out.m4b --cover book.epub", "not a JPEG or PNG"),
        ("-f book.epub -o out.flac --cover cover.jpg", "flac has no cover"),
        ("-f book.epub -o out.wav --title Mine", "wav has no tags"),
        ("-f book.epub -o out.m4b --loudness 18", "from -40 to -14"),
        ("-f book.epub -o book.epub --split-chapters", "overwrite"),
        ("-f book.epub -o out --split-chapters --format wma", "unknown audio format"),
        ("-f book.epub -o no/out --split-chapters", "create the folder"),
        ("-f book.epub -o out --split-chapters", "no engine, model"),
        ("-f book.epub -o out.m4b --prune-segments", "name their folder"),
        ("-f book.epub -o out.m4b --keep-segments kept --prune-segments --chapters 1", "other chapters"),
        ("-f book.epub -o out.m4b --split-chapters", "name a folder"),
        ("Hi. -o out --split-chapters", "needs a document"),
        ("Hi. -o out.m4b --chapters 1", "go with -f"),
    ],
)
def test_a_bad_request_is_refused_before_a_model_is_loaded_and_leaves_nothing(book, arguments, message):
    speech("speak", *arguments.split(), "--model", "missing").assert_refused(message)
    assert list(Path().iterdir()) == [book]


def test_a_chapters_file_does_not_overwrite_an_input(twin, book):
    with pytest.raises(InputError, match="overwrite"):
        mlx_engines.narrate(twin, book, ".", split_chapters=True, voice_sample=NAMES[0])
    with pytest.raises(InputError, match="overwrite"):
        mlx_engines.narrate(twin, book, "ann.wav", cast={"ANN": {"voice_sample": "ann.wav"}})


def test_a_casts_voices_are_equally_loud(twin, book, monkeypatch):
    """Each says a tone, whose level in dB is by BS.1770 its loudness."""
    tone = np.sin(2 * np.pi * 997 * np.arange(10 * twin.sample_rate) / twin.sample_rate).astype(np.float32)
    monkeypatch.setattr(twin._model.engine, "generate", lambda job: [Chunk(tone / (2 + 30 * job.voice.speaker))])
    mlx_engines.narrate(twin, "No.\n\nBO: No.", "out.wav", cast={"BO": {"voice": "bo"}}, loudness=-20)
    samples = mlx_engines.read_audio("out.wav").samples
    for line in (samples[: len(tone)], samples[-len(tone) :]):
        assert 10 * np.log10(np.mean(line**2)) == pytest.approx(-20, abs=0.2)
