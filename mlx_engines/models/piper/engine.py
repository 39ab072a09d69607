"""Token ids to audio. The encoder and the durations see a whole segment; the flow and the vocoder stream."""

from collections.abc import Iterator, Sequence

import mlx.core as mx
import numpy as np

from mlx_engines.contract.settings import Settings
from mlx_engines.errors import InputError
from mlx_engines.g2p.types import Tokens
from mlx_engines.models.piper.durations import DurationPredictor
from mlx_engines.networks.vits.decoder import Flow, Vocoder
from mlx_engines.networks.vits.encoder import EncoderLayer
from mlx_engines.nn.layers import Embedding, Linear
from mlx_engines.nn.streaming import Carry, chunk_spans
from mlx_engines.nn.weights import Weights
from mlx_engines.runtime import stages

_MAX_FRAMES = 100_000  # 19 minutes at 22,050 Hz; only broken durations reach it


class TextEncoder:
    def __init__(self, weights: Weights) -> None:
        self.embedding = Embedding(weights / "embedding")
        self.layers = [EncoderLayer(layer) for layer in weights / "layers"]
        self.prior = Linear(weights / "prior")

    def __call__(self, ids: mx.array) -> tuple[mx.array, mx.array]:
        """The hidden states, and the prior's mean and log deviation side by side."""
        x = self.embedding(ids)
        x = x * x.shape[2] ** 0.5
        for layer in self.layers:
            x = layer(x)
        return x, self.prior(x)


class Piper:
    def __init__(self, weights: Weights) -> None:
        self.config = weights.bundle.read_json()
        self.encoder = TextEncoder(weights / "encoder")
        self.speakers = Embedding(weights / "speakers") if "speakers" in weights else None
        self.durations = DurationPredictor(weights / "durations")
        self.flow = Flow(weights / "flow")
        self.vocoder = Vocoder(weights / "vocoder", self.config["vocoder"])
        self.vocabulary_size = self.encoder.embedding.rows

    def generate(self, tokens: Tokens, settings: Settings, key: mx.array) -> Iterator[mx.array]:
        speaker = self.speakers(mx.array([[settings.speaker]])) if self.speakers else None
        prior = self._sample_prior(tokens.ids, speaker, settings, key)
        stages.ended("encoder", prior)
        carry = Carry()
        sizes = settings.chunk_sizes(lookahead=self.flow.lookahead + self.vocoder.generator.lookahead)
        for span, carry.final in chunk_spans(prior.shape[1], sizes):
            latents = self.flow(prior[:, span], carry, speaker)
            stages.ended("flow", latents)
            audio = self.vocoder(latents, carry, speaker)
            mx.eval(audio, carry.held)
            stages.ended("vocoder")
            yield audio[0]

    def _sample_prior(
        self, ids: Sequence[int], speaker: mx.array | None, settings: Settings, key: mx.array
    ) -> mx.array:
        options = {**self.config["defaults"], "speed": 1.0, **settings.options}
        duration_key, prior_key = mx.random.split(key)
        hidden, prior = self.encoder(mx.array([list(ids)], mx.int32))
        noise = mx.random.normal((1, len(ids), 2), key=duration_key) * options["noise_w"]
        lengths = mx.exp(self.durations(hidden, noise, speaker)[0]) * (options["length_scale"] / options["speed"])
        frames = np.ceil(np.array(lengths))
        if not 0 < frames.sum() <= _MAX_FRAMES:
            raise InputError("the voice predicted impossible durations; lower noise_w, or convert the voice again")
        token_of_frame = np.repeat(np.arange(len(ids), dtype=np.int32), frames.astype(np.int32))
        mean, log_deviation = mx.split(prior[:, mx.array(token_of_frame)], 2, axis=-1)
        # Drawn for the whole segment, so that chunking cannot change it.
        noise = mx.random.normal(mean.shape, key=prior_key) * float(options["noise_scale"])
        return mean + noise * mx.exp(log_deviation)
