"""HuBERT's and BERT's layers against transformers, on trained weights."""

import json
from functools import partial

import mlx.core as mx
import msgspec
import numpy as np
import pytest

from mlx_engines.audio.reader import read_audio, resample
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.download import HubFile
from mlx_engines.bundles.writer import writing_bundle
from mlx_engines.converters.conversion import Conversion
from mlx_engines.converters.formats.safetensors_file import read_safetensors
from mlx_engines.converters.networks.bert import convert_bert
from mlx_engines.converters.networks.hubert import convert_hubert
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.networks.bert import Bert, BertConfig
from mlx_engines.networks.hubert import RATE, Hubert, HubertConfig
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.weights import loading
from tests.models.whisper.cases import CLIPS
from tests.support.others_environment import OTHERS
from tests.support.parity import assert_module_matches

pytestmark = pytest.mark.reference


def outputs(repo, revision, convert, layer, kind, x, scratch):
    """Ours, then transformers' in float32 and in float64."""
    settings, weights = (HubFile(repo, revision, name).fetch() for name in ("config.json", "model.safetensors"))
    np.save(scratch / "x.npy", x)
    OTHERS.run("tests.unit.networks.reference_encoders", weights.parent, scratch / "x.npy", scratch / "out.npz")
    theirs = np.load(scratch / "out.npz")
    source = Checkpoint(repo, read_safetensors(weights))
    source.discard(r"(lm_head|cls)\..*")
    with writing_bundle(scratch / "bundle") as writer:
        config = convert(source, Conversion(writer, "fp32"), json.loads(settings.read_text()))
        names = dict.fromkeys(("engine", "variant", "source", "revision", "license", "default_voice"), "none")
        writer.finish(**names, sample_rate=RATE, voices=("none",), languages=("en",), quantize="fp32")
    source.check_all_used()
    with loading(Bundle.open(scratch / "bundle"), packed=False) as loaded:
        network = layer(loaded / "model", msgspec.convert(config, kind))
    Compute.of_path("cpu").apply(network)
    return np.array(network(mx.array(x))), theirs["single"], theirs["double"]


def test_hubert(tmp_path):
    speech = resample(read_audio(CLIPS[1]), RATE).samples[None]
    model = "facebook/wav2vec2-base-960h", "22aad52d435eb6dbaf354bdad9b0da84ce7d6156"
    ours, single, double = outputs(*model, partial(convert_hubert, new="model"), Hubert, HubertConfig, speech, tmp_path)
    # These weights magnify rounding: transformers' own float32 is further than T1's 1e-5 from its float64.
    pairs = (ours, single), (ours, double), (single, double)
    to_single, to_double, rounding = (abs(a - b).max() / abs(double).max() for a, b in pairs)
    print(f"error {to_single:.1e} against float32 and {to_double:.1e} against float64; those differ by {rounding:.1e}")
    assert double.std() > 0.1
    assert min(to_single, to_double) <= max(1e-5, rounding) < 1e-3


def test_bert(tmp_path):
    def convert(source, out, config):
        return convert_bert(source, out, "bert", "model", heads=config["num_attention_heads"])

    ids = np.array([[101, *np.random.default_rng(0).integers(2000, 9000, 40), 102]], np.int32)  # Chinese characters
    model = "google-bert/bert-base-multilingual-cased", "3f076fdb1ab68d5b2880cb87a0886f315b8146f8"
    assert_module_matches(*outputs(*model, convert, Bert, BertConfig, ids, tmp_path)[:2], "trained BERT")
