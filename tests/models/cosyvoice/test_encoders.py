"""CosyVoice's speaker encoder and speech tokenizers, from their ONNX files to a clip's prompt features."""

import functools
import shutil
from types import SimpleNamespace
from unittest import mock

import mlx.core as mx
import numpy as np
import onnx
import pytest
from mlx import nn
from mlx.utils import tree_flatten

from mlx_engines import CheckpointError, InputError
from mlx_engines.audio.clip import Audio
from mlx_engines.audio.reader import resample
from mlx_engines.converters.networks.campplus import convert_onnx_campplus
from mlx_engines.converters.networks.s3_tokenizer import convert_onnx_s3_tokenizer
from mlx_engines.dsp.spectrum import whisper_log_mel
from mlx_engines.models.cosyvoice import cloning
from mlx_engines.networks.s3 import tokenizer
from mlx_engines.networks.speaker import campplus
from mlx_engines.nn.compute import Compute
from tests.contract import layer_checks
from tests.models.cosyvoice import checks_encoders as checks
from tests.models.cosyvoice import twin_encoders as twins
from tests.support.parity import assert_module_matches, committed
from tests.unit.converters.test_copier import Written


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = twins.write(tmp_path_factory.mktemp("encoders"), 1)
    for version in (2, 3):
        onnx.save(twins.tokenizer(version, full=False), folder / f"speech_tokenizer_v{version}.onnx")
    return folder


@pytest.fixture(scope="module")
def cloner_of(folder):
    return functools.cache(lambda version: checks.build(checks.convert(folder, version), version))


def expected(version):
    return committed(f"encoders-v{version}")


@pytest.mark.parametrize("version", checks.MELS)
@pytest.mark.parametrize("name", checks.CLIPS)
def test_a_clip_gives_the_references_prompt(cloner_of, version, name):
    checks.check_clip(cloner_of(version), name, expected(version))


@pytest.mark.parametrize("name", ["resampled", "limit"])
def test_a_recordings_tokens_are_not_trimmed(cloner_of, name):
    tokens = cloner_of(2).tokenize(checks.clip(name))
    assert tokens.tolist() == expected(2)[f"{name}: untrimmed tokens"].tolist()


@pytest.mark.parametrize(
    ("version", "owner", "name", "fault", "victim"),
    [
        (1, tokenizer, "gelu", lambda x: mx.maximum(x, 0), "encoded"),
        (1, tokenizer.Embedding, "__call__", lambda self, ids: self.weight[1:][ids], "encoded"),
        (1, tokenizer.Codebook, "encode", lambda self, x: (x @ self.vectors.T).argmax(-1).astype(mx.int32), "tokens"),
        (2, tokenizer, "_rotated", lambda x: x, "encoded"),
        (2, cloning, "_FRAMES_PER_TOKEN", 1, "tokens"),
        (3, cloning, "_resample", lambda clip, rate: resample(clip, rate).samples, "encoded"),
        (3, campplus, "_SEGMENT", 101, "speaker"),
        (3, cloning, "matcha_log_mel", lambda x, _, own=cloning.matcha_log_mel: own(x, checks.MELS[2]), "mel"),
    ],
)
def test_a_planted_fault_is_caught(cloner_of, version, owner, name, fault, victim):
    with mock.patch.object(owner, name, fault), pytest.raises(AssertionError, match=victim):
        checks.check_clip(cloner_of(version), "resampled", expected(version))


def test_a_clip_outside_the_limits_is_refused(cloner_of):
    with pytest.raises(InputError, match="30 s at most"):
        cloner_of(3).clone(Audio(np.zeros(480_001, np.float32), 16_000))
    for run in (cloner_of(3).clone, cloner_of(3).tokenize):
        with pytest.raises(InputError, match=r"0\.1 s at least"):
            run(Audio(np.zeros(1599, np.float32), 16_000))


