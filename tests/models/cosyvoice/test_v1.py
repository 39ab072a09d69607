"""CosyVoice 1's tokenizer, language model and flow against the committed outputs of Mizuoto's."""

import json
import math
from dataclasses import dataclass
from types import SimpleNamespace

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.dsp.interpolation import stretched
from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.models.cosyvoice_whisper import END_OF_INSTRUCTION, WhisperSubwords, describe
from mlx_engines.generation.loop import Row, Step, TokenLoop, generate_tokens
from mlx_engines.generation.prompts import prefill
from mlx_engines.models.cosyvoice import interpolating_flow, transformer_lm
from mlx_engines.networks.s3 import conformer, estimator
from mlx_engines.networks.s3 import flow as s3_flow
from mlx_engines.nn import cache as caching
from mlx_engines.nn.activations import silu
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.conv import StridedConv1d
from mlx_engines.nn.norm import GroupNorm
from mlx_engines.nn.padding import pad_rows, split_rows
from tests.contract import layer_checks
from tests.models.cosyvoice import cases_v1 as cases
from tests.models.cosyvoice import checks_v1 as checks
from tests.models.cosyvoice import twin_v1 as twins
from tests.support.compute import without_compiling
from tests.support.parity import assert_module_matches, committed, given_noise
from tests.support.torch_writer import save_torch


@pytest.fixture(scope="module")
def expected():
    return committed("v1-parts")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return twins.write_parts(tmp_path_factory.mktemp("twin"), twins.SMALL)


@pytest.fixture(scope="module")
def bundle(folder):
    return checks.convert(folder, folder / "fp32")


@pytest.fixture(scope="module")
def packed_bundle(folder):
    return checks.convert(folder, folder / "int8", "int8")


@pytest.fixture(scope="module")
def parts(bundle):
    return checks.build(bundle, Compute.of_path("cpu"))


@pytest.fixture(scope="module")
def subwords():
    return WhisperSubwords(json.loads(json.dumps(describe(twins.tokenizer_json()))))


def test_texts_have_the_references_ids(subwords, expected):
    for index, text in enumerate(cases.TEXTS):
        assert subwords.ids(text) == expected[f"text.{index}"].tolist(), text


def test_only_a_language_tag_is_one_token(subwords):
    assert [len(subwords.ids(subwords.language_tag(code))) for code in ("en", "yue", "tlh")] == [1, 1, 0]
    assert subwords.size == subwords.ids("<|yue|>")[0] + 1
    for text in ("<|endoftext|>", "<|translate|>", END_OF_INSTRUCTION, "[breath]"):
        assert max(subwords.ids(text)) < len(cases.subwords())
    assert subwords.ids("a\ud800b") == subwords.ids("ab")


def test_a_tokenizer_saved_with_a_byte_order_mark_is_the_same():
    assert describe(f"\ufeff{twins.tokenizer_json()}\r\n") == describe(twins.tokenizer_json())


def _tokenizer_with(change):
    description = json.loads(twins.tokenizer_json())
    return json.dumps(description | {"added_tokens": change(description["added_tokens"])})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (twins.tokenizer_json()[:-9], "damaged"),
        ("[]", "damaged"),
        (_tokenizer_with(lambda tokens: tokens[:1]), "not Whisper's"),
        (_tokenizer_with(lambda tokens: [t | {"id": i} for i, t in enumerate(tokens, 50_256)]), "English-only"),
    ],
    ids=["cut short", "a list", "no languages", "English only"],
)
def test_another_tokenizer_is_refused(text, cause):
    with pytest.raises(CheckpointError, match=cause):
        describe(text)


@pytest.mark.parametrize("name", cases.PROMPTS)
def test_the_language_model_matches(name, parts, expected):
    checks.check_language_model(parts.lm, name, expected)


