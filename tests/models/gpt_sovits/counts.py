"""The work that `tests.benchmarks.counts` counts."""

import mlx.core as mx

from mlx_engines.contract.job import UtteranceState
from mlx_engines.models.gpt_sovits.config import Options as GptOptions
from mlx_engines.models.gpt_sovits.tokens import GptPrompt
from tests.benchmarks.counts.hollow import zeros
from tests.benchmarks.counts.subjects import TOKENS, Subject, frames_of

VARIANT = "v2ProPlus"
UNNEEDED = ["mlx_engines.models.gpt_sovits.generate.new_tokenizer"]


def subject(network, engine, rate):
    generator, ids = network.decoder.vocoder.generator, zeros((TOKENS,), mx.int32)
    voice = zeros((1, 1, network.voice.width), network.decoder.dtype)
    prompt = GptPrompt(ids, zeros((TOKENS, network.gpt.bert_proj.input_dims), network.gpt.bert_proj.dtype), ids)
    return Subject(
        rate / generator.hop,
        lambda span, carry: network.decoder(frames_of(span, generator.input_dims, voice.dtype), carry, voice),
        engine.decoding,
        lambda seed: engine.decoding.new_row(prompt, GptOptions(), 100, mx.random.key(seed), UtteranceState()),
        rate / generator.hop / 2,
    )
