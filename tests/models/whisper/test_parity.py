"""whisper-tiny against what transformers produced."""

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines.dsp.spectrum import whisper_log_mel
from mlx_engines.nn import activations
from tests.models.whisper.cases import CLIPS, THINNED
from tests.models.whisper.checks import greedy_tokens
from tests.support.parity import assert_module_matches, committed

EXPECTED = committed("whisper-tiny")


def mel():
    samples = mlx_engines.read_audio(CLIPS[0]).samples
    return whisper_log_mel(mx.array(np.pad(samples, (0, 480_000 - len(samples))))[None], 80)


def encode(model):
    return model.encoder(mel())


def forced_logits(decoder, encoding, ids):
    cache = decoder.new_cache(encoding)
    return np.stack([np.array(decoder(mx.array([[int(token)]]), cache)[0]) for token in ids])


@pytest.fixture(scope="module")
def encoding(tiny):
    encoding = encode(tiny._model.network)
    mx.eval(encoding)
    return encoding


def test_modules(tiny, encoding):
    logits = forced_logits(tiny._model.network.decoder, encoding, EXPECTED["tokens.0"])
    for name, ours in {"mel": mel()[0], "encoding": encoding[0], "logits": logits}.items():
        assert_module_matches(np.array(ours)[THINNED[name]], EXPECTED[name], name)


@pytest.mark.parametrize("number", range(len(CLIPS)))
def test_greedy_tokens(tiny, number):
    assert greedy_tokens(tiny, CLIPS[number]) == EXPECTED[f"tokens.{number}"].tolist()


def test_an_approximate_gelu_is_caught(tiny, encoding, monkeypatch):
    decoder = tiny._model.network.decoder
    monkeypatch.setattr(decoder.transformer.blocks[0].mlp.activation, "function", activations.gelu_tanh)
    with pytest.raises(AssertionError):
        assert_module_matches(
            forced_logits(decoder, encoding, EXPECTED["tokens.0"])[THINNED["logits"]], EXPECTED["logits"]
        )


def test_a_lost_timestamp_rule_is_caught(tiny, monkeypatch):
    monkeypatch.setattr(tiny._model.engine.rules, "first", lambda logits: logits)
    assert greedy_tokens(tiny, CLIPS[0]) != EXPECTED["tokens.0"].tolist()


def test_packed_and_expanded_decoders_agree(encoding):
    forms = (
        mlx_engines.load_recognizer("whisper-tiny", packed=packed)._model.network.decoder for packed in (True, False)
    )
    assert_module_matches(*(forced_logits(decoder, encoding[:, :8], EXPECTED["tokens.0"][:2]) for decoder in forms))
