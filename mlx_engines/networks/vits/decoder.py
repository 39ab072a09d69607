"""The VITS decoder, from the prior's sample to audio: a coupling flow run backwards, then HiFi-GAN. It streams."""

from collections.abc import Mapping
from typing import Any

import mlx.core as mx

from mlx_engines.networks.hifigan import HifiGan, leaky
from mlx_engines.nn.activations import in_form, tanh
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.layers import Linear
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights


class WaveNet:
    """Gated convolutions whose skips are summed, between two projections."""

    def __init__(self, weights: Weights) -> None:
        self.name = weights.name
        self.pre, self.post = Linear(weights / "pre"), Linear(weights / "post")
        self.gates = [Conv1d(layer) for layer in weights / "gates"]
        self.mixes = [Linear(layer) for layer in weights / "mixes"]
        self.speaker = Linear(weights / "speaker") if "speaker" in weights else None
        self.form = weights.form

    def __call__(self, x: mx.array, carry: Carry, speaker: mx.array | None) -> mx.array:
        hidden = self.pre(x)
        width = hidden.shape[2]
        conditions = self.speaker(speaker) if self.speaker and speaker is not None else None
        # The residual path and the sum of skips, side by side, as each mix produces them.
        paths = mx.concatenate([hidden, mx.zeros_like(hidden)], axis=-1)
        for index, (gate, mix) in enumerate(zip(self.gates, self.mixes, strict=True)):
            y = gate(paths[..., :width], carry)
            if conditions is not None:
                y = y + conditions[..., 2 * width * index : 2 * width * (index + 1)]
            y = mix(in_form(tanh, self.form)(y[..., :width]) * in_form(mx.sigmoid, self.form)(y[..., width:]))
            paths = mx.add(*carry.align(gate.name, paths[..., -y.shape[2] :], y))
        return self.post(paths)


class Coupling(WaveNet):
    """Shifts one half of the channels by a WaveNet of the other half."""

    def __call__(self, x: mx.array, carry: Carry, speaker: mx.array | None) -> mx.array:
        half = x.shape[2] // 2
        x, shift = carry.align(self.name, x, super().__call__(x[..., :half], carry, speaker))
        return mx.concatenate([x[..., :half], x[..., half:] - shift], axis=-1)


class Flow:
    def __init__(self, weights: Weights) -> None:
        self.couplings = [Coupling(coupling) for coupling in weights]
        self.lookahead = sum(gate.lookahead for coupling in self.couplings for gate in coupling.gates)

    def __call__(self, x: mx.array, carry: Carry, speaker: mx.array | None = None) -> mx.array:
        for coupling in reversed(self.couplings):
            x = coupling(x[..., ::-1], carry, speaker)
        return x


class Vocoder:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.generator = HifiGan(weights, config, leaky(0.1), leaky(0.01))
        self.speaker = Linear(weights / "speaker") if "speaker" in weights else None

    def __call__(self, latents: mx.array, carry: Carry, speaker: mx.array | None = None) -> mx.array:
        condition = self.speaker(speaker) if self.speaker and speaker is not None else None
        return tanh(self.generator(latents, carry, condition))
