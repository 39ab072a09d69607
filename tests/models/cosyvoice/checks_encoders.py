"""The clips that the encoders are compared on, and the comparisons."""

from unittest import mock

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.writer import writing_bundle
from mlx_engines.converters.conversion import Conversion
from mlx_engines.converters.networks.campplus import convert_onnx_campplus
from mlx_engines.converters.networks.s3_tokenizer import convert_onnx_s3_tokenizer
from mlx_engines.models.cosyvoice.cloning import Cloner, MelConfig
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.weights import loading
from tests.models.chatterbox.cases import speech
from tests.support.parity import assert_module_matches

# The `feat_extractor` of each version's YAML.
MELS = {
    1: MelConfig(22_050, 1024, 256, fmax=8000),
    2: MelConfig(24_000, 1920, 480, fmax=8000),
    3: MelConfig(24_000, 1920, 480),
}
# A sample rate and a length in seconds. Versions 2 and 3 trim a token from the first, and a frame too from the second.
CLIPS = {"short": (16_000, 2.215), "resampled": (44_100, 4.51), "limit": (24_000, 30)}
# These mels have bands so weak that the reference's float32 is 5.7e-5 and 7.9e-5 from its own float64, which is more
# than T1 allows. Ours must be no further than that from one of the two.
ROUNDED_MELS = [("short", MELS[3]), ("limit", MELS[1])]
KEPT = 4000  # values of each large array, in the committed outputs


def clip(name):
    rate, seconds = CLIPS[name]
    return Audio(np.resize(speech(rate, "two", "spanish", "one"), round(rate * seconds)), rate)


def convert(folder, version, quantize="fp32"):
    """A bundle of the two encoders alone."""
    with writing_bundle(folder / quantize) as writer:
        out = Conversion(writer, quantize)
        assert convert_onnx_campplus(folder / "campplus.onnx", out, "speaker_encoder") == 192
        tokens = convert_onnx_s3_tokenizer(folder / f"speech_tokenizer_v{version}.onnx", out, "speech_tokenizer")
        assert tokens == (4096 if version == 1 else 6561)
        names = dict.fromkeys(("engine", "variant", "source", "revision", "license", "default_voice"), "test")
        writer.finish(**names, quantize=quantize, sample_rate=1, voices=("test",), languages=("en",))
    return Bundle.open(folder / quantize)


def build(bundle, version, compute=None):
    compute = compute or Compute.of_path("cpu")
    with loading(bundle, packed=compute.packed, dtype=compute.dtype) as weights:
        cloner = Cloner(weights.widened_on_use(), MELS[version])
    compute.apply(cloner)
    return cloner


def thinned(array):
    """An odd stride meets every channel."""
    array = np.asarray(array)
    return array.reshape(-1)[:: array.size // KEPT | 1] if array.dtype.kind == "f" and array.size > KEPT else array


def clone(cloner, audio):
    """Also returns what the tokenizer quantised."""
    encoded, encode = [], cloner.tokenizer.encode
    with mock.patch.object(cloner.tokenizer, "encode", lambda mel: encoded.append(encode(mel)) or encoded[-1]):
        return cloner.clone(audio), encoded[0]


def check_clip(cloner, name, expected):
    """T1 and T2, from the clip."""
    expected = {key.removeprefix(f"{name}: "): value for key, value in expected.items() if key.startswith(name)}
    ours, encoded = clone(cloner, clip(name))
    assert_module_matches(thinned(encoded), expected["encoded"], "encoded")
    assert ours["tokens"].dtype == mx.int32
    assert ours["tokens"].tolist() == expected["tokens"].tolist(), "tokens"
    assert encoded.shape[1] == expected["untrimmed tokens"].shape[1]
    assert len(np.unique(expected["tokens"])) > 20
    for key in ("speaker", "onnxruntime speaker"):
        assert_module_matches(ours["speaker"], expected[key], key)
    mel, single, double = thinned(ours["mel"]), expected["mel, single"], expected["mel, double"]
    if (name, cloner.mel_config) in ROUNDED_MELS:
        errors = [np.abs(a - b).max() / np.abs(b).max() for a, b in ((mel, single), (mel, double), (single, double))]
        print(
            "mel: {:.1e} from the reference's float32, {:.1e} from its float64; they are {:.1e} apart".format(*errors)
        )
        assert min(errors[:2]) <= errors[2] < 1e-4, "mel"
    else:
        assert_module_matches(mel, single, "mel")
