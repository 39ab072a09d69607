"""A G2PW or a tagger that cannot be used costs a warning, and nothing else."""

import shutil
import zipfile
from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines import DownloadError, SpeechWarning
from mlx_engines.bundles import writer
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.download import HubFile
from mlx_engines.converters.conversion import Conversion
from mlx_engines.converters.models.gpt_sovits.helpers import add_helpers
from tests.models.gpt_sovits.comparison import VOICE
from tests.models.gpt_sovits.twin_text import G2PW, TAGGER, TAGS, TOKENIZER, g2pw_graph, g2pw_tensors, write_g2pw


def with_tensor(name, value):
    return lambda path: write_g2pw(path, g2pw_graph({**g2pw_tensors(), name: value.astype("f")}))


def tagger_of(content):
    def write(path):
        with zipfile.ZipFile(path, "w") as archive:
            for part in ("weights", "tagdict", "classes"):
                archive.writestr(f"averaged_perceptron_tagger_eng.{part}.json", content)

    return write


def cut(path):
    path.write_bytes(path.read_bytes()[:500])


FAULTS = {
    "unknown constant": (G2PW, with_tensor("/Constant_7_output_0", np.ones(1)), "does not know: /Constant_7"),
    "not a number": (G2PW, with_tensor("pos_classifier.bias", np.full(TAGS, np.nan)), "holds NaN"),
    "few tokens": (G2PW, with_tensor("bert.embeddings.word_embeddings.weight", np.ones((99, 128))), "fewer tokens"),
    "few positions": (G2PW, with_tensor("bert.embeddings.position_embeddings.weight", np.ones((9, 128))), "positions"),
    "no polyphones": (G2PW, lambda path: write_g2pw(path, POLYPHONIC_CHARS="\n"), "lists no character"),
    "cut G2PW": (G2PW, cut, "not a whole zip"),
    "cut tagger": (TAGGER, cut, "no English tagger"),
    "another tagger": (TAGGER, tagger_of("[1]"), "no English tagger"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_nothing_of_it_stays_in_the_bundle(fault, twins, tmp_path, monkeypatch):
    name, change, cause = FAULTS[fault]
    models = twins("v2").parent / "pretrained_models"
    change(path := shutil.copy(models / name, tmp_path / name))
    # Small shards, so that some of G2PW is on the disk and some is waiting when it fails.
    monkeypatch.setattr(writer, "SHARD_BYTES", 2**22)
    out = Conversion(writer.BundleWriter(tmp_path / "bundle"), "fp32")
    out.add("gpt.head.weight", np.ones((2, 2), "f"))
    with pytest.warns(SpeechWarning, match=f"{cause}.*less well unless you replace .*{name}"):
        add_helpers({"g2pw" if name == G2PW else "tagger": path, "bert_tokenizer": models / TOKENIZER}, out)
    assert out.writer.written() == ["gpt.safetensors"]
    assert [component.name for component in out.report()] == ["gpt"]


def test_the_bundle_is_that_of_a_failed_download_and_speaks(twins, tmp_path, monkeypatch):
    models = shutil.copytree(twins("v2").parent / "pretrained_models", tmp_path / "pretrained_models")
    voice = shutil.copytree(twins("v2"), tmp_path / "voice")
    monkeypatch.setattr(HubFile, "fetch", mock.Mock(side_effect=DownloadError("the hub is unreachable")))

    def convert(cause):
        with pytest.warns(SpeechWarning, match=cause):
            return Bundle.open(mlx_engines.convert("gpt-sovits", voice, output=tmp_path / cause, quantize="fp32").path)

    (models / G2PW).unlink()
    not_downloaded = convert("unreachable")
    FAULTS["unknown constant"][1](models / G2PW)
    bundle = convert("Constant_7")
    assert bundle.manifest == not_downloaded.manifest
    tts = mlx_engines.load(bundle.path)
    for text, language in (("Record a record.", "en"), ("银行的行长。", "zh")):
        assert tts.synthesize(text, language=language, **VOICE).samples.std() > 5e-3
