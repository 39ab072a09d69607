"""The shared decoder against transformers."""

import json
from pathlib import Path
from unittest import mock

import mlx.core as mx
import msgspec
import numpy as np
import pytest

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.writer import writing_bundle
from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.formats.safetensors_file import read_safetensors
from mlx_engines.converters.networks.decoder import convert_gpt2, convert_llama
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.g2p.bpe import Bpe
from mlx_engines.nn import decoder as module
from mlx_engines.nn import transformer
from mlx_engines.nn.attention import Probe
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.decoder import LanguageModelConfig, language_model
from mlx_engines.nn.linear import Embedding
from mlx_engines.nn.weights import loading
from tests.models.chatterbox.environment import CHATTERBOX
from tests.support.compute import PATHS
from tests.support.graphs import refused_by_metal, trace
from tests.support.parity import assert_module_matches, check_committed, committed
from tests.support.values import normal
from tests.unit.nn import twin_decoder as twins

TEXT = (
    "The harbour master counted the boats at dawn, as he had done every day for thirty years. Two were missing. "
    "He walked to the end of the pier, raised his glass, and searched the grey water until he saw a small red sail. "
    "Water boils at one hundred degrees Celsius at sea level, and at lower temperatures on high mountains, because "
    "the pressure of the air is lower there. To make tea, warm the pot, add the leaves, and wait for four minutes."
)


def build(folder, target, quantize="fp32", packed=False, path="cpu"):
    """The decoder of a transformers checkpoint, and its token embeddings."""
    theirs = json.loads((folder / "config.json").read_text())
    source = Checkpoint("the model", read_safetensors(folder / "model.safetensors"))
    with writing_bundle(target) as writer:
        out = Conversion(writer, quantize)
        if theirs["model_type"] == "gpt2":
            config = convert_gpt2(source, out, "transformer", "decoder", head_width=32, eps=1e-5)
            table = "transformer.wte.weight"
        else:
            rope = {name: theirs.get(name) for name in ("rope_theta", "rope_scaling")}
            sizes = {"head_width": theirs.get("head_dim", 64), "eps": theirs["rms_norm_eps"]}
            config = convert_llama(source, out, "model.layers", "model.norm", "decoder", **sizes, **rope)
            table = "model.embed_tokens.weight"
        out.add("tokens.weight", source.take(table, None, None), Tier.SENSITIVE)
        source.check_all_used()
        names = dict.fromkeys(("engine", "variant", "source", "revision", "license", "default_voice"), "test")
        writer.finish(**names, quantize=quantize, sample_rate=1, voices=("test",), languages=("en",))
    with loading(Bundle.open(target), packed=packed) as weights:
        decoder = language_model(weights / "decoder", msgspec.convert(config, LanguageModelConfig))
        Compute.of_path(path).apply(decoder)
        return decoder, Embedding(weights / "tokens")


def check(kind, folder):
    decoder, _ = build(twins.write(folder, kind), folder / "bundle")
    x, expected = mx.array(normal("inputs", (2, 20, 64))), committed(f"decoder-{kind}")
    assert_module_matches(decoder(x), expected["hidden"], "whole")
    cache, steps, looks = decoder.new_cache(), [], []
    for start, end in ((0, 7), (7, 8), (8, 19), (19, 20)):
        probe = Probe()
        steps.append(decoder(x[:, start:end], cache, probes={1: probe}))
        if kind != "gpt2":
            looks.append(mx.pad(probe.weights(head=3)[:, 0], [(0, 0), (0, 0), (0, 20 - end)]))
    assert_module_matches(mx.concatenate(steps, axis=1), expected["hidden"], "cached")
    if looks:
        assert_module_matches(mx.concatenate(looks, axis=1), expected["attention"], "attention")


@pytest.mark.parametrize("kind", twins.VARIANTS)
def test_it_matches_transformers(kind, tmp_path):
    check(kind, tmp_path)


@pytest.mark.parametrize("kind", twins.VARIANTS)
def test_a_planted_fault_is_caught(kind, tmp_path, monkeypatch):
    owner, name = (module, "gelu_tanh") if kind == "gpt2" else (transformer, "swiglu")
    monkeypatch.setattr(owner, name, lambda x, up=1: x * mx.sigmoid(1.702 * x) * up)
    with pytest.raises(AssertionError, match="whole"):
        check(kind, tmp_path)


@pytest.mark.parametrize("kind", twins.VARIANTS)
def test_packed_equals_expanded_and_the_global_random_state_is_untouched(kind, tmp_path):
    folder, x = twins.write(tmp_path, kind), mx.array(normal("inputs", (2, 5, 64)))
    mx.random.seed(1)
    untouched = mx.random.uniform().item()
    mx.random.seed(1)
    packed, expanded = (build(folder, tmp_path / "bundle", "int4", form)[0](x) for form in (True, False))
    assert mx.random.uniform().item() == untouched
    assert_module_matches(packed, expanded)


