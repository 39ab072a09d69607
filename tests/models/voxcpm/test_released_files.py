"""The released listings, configs and tokenizers, from `--data`."""

import csv
import hashlib
import json
import math

import pytest

from mlx_engines.bundles.catalog.voxcpm import ENTRIES
from mlx_engines.g2p.models.voxcpm import VoxCpmTokenizer
from tests.models.chatterbox.cases import TEXTS
from tests.models.released_configs import assert_agrees, folder_of
from tests.models.voxcpm import cases, twin
from tests.models.voxcpm.environment import VOXCPM

pytestmark = pytest.mark.reference
each_variant = pytest.mark.parametrize(
    ("variant", "entry"), [*zip(twin.VARIANTS, ENTRIES, strict=True)], ids=twin.VARIANTS
)


@pytest.fixture
def released(data_dir):
    return folder_of(data_dir, "voxcpm")


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.reader(file, delimiter="\t"))


@each_variant
def test_the_catalog_pins_the_release_and_the_files_here_are_its_own(released, variant, entry):
    listed = {tuple(row[:3]): row[3:] for row in rows_of(released / "release-files.tsv")}
    files = {role: listed[file.repo, file.revision, file.path] for role, file in entry.files.items()}
    assert entry.size.download_mb == round(sum(int(size) for size, _ in files.values()) / 1e6)
    for role in ("config", "tokenizer"):
        assert hashlib.sha256((released / variant / f"{role}.json").read_bytes()).hexdigest() == files[role][1]


@each_variant
def test_a_full_twin_has_the_released_config_and_upstreams_tensors(released, variant, entry):
    own, config = twin.config_of(variant, full=True), json.loads((released / variant / "config.json").read_bytes())
    for factors in ("long_factor", "short_factor"):
        assert len(own["lm_config"]["rope_scaling"].pop(factors)) == len(config["lm_config"]["rope_scaling"][factors])
    assert_agrees(own, config)
    shapes = twin.model_layout(config).shapes
    shapes |= {f"audio_vae.{name}": shape for name, shape in twin.vae_layout(config, variant).shapes.items()}
    theirs = json.loads(VOXCPM.run("tests.models.voxcpm.reference_files", "shapes", released / variant))
    assert shapes == {name: tuple(shape) for name, shape in theirs.items()}
    assert entry.size.parameters_m == round(sum(map(math.prod, shapes.values())) / 1e6)


def test_the_full_twin_of_version_2_has_the_listed_tensors(released):
    config = twin.config_of("2", full=True)
    for name, layout in (("model", twin.model_layout(config)), ("audiovae", twin.vae_layout(config, "2"))):
        rows = rows_of(released / f"voxcpm2-{name}.tensors.tsv")
        assert layout.shapes == {name: tuple(map(int, shape.split(","))) for name, _, shape in rows}


@each_variant
def test_the_released_tokenizer_gives_upstreams_ids(released, variant, entry, tmp_path):
    description = json.loads((released / variant / "tokenizer.json").read_bytes())
    texts = [*cases.TEXTS, *(text for _, text in TEXTS["multilingual"])]
    # Every piece that has Chinese in it, after a space and after a letter.
    pieces = [piece for piece in description["model"]["vocab"] if any("\u4e00" <= char <= "\u9fff" for char in piece)]
    texts += [f"{piece} a{piece}".replace("▁", " ") for piece in pieces]
    (tmp_path / "texts.json").write_text(json.dumps(texts := [" ".join(text.split()) for text in texts]))
    theirs = VOXCPM.run("tests.models.voxcpm.reference_files", "ids", released / variant, tmp_path / "texts.json")
    ours = list(map(VoxCpmTokenizer(description).ids, texts))
    # The one intended difference: upstream lets a text give its control tokens.
    differing = [
        (text, 101 in ids) for text, own, ids in zip(texts, ours, json.loads(theirs), strict=True) if own != ids
    ]
    assert differing == [(cases.TEXTS[-1], True)]
    print(len(texts), "texts")
    assert not {101, 102, 103, 104} & {token for ids in ours for token in ids}
