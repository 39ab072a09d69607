"""Text tokens to audio. T3 and the flow finish a segment; the vocoder and the watermark then stream it."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Any

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Samples
from mlx_engines.contract.settings import Reference, Settings
from mlx_engines.errors import InputError
from mlx_engines.g2p.types import Tokens
from mlx_engines.models.chatterbox.cloning import BANDS, RATE, Cloner
from mlx_engines.models.chatterbox.decoding import Decoding
from mlx_engines.models.chatterbox.perth import Perth
from mlx_engines.models.chatterbox.t3 import START, T3
from mlx_engines.networks.s3.flow import S3Flow
from mlx_engines.networks.s3.hift import Hift
from mlx_engines.nn.weights import Weights
from mlx_engines.notices import warn

_TOKEN_RATE = 25
_MAX_TOKENS = 1000
_SILENCE = 4299  # the S3 token
# The first 20 ms can hold the end of the prompt, so they are muted; the next 20 fade in.
_FADE_IN = np.concatenate([np.zeros(RATE // 50), (1 - np.cos(np.linspace(0, np.pi, RATE // 50))) / 2], dtype=np.float32)


class Chatterbox:
    def __init__(self, weights: Weights) -> None:
        self.config = weights.bundle.read_json()
        self.t3 = T3(weights / "t3", self.config["t3"])
        self.flow = S3Flow(weights / "flow")
        self.vocoder = Hift(weights / "vocoder", self.config["vocoder"])
        self.perth = Perth(weights / "watermark")
        self.cloner = Cloner(weights, self.config)
        self.vocabulary_size = self.t3.text.tokens.rows
        voice = weights / "voice"
        self.built_in = {name: voice.array(name)[None] for name in ("speaker", "flow_speaker")}
        self.built_in |= {name: voice.array(name)[None].astype(mx.int32) for name in ("prompt", "flow_prompt")}
        self.built_in["flow_mel"] = voice.array("flow_mel").reshape(1, -1, BANDS)
        self._no_samples = mx.zeros((0,))
        mx.eval(self.built_in, self._no_samples)

    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        return self.cloner(references[0].audio)

    def generate(self, tokens: Tokens, settings: Settings, key: mx.array) -> Iterator[mx.array]:
        options = {**self.config["defaults"], "watermark": True, **settings.options}
        voice = settings.conditioning or self.built_in
        token_key, flow_key, source_key = mx.random.split(key, 3)
        speech = yield from self._speech_tokens(tokens, voice, options, token_key)
        if not speech:
            warn(f"the model gave no speech for {tokens.phonemes!r:.60}; try another seed")
            yield mx.zeros((RATE // _TOKEN_RATE,))
            return
        if self.config["variant"] == "turbo":
            speech += [_SILENCE] * 3
        prompted = mx.concatenate([voice["flow_prompt"], mx.array([speech], mx.int32)], axis=1)
        conditions = self.flow.conditions(prompted, voice["flow_mel"], voice["flow_speaker"])
        for mel in self.flow.solve(conditions, options["steps"], flow_key):
            mx.eval(mel)
            yield self._no_samples
        lookahead = self.vocoder.lookahead
        if options["watermark"]:
            lookahead += math.ceil(self.perth.lookahead * RATE / self.vocoder.hop)
        chunks = self._vocode(mel[:, voice["flow_mel"].shape[1] :], source_key, settings.chunk_sizes(lookahead))
        yield from map(mx.array, self.perth.mark(chunks, RATE) if options["watermark"] else chunks)

    def _speech_tokens(
        self, tokens: Tokens, voice: Mapping[str, mx.array], options: Mapping[str, Any], key: mx.array
    ) -> Generator[mx.array, None, list[int]]:
        if len(tokens.ids) > self.config["max_text_tokens"]:
            raise InputError(f"a segment has {len(tokens.ids):,} tokens, more than the model takes; add punctuation")
        # Four seconds, and a third of a second for each byte: several times the slowest reading.
        limit = options.get("max_tokens", min(_MAX_TOKENS, 4 * _TOKEN_RATE + 8 * len(tokens.phonemes.encode())))
        heard = self.t3.voice(voice["speaker"], voice["prompt"], options.get("exaggeration", 0))
        decoding = Decoding(self.t3, heard, tokens.ids, options, self.config["variant"], key)
        speech = []
        for token in decoding.tokens(limit):
            if token < START:
                speech.append(token)
            yield self._no_samples
        if decoding.outcome != "stop":
            cause = "it reached its limit" if decoding.outcome == "limit" else "the model repeated a sound"
            seconds = len(speech) / _TOKEN_RATE
            warn(f"the speech for {tokens.phonemes!r:.60} was cut off at {seconds:.1f} s: {cause}; try another seed")
        return speech

    def _vocode(self, mel: mx.array, key: mx.array, sizes: Iterator[int]) -> Iterator[Samples]:
        fade = _FADE_IN
        for audio in self.vocoder.stream(mel, key, sizes):
            samples = np.array(audio[0])
            samples[: len(fade)] *= fade[: len(samples)]
            fade = fade[len(samples) :]
            yield samples
