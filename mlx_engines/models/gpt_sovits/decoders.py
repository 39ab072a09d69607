"""From SoVITS's hidden states to audio: VITS in the v2 family, a flow over mel frames in v4 and v5."""

from collections.abc import Generator, Iterator, Mapping
from typing import Any

import mlx.core as mx
import numpy as np

from mlx_engines.contract.settings import Settings
from mlx_engines.generation.flow import euler
from mlx_engines.networks.convnext_v2 import ConvNeXtV2Block
from mlx_engines.networks.dit import DiT, TimeEmbedding
from mlx_engines.networks.vits.decoder import Flow, Vocoder, WaveNet
from mlx_engines.nn.activations import leaky_relu
from mlx_engines.nn.layers import Linear
from mlx_engines.nn.streaming import Carry, chunk_spans
from mlx_engines.nn.weights import Weights
from mlx_engines.runtime import stages

_NOISE_SCALE = 0.5
_MEL_CENTRE, _MEL_RADIUS = -5, 7  # the flow sees log mels from -12 to 2 as -1 to 1


class VitsDecoder:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.prior = Linear(weights / "encoder.prior")
        self.flow = Flow(weights / "flow")
        self.vocoder = Vocoder(weights / "vocoder", config["vocoder"])

    def __call__(self, hidden: mx.array, voice: mx.array, settings: Settings, key: mx.array) -> Iterator[mx.array]:
        mean, log_deviation = mx.split(self.prior(hidden), 2, axis=-1)
        # Drawn for the whole segment, so that chunking cannot change it.
        noise = mx.random.normal(mean.shape, key=key) * float(settings.options.get("noise_scale", _NOISE_SCALE))
        sample, carry = mean + noise * mx.exp(log_deviation), Carry()
        sizes = settings.chunk_sizes(lookahead=self.flow.lookahead + self.vocoder.generator.lookahead)
        for span, carry.final in chunk_spans(sample.shape[1], sizes):
            audio = self.vocoder(self.flow(sample[:, span], carry, voice), carry, voice)
            mx.eval(audio, carry.held)
            stages.ended("vocoder")
            yield audio[0]


class MelDecoder:
    """Each window of mel frames is sampled after a prompt of known ones, and goes to the vocoder at once."""

    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.config = config["flow"]
        self.bridge, self.wavenet = Linear(weights / "bridge"), WaveNet(weights / "bridge.wavenet")
        self.feature_blocks = [ConvNeXtV2Block(block) for block in weights / "dit.features"]
        self.dit = DiT(weights / "dit")
        self.step_size = TimeEmbedding(weights / "dit.step_size") if "dit.step_size" in weights else None
        self.vocoder = Vocoder(weights / "vocoder", config["vocoder"])

    def features(self, hidden: mx.array, voice: mx.array, tokens: int, speed: float = 1) -> mx.array:
        """One for each mel frame. Upstream's rounding of another speed can leave the last one at zero."""
        x = mx.repeat(leaky_relu(self.bridge(hidden), 0.01), 2, axis=1)
        y = self.wavenet(x[:, : int(4 * tokens / speed) + 1], Carry(final=True), voice)
        return mx.pad(y, [(0, 0), (0, x.shape[1] - y.shape[1]), (0, 0)])

    def prompt(self, features: mx.array, log_mel: mx.array) -> mx.array:
        """The end of a reference: its mel frames and their features, side by side."""
        frames = min(features.shape[1], log_mel.shape[1])
        both = [(log_mel[:, :frames] - _MEL_CENTRE) / _MEL_RADIUS, features[:, :frames]]
        return mx.concatenate(both, axis=-1)[:, -self.config["prompt"] :]

    def __call__(self, features: mx.array, prompt: mx.array, settings: Settings, key: mx.array) -> Iterator[mx.array]:
        options = {**self.config, **settings.options}
        known, carry = prompt.shape[1], Carry()
        modulations = self.modulations(options["steps"])
        sizes = settings.chunk_sizes(lookahead=self.vocoder.generator.lookahead)
        window = min(self.config["window"] - known, self.config["fresh"])
        for start in range(0, features.shape[1], window):
            key, now = mx.random.split(key)
            fresh = features[:, start : start + window]
            mel = yield from self.sample(fresh, prompt, modulations, options["guidance"], now)
            for span, last in chunk_spans(mel.shape[1], sizes):
                carry.final = last and start + window >= features.shape[1]
                audio = self.vocoder(mel[:, span] * _MEL_RADIUS + _MEL_CENTRE, carry)
                mx.eval(audio, carry.held)
                stages.ended("vocoder")
                yield audio[0]
            tail = mx.concatenate([mel, fresh], axis=-1)[:, -min(self.config["carried"], known) :]
            prompt = mx.concatenate([prompt[:, : known - tail.shape[1]], tail], axis=1)

    def modulations(self, steps: int) -> list[mx.array]:
        times = self.dit.time(np.arange(steps) / steps)
        return self.dit.modulations(times + self.step_size(np.array([1 / steps])) if self.step_size else times)

    def context(self, features: mx.array, prompt: mx.array, guided: bool) -> mx.array:
        """The branch that guidance steers away from has the features, but not the prompt's sound."""
        bands = prompt.shape[2] - features.shape[2]
        mel = mx.pad(prompt[..., :bands], [(0, 0), (0, features.shape[1]), (0, 0)])
        x = mx.concatenate([prompt[..., bands:], features], axis=1)
        x = x + _positions(*x.shape[1:])
        for block in self.feature_blocks:
            x = block(x)
        branches = [mel, mx.zeros_like(mel)] if guided else [mel]
        return self.dit.context(mx.concatenate([mx.concatenate([branch, x], axis=-1) for branch in branches]))

    def sample(
        self, features: mx.array, prompt: mx.array, modulations: list[mx.array], guidance: float, key: mx.array
    ) -> Generator[mx.array, None, mx.array]:
        """Returns one window's new frames, and yields an empty chunk of audio after each step."""
        known, context = prompt.shape[1], self.context(features, prompt, guidance > 0)

        def velocity(x: mx.array, step: int) -> mx.array:
            return self.dit(mx.pad(x, [(0, 0), (known, 0), (0, 0)]), context, modulations, step)[:, known:]

        shape = (1, context.shape[1], prompt.shape[2] - features.shape[2])
        noise = mx.random.normal(shape, key=key)[:, known:] * self.config["noise"]
        for mel in euler(velocity, noise, np.linspace(0, 1, len(modulations[0]) + 1), guidance):
            mx.eval(mel)
            stages.ended("flow")
            yield mx.array([])
        return mel


def _positions(frames: int, width: int) -> mx.array:
    # Rounded at each stage as torch rounds, since an error in a rate is multiplied by the position.
    exponents = np.arange(0, width, 2, dtype=np.float32) / width
    angles = np.arange(frames, dtype=np.float32)[:, None] * (1 / (1e4 ** exponents.astype(float)).astype(np.float32))
    return mx.array(np.hstack([np.cos(angles), np.sin(angles)]))
