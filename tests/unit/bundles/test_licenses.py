from dataclasses import replace

import pytest

import mlx_engines
from mlx_engines import DownloadError, InputError, OutputError
from mlx_engines.bundles import catalog, licenses
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.download import HubFile
from tests.models.fish import twin
from tests.support.commands import speech

FISH = catalog.find("fish-s2-pro")
COMMANDS = [
    ("speak", "Hi.", "--engine", "fish", "-o", "out.wav"),
    ("speak", "--engine", "fish", "--list-speakers"),
    ("phonemize", "Hi.", "--model", "fish-s2-pro"),
    ("convert", "fish", "-o", "out"),
    ("models", "fetch", "fish"),
    ("export-coreml", "fish", "-o", "out"),
    ("verify", "--engine", "fish"),
    ("bench", "--engine", "fish"),
    ("serve", "--engine", "fish", "--port", "0", "--whisper", "none"),
]


@pytest.fixture(autouse=True)
def downloads(monkeypatch, tmp_path):
    """The files that were asked for. None arrives."""
    asked = []

    def fetch(file):
        asked.append(file)
        raise DownloadError("no hub here")

    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(HubFile, "fetch", fetch)
    monkeypatch.chdir(tmp_path)
    return asked


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_a_restricted_model_needs_acceptance_once(command, downloads, tmp_path):
    speech(*command).assert_refused("Fish Audio Research License", "https://github.com/fishaudio/", "--accept-license")
    assert downloads == []
    assert not list(tmp_path.glob("out*"))
    speech(*command, "--accept-license").assert_refused("no hub here")
    speech(*command).assert_refused("no hub here")
    assert downloads == [FISH.main_file] * 2


def test_an_accepted_model_is_converted_from_the_catalogs_files(monkeypatch, tmp_path):
    twin.write(tmp_path)
    monkeypatch.setattr(HubFile, "fetch", lambda file: tmp_path / file.path)
    assert Bundle.open(mlx_engines.fetch_model("fish", accept_license=True)).manifest.license == FISH.license


def test_acceptance_is_of_one_licence_for_all_its_models():
    licenses.accept(FISH)
    licenses.require(replace(FISH, name="another"))
    with pytest.raises(InputError, match="Other terms"):
        licenses.require(replace(FISH, license="Other terms: https://example.org"))


def test_accepting_for_an_open_model_accepts_nothing_else():
    with pytest.raises(DownloadError):
        mlx_engines.fetch_model("piper", accept_license=True)
    with pytest.raises(InputError, match="accept_license"):
        mlx_engines.load("fish")


def test_a_home_that_cannot_be_written_is_reported(tmp_path):
    (tmp_path / "home").write_text("")
    with pytest.raises(OutputError, match="MLX_ENGINES_HOME"):
        licenses.accept(FISH)


def test_every_restricted_licence_has_a_link():
    assert all(": https://" in entry.license for entry in catalog.LISTED if entry.restricted)
