"""Each engine's repeated work, with default options: a step of its token loop or flow, and a chunk of its decoder."""

from collections.abc import Callable
from dataclasses import dataclass

import mlx.core as mx

from mlx_engines.contract.job import Job, Request, UtteranceState, Voice
from mlx_engines.g2p.types import Tokens
from mlx_engines.models.cosyvoice.tokens import SpeechRow
from mlx_engines.models.f5_tts import sampling as f5_sampling
from mlx_engines.models.f5_tts.config import Options as F5Options
from mlx_engines.models.gpt_sovits.config import Options as GptOptions
from mlx_engines.models.gpt_sovits.tokens import GptPrompt
from mlx_engines.networks.s3.flow_stream import FlowStream
from mlx_engines.networks.s3.hift_stream import HiftStream
from tests.benchmarks.counts.hollow import zeros

SENTENCE = 5  # seconds, for a flow that solves a sentence at a time
_PROMPT = 10  # seconds of the voice, which that flow solves with it
_TOKENS = 40


@dataclass(frozen=True)
class Subject:
    frame_rate: float  # of the decoder's input
    decode: Callable  # (span of frames, carry) to samples
    decoding: object = None  # the engine's part in the token loop
    new_row: Callable | None = None  # from a seed
    step_rate: float = 0
    solve: Callable | None = None  # gives the flow's states for one sentence
    flow_steps: int = 0


def _job(seed):
    request = Request(
        language="en",
        locale="en",
        seed=seed,
        normalize=True,
        prephonemized=False,
        lexicon=None,
        pause=0,
        first_chunk=1,
        chunk=1,
        options={},
    )
    return Job(Tokens((1,) * _TOKENS, "a" * _TOKENS), request, Voice(speaker=0), UtteranceState(), mx.random.key(seed))


def _frames(span, width, dtype=mx.float32):
    return zeros((1, span.stop - span.start, width), dtype)


def _piper(network, engine, rate):
    generator, dtype = network.vocoder.generator, network.flow.dtype
    return Subject(
        rate / generator.hop,
        lambda span, carry: network.vocoder(network.flow(_frames(span, generator.input_dims, dtype), carry), carry),
    )


def _of_codec(codec, codebooks, frame_rate, decoding, engine):
    return Subject(
        frame_rate,
        lambda span, carry: codec(_frames(span, codebooks, mx.int32), carry),
        decoding,
        lambda seed: engine.new_row(_job(seed)),
        frame_rate,
    )


def _magpie(network, engine, rate):
    return _of_codec(network.codec, network.slots, rate / network.codec.generator.hop, engine, engine)


def _qwen3_tts(network, engine, rate):
    codebooks = network.talker.code_predictor.codebooks
    return _of_codec(network.codec, codebooks, rate / network.codec.vocoder.hop, engine.decoding, engine)


def _fish(network, engine, rate):
    return _of_codec(network.codec, network.fast.codebooks, rate / network.codec.vocoder.hop, engine.decoding, engine)


def _chatterbox(network, engine, rate):
    vocoder, options = network.vocoder, network.config.defaults
    frame_rate = rate // vocoder.hop
    frames, bands = (_PROMPT + SENTENCE) * frame_rate, network.built_in.flow_mel.shape[2]
    dtype = network.flow.speaker_proj.dtype
    mel, conditions = zeros((1, frames, bands), dtype), zeros((1, frames, 3 * bands), dtype)
    spectrum = zeros(vocoder.spectrum(zeros((1, frames * vocoder.hop))).shape, dtype)
    return Subject(
        frame_rate,
        lambda span, carry: vocoder(mel, spectrum, span, carry),
        engine.decoding,
        lambda seed: engine.decoding.new_row(_job(seed), network.built_in, options, 100, mx.random.key(seed)),
        frame_rate / 2,
        lambda: network.flow.solve(conditions, options.steps, [mx.random.key(0)]),
        options.steps,
    )


def _gpt_sovits(network, engine, rate):
    generator, ids = network.decoder.vocoder.generator, zeros((_TOKENS,), mx.int32)
    voice = zeros((1, 1, network.voice.width), network.decoder.dtype)
    prompt = GptPrompt(ids, zeros((_TOKENS, network.gpt.bert_proj.input_dims), network.gpt.bert_proj.dtype), ids)
    return Subject(
        rate / generator.hop,
        lambda span, carry: network.decoder(_frames(span, generator.input_dims, voice.dtype), carry, voice),
        engine.decoding,
        lambda seed: engine.decoding.new_row(prompt, GptOptions(), 100, mx.random.key(seed), UtteranceState()),
        rate / generator.hop / 2,
    )


def _cosyvoice(network, engine, rate):
    config, vocoder = network.config, network.vocoder
    options, bands, sound = config.defaults, config.mel.num_mels, HiftStream(vocoder, mx.random.key(0))

    def decode(span, carry):
        sound.carry = carry
        return sound.push(_frames(span, bands, network.flow.speaker_proj.dtype))

    def new_row(seed):
        inputs, recent = network.lm.embed_prompt([1] * _TOKENS, None, None), zeros((1, config.repeats.window), mx.int32)
        return SpeechRow(limit=100, key=mx.random.key(seed), options=options, least=0, inputs=inputs, recent=recent)

    def solve():
        """The voice's prompt is solved once, so it is left out, and with it the attention to its keys."""
        speaker, tokens = zeros((1, network.flow.speaker_proj.input_dims)), [0] * SENTENCE * config.token_rate
        stream = FlowStream(network.flow, tokens, zeros((1, 0, bands)), speaker, chunk=config.flow_chunk, steps=10)
        return stream.solve(final=True)

    return Subject(rate / vocoder.hop, decode, engine.decoding, new_row, config.token_rate, solve, options.steps)


def _f5_tts(network, engine, rate):
    frame_rate, options = network.config.frame_rate, F5Options()
    mel = zeros((1, round((_PROMPT + SENTENCE) * frame_rate), network.bands))
    return Subject(
        frame_rate,
        lambda span, carry: network.vocoder(_frames(span, network.bands), carry),
        solve=lambda: f5_sampling.solve(network, mel, (1,) * _TOKENS, options, mx.random.key(0)),
        flow_steps=options.steps,
    )


SUBJECTS = {
    "piper": _piper,
    "magpie": _magpie,
    "qwen3-tts": _qwen3_tts,
    "fish": _fish,
    "chatterbox": _chatterbox,
    "gpt-sovits": _gpt_sovits,
    "cosyvoice": _cosyvoice,
    "f5-tts": _f5_tts,
}
