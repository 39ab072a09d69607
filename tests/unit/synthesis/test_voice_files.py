"""Voices cut from long recordings, and voices as one file."""

import shutil
import struct
import zipfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import soundfile

import mlx_engines
from mlx_engines import Audio, InputError
from mlx_engines.bundles import catalog, voices
from mlx_engines.loading import registry
from mlx_engines.synthesis.voices.library import USABLE_SECONDS, references_of
from tests.support.commands import speech
from tests.unit.converters.fuzz_checkpoints import zip_of
from tests.unit.synthesis.fuzz_voice_files import KINDS, fuzz

RATE = 8000
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 130 * RATE).astype(np.float32)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    soundfile.write(path := tmp_path_factory.mktemp("long") / "talk.wav", NOISE, RATE, "FLOAT")
    return path


@pytest.fixture
def members():
    mlx_engines.add_voice("Zoë", [Audio(NOISE, RATE)] * 2, text=["One.", "Två."], span=[(0, 2), (5, 6)])
    return {path.name: path.read_bytes() for path in voices.find("zoë").folder.iterdir()}


def samples_of(name):
    return [reference.audio.samples for reference in references_of(voices.find(name), "fish", 9)]


@pytest.mark.parametrize(
    ("span", "start", "end"), [("1:15-1:18.5", 75, 78.5), ("0 – 2", 0, 2), ("127-0:02:10.6", 127, 130)]
)
def test_a_span_is_taken_from_a_long_recording(span, start, end, recording):
    result = speech("voices", "add", "me", recording, "--span", span)
    assert (result.status, result.stderr) == (0, "")
    np.testing.assert_array_equal(samples_of("me")[0], NOISE[round(start * RATE) : round(end * RATE)])


def test_a_span_that_cannot_be_taken_is_refused(recording):
    for flags, cause in [
        (["--span", "5"], "START-END"),
        (["--span", "9-5"], "the span 9-5"),
        (["--span", "0-125"], "up to 120 s"),
        (["--span", "125-140"], "talk.wav, at 130.0 s"),
        (["--span", "3:00-3:05"], "passes the end"),
        (["--span", "1-4", "--span", "5-9"], "one for each"),
        ([], "120 s"),
    ]:
        speech("voices", "add", "me", recording, *flags).assert_refused(cause)
    for span in ("1-4", (1, 2, 3), (-1, 2), (0, float("nan")), 5, [(1, 2), None]):
        with pytest.raises(InputError, match="span"):
            mlx_engines.add_voice("me", recording, span=span)
    assert mlx_engines.list_voices() == []


@pytest.mark.parametrize(("span", "advice"), [("0-83", "--span"), ("0-0.5", "longer")])
def test_saving_a_clip_that_no_engine_takes_says_so(span, advice, recording):
    result = speech("voices", "add", "me", recording, "--span", span)
    assert "Saved me" in result.stdout
    assert "no engine takes" in result.stderr
    assert advice in result.stderr


def test_the_usable_lengths_are_the_engines_own():
    limits = []
    for entry in catalog.LISTED:
        if (spec := registry.SPECS.get(entry.engine)) and spec.cloning:
            with suppress(InputError):
                limits.append(spec.cloning(mock.MagicMock(**{"manifest.variant": entry.name})))
    assert (min(own.min_seconds for own in limits), max(own.max_seconds for own in limits)) == USABLE_SECONDS


def test_an_exported_voice_comes_back_the_same(members):
    before = mlx_engines.list_voices()
    assert speech("voices", "export", "Zoë").status == 0
    speech("voices", "import", "Zoë.voice.zip").assert_refused("--replace")
    mlx_engines.remove_voice("Zoë")
    speech("voices", "export", "Zoë").assert_refused("no saved voice")
    assert speech("voices", "import", "Zoë.voice.zip").stdout == "Saved Zoë: 3.0 s\n"
    assert mlx_engines.list_voices() == before
    assert {path.name: path.read_bytes() for path in voices.find("zoë").folder.iterdir()} == members


def test_a_released_voices_folder_imports_as_the_finder_zips_it():
    released = Path(__file__).parents[2] / "contract/released/data/voices"
    with zipfile.ZipFile(shutil.make_archive("old", "zip", released), "a") as archive:
        archive.writestr("__MACOSX/old friend/._voice.json", b"\0\5\26\7")
    mlx_engines.import_voice("old.zip", name="new")
    folder = voices.find("new").folder
    assert sorted(path.name for path in folder.iterdir()) == ["clip-1.wav", "voice.json"]
    assert (folder / "clip-1.wav").read_bytes() == (released / "old friend/clip-1.wav").read_bytes()


def stating(data, size):
    """The archive, whose directory gives its last member that size."""
    at = data.rindex(b"PK\1\2") + 24
    return data[:at] + struct.pack("<I", size) + data[at + 4 :]


def test_a_bad_archive_is_refused_and_writes_nothing(members, recording, tmp_path):
    record = members.pop("voice.json")
    whole = {"voice.json": record} | members
    outside = ("../out.wav", "a/../../out.wav", str(tmp_path / "out.wav"), "..\\out.wav", "C:out.wav")
    for content, cause in [
        *((zip_of(whole | {name: b"x"}), "outside its folder") for name in outside),
        (zip_of(whole | {"voice.json": record.replace(b"Zo\\u00eb", b"../out")}), "cannot name a voice"),
        (stating(zip_of(whole), 2**29), "unpacks to more than"),
        (stating(zip_of(whole, zipfile.ZIP_DEFLATED), 100), "damaged"),
        (zip_of(whole | {str(number): b"" for number in range(1000)}), "1000 files"),
        (zip_of(whole, zipfile.ZIP_BZIP2), "deflate"),
        (zip_of(whole)[:-30], "cut short"),
        (zip_of(members), "0 files named voice.json"),
        (zip_of({"voice.json": record}), "clip-1.wav is missing"),
        (zip_of(whole | {"clip-2.wav": b"RIFF"}), "SHA-256"),
        (zip_of(whole | {"voice.json": b'{"format_version": 2}'}), "upgrade"),
        (recording.read_bytes()[:100], "voices add"),
        (b"", "error: cannot import bad.zip: it is neither"),
    ]:
        Path("bad.zip").write_bytes(content)
        before = set(tmp_path.rglob("*"))
        speech("voices", "import", "bad.zip", "--replace").assert_refused(cause)
        assert set(tmp_path.rglob("*")) == before
    speech("voices", "import", "none.zip").assert_refused("No such file")


@pytest.mark.parametrize("kind", KINDS)
def test_mutants_are_read_or_refused_in_one_line(kind, tmp_path):
    outcomes = fuzz(kind, 100, tmp_path)
    assert outcomes["refused"] > 30
    assert outcomes["read"] > 0
