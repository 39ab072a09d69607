"""The environment of Kokoro's references, the `kokoro` and `misaki` packages and onnxruntime; and released files."""

import hashlib
import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from tests.support.environments import ROOT, Environment

_FILES = ROOT / ".references" / "kokoro-files"
_TAGGER = _FILES / "tagger"
RELEASED = _FILES / "released"
_NPM_SHA256 = "1f0d0383ef0349af0bd9440d81dc12abbea3a5392eb645283eda876f537f5860"

KOKORO = Environment(
    "kokoro",
    [
        """numpy transformers==4.57.3 loguru addict regex onnxruntime spacy>=3.8,<3.9 num2words phonemizer-fork
        espeakng-loader jieba pypinyin cn2an ordered-set fugashi unidic-lite jaconv mojimoji""".split(),  # noqa: SIM905
        ["--no-deps", "--ignore-requires-python", "kokoro==0.9.4", "misaki==0.9.4"],
        ["pyopenjtalk-ndy==0.4.2.post8"],  # misaki imports it, though its default for Japanese does not use it
    ],
    {"HF_HUB_OFFLINE": "1", "SPACY_TAGGER": str(_TAGGER)},
)


def with_tagger():
    """The environment, with spaCy's tagger from conda-forge. Without micromamba, misaki downloads it itself."""
    if not _TAGGER.exists() and shutil.which("micromamba"):
        package = ["-c", "conda-forge", "--no-deps", "spacy-model-en_core_web_sm=3.8.0"]
        subprocess.run(["micromamba", "create", "-qy", "-p", _TAGGER, *package], check=True)
    return KOKORO


def released():
    """A folder of the hub's ONNX export, with the voices of its makers' npm package."""
    from mlx_engines.bundles import catalog

    folder = RELEASED
    if not (folder / "voices").exists():
        (folder / "onnx").mkdir(parents=True, exist_ok=True)
        for role in ("model", "config"):
            file = catalog.find("kokoro-82m").files[role]
            shutil.copyfile(file.fetch(), folder / file.path)
        with tempfile.TemporaryDirectory(dir=folder) as work:
            subprocess.run(["npm", "pack", "kokoro-js@1.2.1"], cwd=work, check=True, capture_output=True)
            (archive,) = Path(work).glob("*.tgz")
            assert hashlib.sha256(archive.read_bytes()).hexdigest() == _NPM_SHA256
            with tarfile.open(archive) as tar:
                tar.extractall(work, filter="data")
            Path(work, "package", "voices").rename(folder / "voices")
    return folder


def in_upstreams_layout(folder):
    """The released values as a `.pth` checkpoint, which upstream's loader checks name by name."""
    import numpy as np

    from mlx_engines.converters.models.kokoro.onnx_export import read_export
    from tests.models.kokoro import twin

    if not (folder / "voices").exists():
        tensors, _ = read_export(released() / "onnx/model.onnx")
        state = {name: tensor.read() for name, tensor in tensors.items() if ".stft." not in name}
        voices = {file.stem: np.fromfile(file, "<f4").reshape(510, 1, 256) for file in RELEASED.glob("voices/*.bin")}
        symbols = json.loads((RELEASED / "tokenizer.json").read_text())["model"]["vocab"]
        twin.write_pth(folder, state, voices, twin.config(twin.Sizes()) | {"vocab": symbols})
    return folder


if __name__ == "__main__":
    print(with_tagger().python())