@pytest.mark.parametrize("name", cases.SEGMENTS)
def test_the_flow_matches(name, parts, expected):
    checks.check_flow(parts.flow, name, expected)
    assert expected[f"flow.{name}.settings"].tolist() == [checks.STEPS, s3_flow._GUIDANCE, checks.TOKEN_RATE]


def test_the_estimator_matches(parts, expected):
    checks.check_estimator(parts.flow, expected)


@pytest.mark.parametrize(("length", "frames"), cases.STRETCHES)
def test_30_seconds_are_stretched_as_torch_rounds_them(length, frames, expected):
    assert_module_matches(stretched(mx.array(cases.signal(length)), frames), expected[f"stretch.{length}"], "stretch")


def test_the_gpus_path_matches(bundle, expected):
    with without_compiling():
        parts = checks.build(bundle, Compute.of_path("gpu"))
    checks.check_language_model(parts.lm, "preset", expected)
    checks.check_estimator(parts.flow, expected)


@dataclass(eq=False, kw_only=True)
class ForcedRow(Row):
    name: str
    inputs: list
    logits: list


class ForcedDecoding:
    def __init__(self, lm):
        self.lm, self.batch_sizes = lm, set()

    def new_row(self, name):
        prompt, following = checks.embedded(self.lm, name)
        inputs = [prompt[:, :-1], prompt[:, -1:], *mx.split(following, following.shape[1], axis=1)]
        return ForcedRow(limit=len(inputs) - 1, name=name, inputs=inputs, logits=[])

    def prefill(self, row):
        cache = self.lm.decoder.new_cache()
        yield from prefill(self.lm.decoder, row.inputs.pop(0), cache)
        return cache

    def step(self, batch):
        self.batch_sizes.add(len(batch.rows))
        hidden = self.lm.decoder(mx.concatenate([row.inputs.pop(0) for row in batch.rows]), batch.cache)
        for row, logits in zip(batch.rows, self.lm.head(hidden[:, -1]), strict=True):
            row.logits.append(logits)
        return [Step(row.logits[-1].argmax(keepdims=True)) for row in batch.rows]

    def stop(self, row, step):
        return None


def test_rows_that_join_and_leave_the_token_loop_match(parts, expected):
    decoding, loop = ForcedDecoding(parts.lm), TokenLoop()
    rows = [decoding.new_row(name) for name in ("preset", "clone", "instruct")]
    running = [generate_tokens(decoding, row, loop) for row in rows]
    for generator, turns in zip(running, (3, 2, 2), strict=True):
        for _ in range(turns):
            next(generator)
    for generator in running:
        list(generator)
    assert decoding.batch_sizes == {1, 2, 3}
    for row in rows:
        checks.assert_logits_match(np.array(mx.stack(row.logits)), row.name, expected)


def test_each_distance_is_projected_once(parts, monkeypatch):
    decoder, projected = parts.lm.decoder, []
    layer = decoder.stack.layers[0]
    original = layer.project_distances
    monkeypatch.setattr(layer, "project_distances", lambda x: projected.append(x.shape[1]) or original(x))
    caches = [decoder.new_cache(), decoder.new_cache()]
    for cache, length in zip(caches, (5, 250), strict=True):
        decoder(mx.ones((1, length, twins.SMALL.decoder.width)), cache)
    cache = DecoderCache.merge(caches)
    for _ in range(20):
        decoder(mx.ones((2, 1, twins.SMALL.decoder.width)), cache)
    assert projected == [128, 256, 128]


