"""G2PW, which chooses among a Chinese character's readings: `G2PWModel.zip`, or the folder that it unpacks to."""

import json
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any, cast

import numpy as np

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.onnx_file import OnnxGraph, transposed
from mlx_engines.converters.networks.bert import convert_bert
from mlx_engines.converters.tensors import Checkpoint, LazyTensor
from mlx_engines.errors import CheckpointError

COMPONENT, CONFIG_NAME = "g2pw", "g2pw.json"
_HEAD_WIDTH = 64
# GPT-SoVITS takes these out of the model's two tables.
_NEVER_ASKED, _NEVER_FIXED = "一不和咋嗲剖差攢倒難奔勁拗肖瘙誒泊听噢", "似攢"

_Files = dict[str, Path | zipfile.Path]


def convert_g2pw(path: Path, out: Conversion) -> None:
    """Writes the tensors `g2pw.*` and the file `g2pw.json`, for the network that reads polyphones."""
    try:
        if path.is_dir():
            return _convert(str(path), {file.name.lower(): file for file in path.iterdir()}, out)
        with zipfile.ZipFile(path) as archive:
            files: _Files = {
                name.rpartition("/")[2].lower(): zipfile.Path(archive, name) for name in archive.namelist()
            }
            return _convert(str(path), files, out)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:  # the last for an unknown method
        raise CheckpointError(f"{path} is not a whole zip file; download it again") from error


def _convert(label: str, files: _Files, out: Conversion) -> None:
    def file(name: str) -> Path:
        if name.lower() not in files:
            raise CheckpointError(f"{label} has no {name}; download G2PWModel.zip again")
        return cast(Path, files[name.lower()])

    try:
        settings = file("config.py").read_text("utf-8")
        polyphones, fixed = (_pairs(file(f"{kind}PHONIC_CHARS.txt")) for kind in ("POLY", "MONO"))
        spellings = dict(json.loads(file("bopomofo_to_pinyin_wo_tune_dict.json").read_bytes()))
    except (ValueError, TypeError, OSError) as error:
        raise CheckpointError(f"a table of {label} is damaged; download G2PWModel.zip again") from error
    source = Checkpoint(label, _named_tensors(OnnxGraph(file("g2pW.onnx"))))
    if re.search(r"^(use_mask\s*=\s*False|use_char_phoneme\s*=\s*True)", settings, re.MULTILINE):
        raise source.error("it was trained with other settings than GPT-SoVITS's G2PW")

    def pinyin(bopomofo: str) -> str | None:
        return f"{spellings[bopomofo[:-1]]}{bopomofo[-1]}" if spellings.get(bopomofo[:-1]) else None

    labels = {label: index for index, label in enumerate(sorted({label for _, label in polyphones}))}
    characters = {character: index for index, character in enumerate(sorted({c for c, _ in polyphones}))}
    choices = sorted({(character, label) for character, label in polyphones if character not in _NEVER_ASKED})
    if not choices:
        raise source.error("it lists no character with several readings")
    owners = np.array([characters[character] for character, _ in choices], int)
    readings = np.array([labels[label] for _, label in choices], int)
    config = _convert_network(source, out, len(characters), len(labels), owners, readings)
    config["choices"] = [f"{character} {labels[label]} {pinyin(label) or ''}" for character, label in choices]
    config["fixed"] = {character: pinyin(label) for character, label in fixed if character not in _NEVER_FIXED}
    out.writer.add_json(CONFIG_NAME, config)


def _convert_network(
    source: Checkpoint, out: Conversion, characters: int, labels: int, owners: np.ndarray, readings: np.ndarray
) -> dict[str, Any]:
    width = source.shape("bert.embeddings.word_embeddings.weight", None, None)[1]
    config = convert_bert(source, out, "bert", f"{COMPONENT}.bert", heads=width // _HEAD_WIDTH)
    copier = TensorCopier(source, out, Tier.SENSITIVE)
    copier.linear("classifier", f"{COMPONENT}.readings", width, labels)
    tags = copier.at(Tier.WIDE).linear("pos_classifier", f"{COMPONENT}.tags", width, None)
    # Upstream has a gate for every character, tag and reading, and masks all but the character's own readings.
    by_tag = source.take("second_order_descriptor.weight", characters * tags, labels).reshape(characters, tags, labels)
    shared = source.take("descriptor_bias.weight", 1, labels) + source.take(
        "char_descriptor.weight", characters, labels
    )
    gates = shared[owners, readings][:, None] + by_tag[owners, :, readings]
    out.add(f"{COMPONENT}.log_gates", -np.logaddexp(0, -gates), Tier.WIDE)
    source.discard(r"\d+|onnx::.*")  # constants of the graph, and the matrices under their first names
    source.check_all_used()
    return config


def _pairs(file: Path) -> list[tuple[str, str]]:
    rows = (line.split("\t") for line in file.read_text("utf-8").strip().splitlines())
    return [(character, reading) for character, reading in rows]


def _named_tensors(graph: OnnxGraph) -> dict[str, LazyTensor]:
    """The export left each linear layer's matrix transposed and unnamed. The bias that is added next has the name."""
    tensors = dict(graph.tensors)
    for name, matrix in graph.tensors.items():
        sums = (add for product in graph.readers(name, "MatMul") for add in graph.readers(product.output[0], "Add"))
        for bias in (term for add in sums for term in add.input if term.endswith(".bias")):
            tensors[bias.removesuffix("bias") + "weight"] = transposed(matrix)
    return tensors
