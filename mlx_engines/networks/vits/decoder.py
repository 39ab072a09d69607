"""The VITS decoder, from the prior's sample to audio: a coupling flow run backwards, then HiFi-GAN. It streams."""

import mlx.core as mx
from mlx import nn

from mlx_engines.networks.hifigan import HifiGan, HifiGanConfig, leaky
from mlx_engines.nn.activations import Activation, Residual, gated_tanh, tanh
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.linear import Linear, optional_linear
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights


def sample_prior(prior: mx.array, noise_scale: float, key: mx.array) -> mx.array:
    """`prior` is the mean and the log deviation side by side."""
    mean, log_deviation = mx.split(prior, 2, axis=-1)
    # Drawn for the whole segment, so that chunking cannot change it.
    noise = mx.random.normal(mean.shape, key=key).astype(mean.dtype) * float(noise_scale)
    return mean + noise * mx.exp(log_deviation)


class WaveNet(nn.Module):
    """Gated convolutions whose skip connections are summed, after a projection and perhaps before one."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.pre = Linear(weights / "pre")
        self.in_layers = [Conv1d(layer) for layer in weights / "gates"]
        self.activation = Activation(gated_tanh)
        self.res_skip_layers = [Linear(layer) for layer in weights / "mixes"]
        self.speaker_proj = optional_linear(weights, "speaker")
        self.post = optional_linear(weights, "post")
        self.residual = Residual()
        self.history = sum(conv.history for conv in self.in_layers)
        self.lookahead = sum(conv.lookahead for conv in self.in_layers)

    def __call__(self, x: mx.array, carry: Carry, speaker: mx.array | None) -> mx.array:
        hidden = self.pre(x)
        width = hidden.shape[2]
        conditions = None if self.speaker_proj is None or speaker is None else self.speaker_proj(speaker)
        # The residual path and the sum of skips, side by side, as each layer produces them.
        paths = mx.concatenate([hidden, mx.zeros_like(hidden)], axis=-1)
        for index, (conv, res_skip) in enumerate(zip(self.in_layers, self.res_skip_layers, strict=True)):
            y = conv(paths[..., :width], carry, biased=conditions is None)
            if conditions is not None:
                y = self.residual.add(conditions[..., 2 * width * index : 2 * width * (index + 1)], y, conv.bias)
            y = res_skip(self.activation(y[..., :width], y[..., width:]), biased=False)
            paths, y = carry.align(conv.name, carry.trim(paths[..., -y.shape[2] :], conv.history, conv.lookahead), y)
            paths = self.residual.add(paths, y, res_skip.bias)
        return paths if self.post is None else self.post(paths)


class Coupling(nn.Module):
    """Shifts one half of the channels by a WaveNet of the other half."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.name = weights.name
        self.wavenet = WaveNet(weights)

    def __call__(self, x: mx.array, carry: Carry, speaker: mx.array | None) -> mx.array:
        half, reach = x.shape[2] // 2, (self.wavenet.history, self.wavenet.lookahead)

        def couple(x: mx.array, carry: Carry) -> mx.array:
            x, shift = carry.align(self.name, carry.trim(x, *reach), self.wavenet(x[..., :half], carry, speaker))
            return mx.concatenate([x[..., :half], x[..., half:] - shift], axis=-1)

        return carry.overlap(self.name, couple, x, *reach)


class Flow(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.couplings = [Coupling(coupling) for coupling in weights]
        self.lookahead = sum(coupling.wavenet.lookahead for coupling in self.couplings)

    @property
    def dtype(self) -> mx.Dtype:
        return self.couplings[0].wavenet.pre.dtype

    def __call__(self, x: mx.array, carry: Carry, speaker: mx.array | None = None) -> mx.array:
        for coupling in reversed(self.couplings):
            x = coupling(x[..., ::-1], carry, speaker)
        return x


class Vocoder(nn.Module):
    def __init__(self, weights: Weights, config: HifiGanConfig) -> None:
        super().__init__()
        self.generator = HifiGan(weights, config, leaky(0.1), leaky(0.01))
        self.speaker_proj = optional_linear(weights, "speaker")

    def __call__(self, latents: mx.array, carry: Carry, speaker: mx.array | None = None) -> mx.array:
        condition = None if self.speaker_proj is None or speaker is None else self.speaker_proj(speaker)
        return tanh(self.generator(latents, carry, condition))