def test_a_ragged_batch_of_segments_matches(parts, expected):
    names = ("one token", "preset")
    conditions, padding = pad_rows([checks.conditions(parts.flow, name) for name in names])
    noise = []
    for length in padding.lengths:
        with given_noise(cases.NOISE_SEED):
            noise.append(mx.random.normal((1, length, twins.BANDS)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mx.random, "normal", lambda shape, key: noise.pop(0).reshape(shape))
        *_, mels = parts.flow.solve(conditions, checks.STEPS, [None] * len(names), padding)
    for name, mel in zip(names, split_rows(mels, padding), strict=True):
        assert_module_matches(mel[:, cases.SEGMENTS[name].prompt_frames :], expected[f"flow.{name}.mel"], name)


def test_a_ragged_batch_matches_in_the_estimator(parts, expected):
    """A row of odd length is the one whose last downsampled frame reads its padding."""
    batch, padding = pad_rows([mx.array(cases.estimator_input(frames)) for frames in (24, 25, 28)])
    even, odd, _ = split_rows(parts.flow.estimator(batch, mx.array([0.3, 0.4]), padding), padding)
    assert_module_matches(even, expected["estimator.24"], "estimator")
    assert_module_matches(odd, expected["estimator.25"], "estimator")


def test_the_flows_encoder_and_regulator_take_ragged_rows(parts):
    for layer, width in ((parts.flow.encoder, twins.SMALL.flow_embedding), (parts.flow.regulator, twins.BANDS)):
        rows = [mx.random.normal((1, length, width), key=mx.random.key(length)) for length in (7, 12)]
        batch, padding = pad_rows(rows)
        for row, result in zip(rows, split_rows(layer(batch, padding), padding), strict=True):
            assert_module_matches(result, layer(row), "ragged")


def test_the_key_sets_the_noise(parts):
    conditions = checks.conditions(parts.flow, "one token")
    first, again, other = (next(parts.flow.solve(conditions, 1, [mx.random.key(seed)])) for seed in (1, 1, 2))
    assert mx.array_equal(first, again)
    assert mx.abs(first - other).mean() > 0.1


def _distances_off_by_one(start, stop, like, original=conformer._embed_distances):
    return original(start + 1, stop + 1, like)


@pytest.mark.parametrize(
    ("owner", "name", "fault", "victim"),
    [
        (transformer_lm, "_TASK", 0, "prompt"),
        (transformer_lm, "unit_length", lambda x: x, "prompt"),
        (conformer, "causal_mask", lambda queries, keys: mx.ones((queries, keys), mx.bool_), "prompt"),
        (conformer, "_embed_distances", _distances_off_by_one, "prompt"),
        (conformer, "relu", silu, "logits"),
        (interpolating_flow, "_EDGE_TOKENS", 19, "regulator"),
        (interpolating_flow, "_HOP", 250, "regulator"),
        (estimator, "mish", silu, "regulator"),
        (s3_flow, "_GUIDANCE", 0.69, "mel"),
    ],
)
def test_a_planted_fault_is_caught(owner, name, fault, victim, bundle, expected, monkeypatch):
    monkeypatch.setattr(owner, name, fault)
    parts = checks.build(bundle, Compute())
    with pytest.raises(AssertionError, match=victim):
        if victim in ("prompt", "logits"):
            checks.check_language_model(parts.lm, "preset", expected)
        else:
            checks.check_flow(parts.flow, "shortest middle", expected)


def _ignoring_padding(self, x, padding=None, original=GroupNorm.__call__):
    return original(self, x)


def _padded_on_the_right(pairs, left, original=caching._stacked):
    return original(pairs, left=False)


def _downsampling_a_frame_late(self, x, original=StridedConv1d.__call__):
    return original(self, mx.roll(x, -1, axis=1))


@pytest.mark.parametrize(
    ("owner", "name", "fault", "test"),
    [
        (StridedConv1d, "__call__", _downsampling_a_frame_late, test_the_estimator_matches),
        (GroupNorm, "__call__", _ignoring_padding, test_a_ragged_batch_matches_in_the_estimator),
        (estimator, "zero_padded", lambda x, padding: x, test_a_ragged_batch_matches_in_the_estimator),
        (caching, "_stacked", _padded_on_the_right, test_rows_that_join_and_leave_the_token_loop_match),
    ],
)
def test_a_planted_fault_in_the_u_net_or_a_batch_is_caught(owner, name, fault, test, parts, expected, monkeypatch):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(AssertionError, match=r"estimator|logits"):
        test(parts, expected)


def test_a_missing_merge_is_caught(expected):
    description = describe(twins.tokenizer_json())
    description["model"]["merges"].remove(". <")
    with pytest.raises(AssertionError, match="rebel leader"):
        test_texts_have_the_references_ids(WhisperSubwords(description), expected)


def _run(parts):
    """Every layer, briefly."""
    prompt, following = checks.embedded(parts.lm, "preset")
    cache = parts.lm.decoder.new_cache()
    logits = [parts.lm.head(parts.lm.decoder(x, cache)) for x in (prompt, following[:, :1])]
    prompt_tokens, tokens, mel, speaker = map(mx.array, cases.flow_inputs("clone"))
    conditions = parts.flow.conditions(prompt_tokens[:, :2], tokens[:, :4], mel[:, :3], speaker)
    results = [*logits, *parts.flow.solve(conditions, 1, [mx.random.key(0)])]
    mx.eval(results)
    return results


def test_a_gradient_step_lowers_a_loss_and_float16_stays_float16(bundle):
    parts = checks.build(bundle, Compute())
    calls = layer_checks.calls_of(parts, lambda: _run(parts))
    layer_checks.check_gradient_step(parts, calls)
    layer_checks.check_float16(parts, calls)


def test_packed_weights_are_the_bundles_and_give_what_expanded_ones_do(packed_bundle):
    compute = Compute(packed=True)
    packed = checks.build(packed_bundle, compute)
    layer_checks.check_parameters(SimpleNamespace(bundle=packed_bundle, network=packed, compute=compute))
    layer_checks.check_metal_refuses_nothing(lambda: _run(packed))
    for ours, expanded in zip(_run(packed), _run(checks.build(packed_bundle, Compute())), strict=True):
        assert_module_matches(ours, expanded, "packed")


@pytest.mark.parametrize("dtype", [mx.float16, mx.bfloat16], ids=str)
def test_half_precision_stays_close(dtype, bundle, parts):
    narrow = _run(checks.build(bundle, Compute(dtype=dtype)))
    assert [x.dtype for x in narrow] == [dtype, dtype, mx.float16]
    for found, exact in zip(narrow, _run(parts), strict=True):
        assert mx.linalg.norm(found - exact) / mx.linalg.norm(exact) < 16 * mx.finfo(found.dtype).eps


@pytest.mark.parametrize(
    ("file", "name", "shape", "cause"),
    [
        ("llm.pt", "llm.encoders.1.norm2.bias", None, "norm2.bias is missing"),
        ("llm.pt", "llm_decoder.weight", (4099, 128), r"instead of \[4097, 128\]"),
        ("flow.pt", "input_embedding.weight", (6561, 64), r"instead of \[4096, any\]"),
        (
            "flow.pt",
            "encoder.encoders.0.conv_module.norm.bias",
            (128,),
            "does not know: encoder.encoders.0.conv_module",
        ),
    ],
)
def test_other_tensors_are_refused(file, name, shape, cause, folder, tmp_path):
    tensors = {key: tensor.read() for key, tensor in state_dict(read_torch(folder / file)).items() if key != name}
    save_torch(tensors | ({name: np.ones(shape, np.float32)} if shape else {}), tmp_path / file)
    (other,) = {"llm.pt", "flow.pt"} - {file}
    (tmp_path / other).symlink_to(folder / other)
    with pytest.raises(CheckpointError, match=cause):
        checks.convert(tmp_path, tmp_path / "bundle")


@pytest.mark.parametrize(("layout", "released_bytes"), [(twins.llm, 1_242_994_835), (twins.flow, 419_900_943)])
def test_the_full_twin_has_the_released_size(layout, released_bytes):
    """The rest of a file is each tensor's name, its entry in the archive and its alignment."""
    shapes = layout(twins.FULL).shapes.values()
    assert 280 < (released_bytes - 4 * sum(map(math.prod, shapes))) / len(shapes) < 360
