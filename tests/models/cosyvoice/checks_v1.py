"""Converting a twin's version 1 parts, and comparing them with the reference's outputs."""

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.writer import writing_bundle
from mlx_engines.converters.conversion import Conversion
from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.converters.models.cosyvoice.first_version import convert_flow, convert_language_model
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.generation.prompts import prefill
from mlx_engines.models.cosyvoice.interpolating_flow import InterpolatingFlow
from mlx_engines.models.cosyvoice.transformer_lm import TransformerLM
from mlx_engines.nn.weights import loading
from tests.models.cosyvoice import cases_v1 as cases
from tests.support.parity import assert_module_matches, given_noise

STEPS, TOKEN_RATE = 10, 50


class Parts(nn.Module):
    def __init__(self, weights):
        super().__init__()
        self.lm = TransformerLM(weights / "lm")
        self.flow = InterpolatingFlow(weights.for_samples() / "flow", TOKEN_RATE)


def convert(folder, target, quantize="fp32"):
    llm, flow = (Checkpoint(name, state_dict(read_torch(folder / name))) for name in ("llm.pt", "flow.pt"))
    with writing_bundle(target) as writer:
        out = Conversion(writer, quantize)
        convert_flow(flow, out, "flow", convert_language_model(llm, out))
        llm.check_all_used()
        flow.check_all_used()
        names = dict.fromkeys(("engine", "variant", "source", "revision", "license", "default_voice"), "test")
        writer.finish(**names, quantize=quantize, sample_rate=1, voices=("test",), languages=("en",))
    return Bundle.open(target)


def build(bundle, compute):
    with loading(bundle, packed=compute.packed, dtype=compute.dtype) as weights:
        parts = Parts(weights)
    compute.apply(parts)
    return parts


def embedded(lm, name):
    """A case's prompt, and the tokens that follow it."""
    text, speaker, speech, forced = cases.prompt_inputs(name)
    prompt = lm.embed_prompt(text[0].tolist(), None if speaker is None else mx.array(speaker), mx.array(speech))
    return prompt, lm.speech_embedding(mx.array(forced))


def forced_logits(lm, name):
    prompt, following = embedded(lm, name)
    cache = lm.decoder.new_cache()
    list(prefill(lm.decoder, prompt[:, :-3], cache))
    calls = [prompt[:, -3:], *mx.split(following, following.shape[1], axis=1)]
    return np.array(mx.concatenate([lm.head(lm.decoder(x, cache)[:, -1]) for x in calls]).astype(mx.float32))


def assert_logits_match(logits, name, expected):
    assert_module_matches(logits[:, ::16], expected[f"lm.{name}.logits"], f"{name} logits")
    np.testing.assert_array_equal(logits.argmax(axis=1), expected[f"lm.{name}.argmax"])


def check_language_model(lm, name, expected):
    assert lm.head.output_dims - 1 == lm.speech_embedding.rows == expected["stop"]
    assert_module_matches(embedded(lm, name)[0][:, :24], expected[f"lm.{name}.prompt"], f"{name} prompt")
    assert_logits_match(forced_logits(lm, name), name, expected)


def conditions(flow, name):
    return flow.conditions(*map(mx.array, cases.flow_inputs(name)))


def mel(flow, name):
    with given_noise(cases.NOISE_SEED):
        for state in flow.solve(conditions(flow, name), STEPS, [mx.random.key(0)]):
            mx.eval(state)
    return np.array(state[:, cases.SEGMENTS[name].prompt_frames :].astype(mx.float32))


def check_flow(flow, name, expected):
    tokens = mx.array(np.concatenate(cases.flow_inputs(name)[:2], axis=1))
    encoded = flow.encoder_proj(flow.encoder(flow.embedding(tokens)))
    assert_module_matches(encoded[..., ::4], expected[f"flow.{name}.encoded"], f"{name} encoder")
    assert_module_matches(conditions(flow, name)[..., :80:4], expected[f"flow.{name}.regulated"], f"{name} regulator")
    assert_module_matches(mel(flow, name), expected[f"flow.{name}.mel"], f"{name} mel")


def check_estimator(flow, expected):
    for frames in (24, 25):
        velocity = flow.estimator(mx.array(cases.estimator_input(frames)), mx.array([0.3, 0.4]))
        assert_module_matches(velocity, expected[f"estimator.{frames}"], f"estimator, {frames} frames")
