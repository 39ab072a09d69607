"""With `--data`: the released vocabulary, upstream's training configs, and the listing of the released files."""

import csv
import hashlib
import shutil

import pytest

import mlx_engines
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.catalog.f5_tts import ENTRIES
from tests.models.f5_tts import twin
from tests.models.released_configs import folder_of

pytestmark = pytest.mark.reference


@pytest.fixture(scope="module")
def data(data_dir):
    return folder_of(data_dir, "f5-tts")


@pytest.fixture(scope="module")
def listing(data):
    with (data / "release-files.tsv").open() as file:
        return {(row["repo"], row["revision"], row["path"]): row for row in csv.DictReader(file, delimiter="\t")}


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_the_catalog_names_released_files(entry, listing):
    sizes = [int(listing[file.repo, file.revision, file.path]["bytes"]) for file in entry.files.values()]
    assert round(sum(sizes) / 1e6) == entry.size.download_mb


@pytest.mark.parametrize(("variant", "entry"), list(zip(twin.VARIANTS, ENTRIES, strict=True)), ids=list(twin.VARIANTS))
def test_a_full_twin_has_the_released_files_size(variant, entry, listing, data, tmp_path):
    """To the byte, which takes the same names, shapes and types. Its two text files are the released ones."""
    twin.write(tmp_path, variant, full=True, data=data.parent)
    model = twin.model_file(tmp_path, variant)
    rows = {role: listing[file.repo, file.revision, file.path] for role, file in entry.files.items()}
    size = model.stat().st_size
    model.unlink()
    assert size == int(rows["model"]["bytes"])
    texts = {"vocabulary": model.with_name("vocab.txt"), "vocoder_config": tmp_path / twin.VOCODER / "config.yaml"}
    for role, path in texts.items():
        assert hashlib.sha256(path.read_bytes()).hexdigest() == rows[role]["sha256"]


@pytest.mark.parametrize(("name", "variant"), [("F5TTS_v1_Base", "f5-tts-v1-base"), ("F5TTS_Base", "f5-tts-base")])
def test_upstreams_config_beside_a_checkpoint_names_its_version(name, variant, data, tmp_path):
    twin.write(tmp_path, data=data.parent)
    folder = twin.model_file(tmp_path, "v1-base").parent.rename(tmp_path / "mine")
    next(folder.glob("*.safetensors")).rename(folder / "voice.safetensors")
    shutil.copy(data / f"{name}.yaml", folder / "training.yaml")
    assert Bundle.open(mlx_engines.fetch_model(folder)).manifest.variant == variant
    (tokens,) = mlx_engines.phonemize("Hi 你好，朋友。", model=folder)
    assert [twin.vocabulary(data=data.parent)[id] for id in tokens.ids if id] == [
        *"Hi",
        "ni2",
        "hao3",
        "，",
        "peng2",
        "you3",
        "。",
    ]