@pytest.mark.parametrize("packed", [False, True])
def test_a_step_of_thirty_layers_is_a_small_graph(packed, tmp_path):
    folder = twins.write(tmp_path, num_hidden_layers=30, attention_bias=False)
    decoder, _ = build(folder, tmp_path / "bundle", "int8", packed)
    cache = decoder.new_cache()
    mx.eval(decoder(mx.ones((2, 3, 64)), cache), cache.contents())
    # A CPU spells the fused operations out. Each stands here as one node with the same inputs.
    with mock.patch.multiple(
        mx.fast,
        rms_norm=lambda x, *_: -x,
        rope=lambda x, *_, **__: -x,
        scaled_dot_product_attention=lambda q, k, v, **_: mx.depends(q, [k, v]),
    ):
        primitives = trace(lambda x: decoder(x, cache), mx.ones((2, 1, 64)))
    names = [primitive["name"] for primitive in primitives]
    print(f"{len(names)} nodes")
    assert names.count("QuantizedMatmul" if packed else "Matmul") == 120
    assert names.count("SliceUpdate") == 60
    assert "Compiled" not in names
    assert len(names) <= 1100
    assert refused_by_metal(primitives) == []


@pytest.mark.reference
@pytest.mark.parametrize("kind", twins.VARIANTS)
def test_the_committed_outputs_are_transformers(kind, tmp_path, regenerate):
    CHATTERBOX.run("tests.unit.nn.reference_decoder", twins.write(tmp_path, kind), tmp_path / "out.npz")
    check_committed(f"decoder-{kind}", dict(np.load(tmp_path / "out.npz")), regenerate)


@pytest.mark.reference
def test_trained_weights_match_and_survive_quantisation(tmp_path):
    from huggingface_hub import hf_hub_download

    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        folder = Path(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", name)).parent
    CHATTERBOX.run("tests.unit.nn.reference_decoder", folder, tmp_path / "out.npz", TEXT)
    expected = np.load(tmp_path / "out.npz")
    ids = Bpe(json.loads((folder / "tokenizer.json").read_bytes())).encode(TEXT)
    assert ids == expected["ids"].tolist()

    def log_softmax(logits):
        return logits - mx.logsumexp(logits, axis=-1, keepdims=True)

    theirs, divergence = log_softmax(mx.array(expected["logits"])), {}
    for quantize in ("fp32", "int8", "int4"):
        decoder, tokens = build(folder, tmp_path / "bundle", quantize)
        logits = decoder(tokens(mx.array([ids])))[0] @ tokens.weight.T
        ours = log_softmax(logits)
        agreement = (ours.argmax(-1) == theirs.argmax(-1)).mean().item()
        divergence[quantize] = (theirs.exp() * (theirs - ours)).sum(-1).mean().item()
        loss = -ours[mx.arange(len(ids) - 1), mx.array(ids[1:])].mean().item()
        print(f"{quantize}: {len(ids)} tokens, loss {loss:.3f}, KL {divergence[quantize]:.4f}, argmax {agreement:.1%}")
        if quantize == "fp32":
            assert_module_matches(logits, expected["logits"], "SmolLM2 logits")
            assert agreement == 1
    assert divergence["int8"] < 0.01
    assert divergence["int4"] < 0.5


@pytest.mark.parametrize("kind", twins.VARIANTS)
def test_the_gpus_forms_match_transformers(kind, tmp_path):
    decoder, _ = build(twins.write(tmp_path, kind), tmp_path / "bundle", path="gpu")
    attention = decoder.blocks[0].attention
    assert (attention.kv_heads_joined == 2, attention.scales_in_rotation) == (kind == "gpt2", kind == "qwen3")
    x, cache = mx.array(normal("inputs", (2, 20, 64))), decoder.new_cache()
    steps = [decoder(x[:, start:end], cache) for start, end in ((0, 7), (7, 8), (8, 19), (19, 20))]
    assert_module_matches(mx.concatenate(steps, axis=1), committed(f"decoder-{kind}")["hidden"])


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("kind", twins.VARIANTS)
def test_rows_at_their_own_offsets_match_transformers_as_others_leave(kind, path, tmp_path):
    decoder, _ = build(twins.write(tmp_path, kind), tmp_path / "bundle", path=path)
    x, expected = mx.array(normal("inputs", (2, 20, 64))), committed(f"decoder-{kind}")["hidden"]
    rows = [(0, 9), (1, 2), (1, 5)]  # which input, and how much of it is the prompt
    caches = [decoder.new_cache() for _ in rows]
    for (source, start), cache in zip(rows, caches, strict=True):
        decoder(x[source : source + 1, :start], cache)
    cache = DecoderCache.merge(caches)
    for step in range(9):
        if step in (3, 6):  # the longest leaves, and with it padding that the others no longer need
            staying = [1, 2] if step == 3 else [0]
            cache.keep(staying)
            rows = [rows[index] for index in staying]
        hidden = decoder(mx.stack([x[source, start + step][None] for source, start in rows]), cache)
        assert_module_matches(hidden[:, 0], [expected[source, start + step] for source, start in rows], f"step {step}")


@pytest.mark.parametrize("in_place", [False, True])
def test_a_tuned_layer_uses_the_weight_that_it_is_given(in_place, tmp_path):
    linear = build(twins.write(tmp_path), tmp_path / "bundle")[0].blocks[0].mlp.gate_up_proj
    x, weight = normal("inputs", (1, 3, 64)), np.array(linear.weight)
    linear(mx.array(x))
    if in_place:
        linear.weight *= 2
    else:
        linear.weight = mx.array(2 * weight)
    assert_module_matches(linear(mx.array(x)), x @ (2 * weight).T)
