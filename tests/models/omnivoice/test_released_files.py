"""With `--data`: the released files' hashes and listing, and the text rules on many inputs with the real vocabulary."""

import csv
import hashlib
import json
import random
import sys
from pathlib import Path

import pytest

import mlx_engines
from mlx_engines.bundles import catalog
from mlx_engines.g2p.models.omnivoice import attributes, duration, tags
from mlx_engines.models.omnivoice.unmasking import schedule
from tests.models.omnivoice import twin, twin_codec
from tests.models.omnivoice.environment import OMNIVOICE
from tests.models.omnivoice.test_constants import prompt, silences
from tests.models.omnivoice.test_reference import compare
from tests.models.released_configs import assert_agrees, folder_of, overlaid

pytestmark = pytest.mark.reference


@pytest.fixture(scope="module")
def released(data_dir):
    with (folder_of(data_dir, "omnivoice") / "release-files.tsv").open() as file:
        return {row["path"]: row for row in csv.DictReader(file, delimiter="\t")}


@pytest.fixture(scope="module")
def folder(released, data_dir, tmp_path_factory):
    return twin.write(tmp_path_factory.mktemp("twin"), data=data_dir)


@pytest.fixture(scope="module")
def asked(folder):
    """Many inputs for each rule, and the reference's answers."""
    files = sorted(Path(__file__).parents[2].glob("unit/g2p/*/sentences.txt"))
    texts = [line.strip() for file in files for line in file.read_text("utf-8").splitlines() if line.strip()]
    chance = random.Random(1)
    pieces = [*"aB19 .,?（）好行你éあ😀\t", "  ", "word", "[B EY1 S]", "ZHE2", *tags.SOUNDS[:3]]
    texts += ["a" + "".join(chance.choices(pieces, k=12)) + "。" for _ in range(2000)]
    kinds = list(attributes.KINDS.values())

    def instruct():
        chosen = chance.sample([*kinds[:4], chance.choice(kinds[4:])], chance.randrange(4))
        return ", ".join(chance.choice(chance.choice(kind)) for kind in chosen)

    job = {
        "prompts": [
            (chance.choice(["", chance.choice(texts)]), text, chance.choice([None, "en", "yue"]), instruct())
            for text in texts
        ],
        "schedules": [
            (8 * chance.randrange(1, 751), steps, shift) for steps in range(1, 129) for shift in (0.1, 0.1, 0.37, 1, 3)
        ],
        "silences": list(range(100, 400)),
        "configs": [twin.config(True, 0), twin_codec.config(True)],
    }
    (path := folder / "job.json").write_text(json.dumps(job))
    OMNIVOICE.run("tests.models.omnivoice.reference_rules", folder, path)
    return job, json.loads(path.read_text())


def test_the_catalog_pins_the_released_files(released):
    entry = catalog.find("omnivoice")
    assert {(own.repo, own.revision, own.path) for own in entry.files.values()} <= {
        (row["repo"], row["revision"], path) for path, row in released.items()
    }
    assert entry.size.download_mb == round(sum(int(released[own.path]["bytes"]) for own in entry.files.values()) / 1e6)


def test_the_full_twin_has_the_listed_tensors(released, data_dir):
    rows = (line.split("\t") for line in (data_dir / "omnivoice" / "model.tensors.tsv").read_text().splitlines())
    listed = {name: tuple(map(int, shape.split(","))) for name, _, shape in rows}
    assert twin.tensors(twin.config(True, 0)).shapes == listed


def test_the_tokenizer_and_the_full_twins_configs_are_the_released_ones(released, folder, asked):
    job, answers = asked
    contents = answers["configs"] | {"tokenizer.json": (folder / "tokenizer.json").read_text("utf-8")}
    hashes = {path: hashlib.sha256(content.encode()).hexdigest() for path, content in contents.items()}
    assert hashes == {path: released[path]["sha256"] for path in contents}
    for own, saved in zip(job["configs"], answers["configs"].values(), strict=True):
        assert_agrees(own, json.loads(saved))


def test_prompts_and_their_frames(folder, asked):
    job, answers = asked
    tokenizer = mlx_engines.load(folder)._tokenizer
    pairs = zip(job["prompts"], answers["prompts"], strict=True)
    wrong = [own for own, expected in pairs if prompt(tokenizer, *own) != expected]
    print(f"T0: {len(job['prompts'])} prompts, {len(wrong)} differ")
    assert wrong == []


def test_schedules_silences_and_every_characters_weight(asked):
    job, answers = asked
    assert [schedule(*own) for own in job["schedules"]] == answers["schedules"]
    assert [silences(seed) for seed in job["silences"]] == answers["silences"]
    assert [duration.weight(chr(code)) for code in range(sys.maxunicode + 1)] == answers["weights"]


def test_parity_holds_with_every_released_key_and_the_real_vocabulary(asked, data_dir, clips, tmp_path):
    source = twin.write(tmp_path / "twin", data=data_dir)
    for path, content in asked[1]["configs"].items():
        merged = overlaid(json.loads(content), json.loads((source / path).read_text()))
        if backbone := merged.get("llm_config"):
            del backbone["layer_types"][backbone["num_hidden_layers"] :]
        (source / path).write_text(json.dumps(merged))
    compare(source, clips, tmp_path, full=False)
