"""Converting CosyVoice's folder: as released, as people change it, and damaged."""

import math
import shutil

import numpy as np
import pytest

import mlx_engines
from mlx_engines import CheckpointError
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.catalog import cosyvoice as catalog
from mlx_engines.converters.formats.hyper_yaml import HyperYaml
from mlx_engines.converters.models.cosyvoice import settings
from tests.models.cosyvoice import twin as twins
from tests.models.cosyvoice import twin_acoustic
from tests.support.torch_writer import save_torch


@pytest.fixture
def folder(twin, tmp_path):
    return shutil.copytree(twin("2"), tmp_path / "checkpoint")


def convert(folder):
    return mlx_engines.convert("cosyvoice", folder, output=folder.parent / "bundle", quantize="fp32")


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_each_variant_is_named_as_in_the_catalog(variant, shared):
    (entry,) = (entry for entry in catalog.ENTRIES if entry.name == shared(variant).name)
    assert entry.name.removeprefix("cosyvoice").lstrip("-") == variant
    assert entry.languages == shared(variant).languages


def test_windows_line_ends_and_a_vocoder_saved_by_training_change_nothing(folder, shared):
    for path in (folder / "cosyvoice2.yaml", folder / "CosyVoice-BlankEN/merges.txt"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    save_torch({"generator": twin_acoustic.hift(2), "discriminator": {"w": np.ones(3, "f")}}, folder / "hift.pt")
    report = convert(folder)
    assert report.discarded == ("llm.model.lm_head.weight", "discriminator.w")
    assert Bundle.open(report.path).manifest.files == Bundle.open(shared("2").path).manifest.files


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("inference_cfg_rate: 0.7", "inference_cfg_rate: 0.5", "inference_cfg_rate is 0.5, and only 0.7"),
        ("\nchunk_size: 25", "\nchunk_size: !ref <chunk_size>", "goes round in a circle"),
        ("speech_token_size: 6561", "speech_token_size: many", "speech_token_size is 'many'"),
        ("speech_token_size: 6561", "speech_token_size: 4096", "speech_tokenizer_v2.onnx gives 6,561"),
        ("feat_extractor:", "other:", "has no feat_extractor"),
        ("hop_size: 480", "hop_size: 256", "hop"),
        ("llm: !new", "llm: [ !new", "is damaged"),
    ],
)
def test_a_yaml_that_does_not_fit_is_refused(old, new, cause, folder):
    replace_in(folder / "cosyvoice2.yaml", old, new)
    with pytest.raises(CheckpointError, match=cause):
        convert(folder)


def test_a_missing_file_and_an_unknown_tensor_are_named(folder):
    lm = twins.qwen_lm(2, twins.write_qwen(folder / "CosyVoice-BlankEN"))
    save_torch({**lm, "extra.weight": np.ones(2, "f")}, folder / "llm.pt")
    with pytest.raises(CheckpointError, match=r"does not know: extra\.weight"):
        convert(folder)
    (folder / "campplus.onnx").unlink()
    with pytest.raises(CheckpointError, match=r"lacks campplus\.onnx"):
        convert(folder)


def test_a_tag_runs_nothing(tmp_path):
    path, mark = tmp_path / "a.yaml", tmp_path / "ran"
    path.write_text(f"a: !apply:os.mkdir [{mark}]\nb: 25\nc: !new:x.Y\n  d: !ref <b> * <e>\ne: 2\n")
    assert (HyperYaml(path).get("c.d"), HyperYaml(path).get("a")) == (50, [str(mark)])
    assert not mark.exists()


@pytest.mark.reference
@pytest.mark.parametrize("version", [1, 2, 3])
def test_upstreams_own_yaml_describes_the_full_twin(version, data_dir, tmp_path):
    theirs = HyperYaml((data_dir or pytest.skip("needs --data")) / "cosyvoice" / catalog.SETTINGS[version])
    (tmp_path / "twin.yaml").write_text(twins.yaml_of(version, True, 896))
    settings.check_built_in(theirs)
    assert settings.describe(theirs, version) == settings.describe(HyperYaml(tmp_path / "twin.yaml"), version)


@pytest.mark.reference
def test_the_catalog_and_the_language_models_fit_the_released_listing(data_dir):
    listing = (data_dir or pytest.skip("needs --data")) / "cosyvoice/release-files.tsv"
    sizes = {tuple(row[:3]): int(row[3]) for row in map(str.split, listing.read_text().splitlines()[1:])}
    for entry in catalog.ENTRIES:
        own = {role: file for role, file in entry.files.items() if file != catalog.WHISPER_TOKENIZER}
        found = {role: sizes[file.repo, file.revision, file.path] for role, file in own.items()}
        assert 0 <= entry.size.download_mb - sum(found.values()) / 1e6 + 0.5 < 3.5
        if entry.name in ("cosyvoice2", "cosyvoice3"):
            shapes = twins.qwen_lm(int(entry.name[-1]), twins.qwen_config(True, 0)).shapes
            del shapes["llm.model.lm_head.weight"]  # tied
            # A file is its values, and some hundred bytes about each tensor.
            assert 200 < (found["language_model"] - 4 * sum(map(math.prod, shapes.values()))) / len(shapes) < 500