@pytest.mark.parametrize("rate", [8000, 44_101])
def test_the_shortest_silence_at_an_odd_rate_gives_a_finite_prompt(cloner_of, rate):
    ours = cloner_of(3).clone(Audio(np.zeros(rate // 10 + 1, np.float32), rate))
    assert (ours["tokens"].shape, ours["mel"].shape) == ((1, 2), (1, 4, 80))
    assert all(mx.isfinite(x).all() for x in ours.values())


def test_a_batch_equals_its_rows(cloner_of):
    mel = whisper_log_mel(mx.array(checks.clip("short").samples[:32_000].reshape(2, -1)), 128)
    network = cloner_of(1).tokenizer
    assert_module_matches(network.encode(mel), mx.concatenate([network.encode(row[None]) for row in mel]))
    assert network(mel).tolist() == [network(row[None])[0].tolist() for row in mel]


def test_version_1_keeps_the_layer_contract(folder):
    bundle, audio = checks.convert(folder, 1, "int8"), Audio(checks.clip("short").samples[:8000], 16_000)
    compute = Compute(packed=True)
    cloner = checks.build(bundle, 1, compute)
    layer_checks.check_parameters(SimpleNamespace(bundle=bundle, network=cloner, compute=compute))
    layer_checks.check_metal_refuses_nothing(lambda: mx.eval(cloner.clone(audio)))
    layer_checks.check_float16(cloner, layer_checks.calls_of(cloner, lambda: mx.eval(cloner.clone(audio))))


def test_gradients_reach_all_of_version_1_but_its_codebook(folder):
    network = checks.build(checks.convert(folder, 1), 1, Compute()).tokenizer
    mel = whisper_log_mel(mx.array(checks.clip("short").samples[None, :8000]), 128)
    _, gradients = nn.value_and_grad(network, lambda: network.encode(mel)[..., 0].sum())()
    sizes = {name: mx.abs(gradient).max().item() for name, gradient in tree_flatten(gradients)}
    assert [name for name, size in sizes.items() if not 0 < size < np.inf] == ["quantizer.vectors"]


def converted(model, convert, folder):
    onnx.save(model, folder / "model.onnx")
    written = Written()
    convert(folder / "model.onnx", written, "new")
    return written


CONVERTERS = {"campplus": convert_onnx_campplus} | {
    f"speech_tokenizer_v{version}": convert_onnx_s3_tokenizer for version in checks.MELS
}


@pytest.mark.parametrize("name", CONVERTERS)
def test_no_name_in_the_file_matters(folder, tmp_path, name):
    model, numbers = onnx.load(folder / f"{name}.onnx"), {}
    before = converted(model, CONVERTERS[name], tmp_path)
    for tensor in model.graph.initializer:
        tensor.name = numbers.setdefault(tensor.name, str(len(numbers)))
    for node in model.graph.node:
        node.name = ""
        for names in (node.input, node.output):
            names[:] = [numbers.setdefault(own, str(len(numbers))) for own in names]
    model.graph.initializer.reverse()
    np.testing.assert_equal(converted(model, CONVERTERS[name], tmp_path), before)


def node_named(model, name):
    return next(node for node in model.graph.node if node.name == name)


def without(name):
    return lambda model: model.graph.node.remove(node_named(model, name))


def with_attribute(name, key, values):
    def change(model):
        next(own for own in node_named(model, name).attribute if own.name == key).ints[:] = values

    return change


def with_query_named_value(model):
    node_named(model, "/blocks.1/attn/query/MatMul").name = "/blocks.1/attn/value/MatMul"


def with_a_layer_scale(model):
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(128, np.float32), "gamma"))
    node = node_named(model, "/blocks.0/Add")
    node.op_type, node.input[1] = "Mul", "gamma"


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("campplus", without("/xvector/transit2/linear/Conv"), "not CosyVoice's CAM"),
        ("campplus", with_attribute("/head/conv2/Conv", "strides", [1, 1]), "head.conv2 has strides of 1"),
        (
            "campplus",
            with_attribute("/xvector/block2/tdnnd3/cam_layer/linear_local/Conv", "dilations", [1]),
            "tdnnd3 has dilations of 1",
        ),
        ("speech_tokenizer_v1", with_attribute("/conv1/Conv", "strides", [2]), "strides of 2 instead of 1"),
        ("speech_tokenizer_v1", without("/Gather_1"), "positional_embedding is missing"),
        ("speech_tokenizer_v2", without("/blocks.1/attn/fsmn_block/Conv"), "whole blocks"),
        ("speech_tokenizer_v2", with_query_named_value, "runs where encoder.blocks.1.attn.query should"),
        ("speech_tokenizer_v3", without("/blocks.2/attn/out/Add"), r"attn\.out\.bias is missing"),
        ("speech_tokenizer_v3", with_a_layer_scale, "does not know: tokenizer.gamma"),
    ],
)
def test_another_network_is_refused(folder, tmp_path, name, change, cause):
    model = onnx.load(folder / f"{name}.onnx")
    change(model)
    with pytest.raises(CheckpointError, match=rf"model\.onnx.*{cause}"):
        converted(model, CONVERTERS[name], tmp_path)


def test_the_wrong_file_or_a_part_of_one_is_refused(folder, tmp_path):
    with pytest.raises(CheckpointError, match="not CosyVoice's CAM"):
        convert_onnx_campplus(folder / "speech_tokenizer_v2.onnx", Written(), "new")
    with pytest.raises(CheckpointError, match="not one of CosyVoice's speech tokenizers"):
        convert_onnx_s3_tokenizer(folder / "campplus.onnx", Written(), "new")
    path = shutil.copy(folder / "campplus.onnx", tmp_path / "campplus.onnx")
    path.write_bytes(path.read_bytes()[:-100_000])
    with pytest.raises(CheckpointError, match="download it again"):
        convert_onnx_campplus(path, Written(), "new")
