import csv
import json
import re

import pytest

import mlx_engines
from mlx_engines.bundles import catalog
from tests.support.commands import speech


@pytest.mark.parametrize("columns", [40, 60, 80, 100, 200])
def test_the_listing_fits_the_terminal_and_cuts_nothing_short(monkeypatch, twin_bundle, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    shown = speech("models").stdout
    assert max(map(len, shown.splitlines())) <= columns
    joined = "".join(shown.split())
    for model in mlx_engines.list_models():
        assert model.name in joined
        assert "".join(model.license.partition(": http")[0].split()) in joined
    assert "cached: int8" in shown


def test_a_row_says_what_a_newcomer_chooses_by(monkeypatch, tmp_path):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path))
    rows = {
        cells[0]: cells[1:] for line in speech("models").stdout.splitlines() if (cells := re.split("  +", line.strip()))
    }
    assert rows["model"] == ["langs", "download", "memory", "clones", "licence"]
    assert rows["qwen3-tts-0.6b-base"] == ["10", "2.5 GB", "~2.0 GB", "yes", "Apache-2.0"]
    assert rows["qwen3-tts-0.6b-customvoice"][3] == "no"
    assert rows["en_GB-cori-high"] == ["en-GB", "~114 MB", "~0.4 GB", "no", "per voice"]


def test_every_entry_has_its_figures_in_json():
    models = {model["name"]: model for model in json.loads(speech("models", "--json").stdout)}
    cloning = {engine.name for engine in mlx_engines.engines() if engine.clones}
    assert {entry.engine for entry in catalog.LISTED if models[entry.name]["clones"]} == cloning
    for entry in catalog.LISTED:
        assert list(models[entry.name])[:5] == ["name", "engine", "languages", "license", "cached"]
        assert models[entry.name]["download_size"] > 0 < models[entry.name]["memory"], entry.name


def test_download_sizes_are_those_of_the_files(data_dir):
    """Of two models that the tests download anyway, and with --data of all that it lists."""
    listed = {}
    for listing in data_dir.glob("*/release-files.tsv") if data_dir else ():
        for row in csv.DictReader(listing.read_text().splitlines(), delimiter="\t"):
            listed[row["repo"], row["revision"], row["path"]] = row["bytes"]
    for entry in catalog.LISTED:
        if entry.name in ("en_US-ljspeech-medium", "whisper-tiny"):
            sizes = [file.fetch().stat().st_size for file in entry.files.values()]
        else:
            sizes = [listed.get(tuple(vars(file).values())) for file in entry.files.values()]
        if all(sizes):
            assert entry.size.download_mb == round(sum(map(int, sizes)) / 1e6), entry.name
