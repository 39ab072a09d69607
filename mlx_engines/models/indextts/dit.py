"""The flow's estimator: a transformer with U-ViT's skip connections, and then a WaveNet.

What does not depend on the state is computed once for all steps.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.networks.dit import TimestepEmbedding
from mlx_engines.networks.vits.decoder import WaveNet
from mlx_engines.nn.activations import silu
from mlx_engines.nn.attention import Attention
from mlx_engines.nn.linear import Linear, optional_linear
from mlx_engines.nn.norm import RMSNorm
from mlx_engines.nn.reflection import Reflection
from mlx_engines.nn.rope import ComputedRope, Rotate
from mlx_engines.nn.transformer import GatedMLP
from mlx_engines.nn.weights import Weights

_ROPE_THETA = 10_000
_RMS_EPS = 1e-5
_FINAL_EPS = 1e-6


@dataclass(frozen=True, kw_only=True)
class DiTConfig:
    heads: int
    time_frequencies: Sequence[float]


class AdaptiveRMSNorm(RMSNorm):
    """The timestep gives a gain and a shift."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights, _RMS_EPS)
        self.time_proj = Linear(weights / "modulation")

    def modulations(self, times: mx.array) -> mx.array:
        """(steps, width) timestep embeddings to (steps, 2, width)."""
        gain, shift = mx.split(self.time_proj(times), 2, axis=-1)
        return mx.stack([gain * self.weight.astype(gain.dtype), shift], axis=1)

    def modulated(self, x: mx.array, modulation: mx.array) -> mx.array:
        gain, shift = mx.split(modulation.flatten(), 2)
        return mx.fast.rms_norm(x, gain, self.eps) + shift


class Block(nn.Module):
    def __init__(self, weights: Weights, heads: int) -> None:
        super().__init__()
        self.skip_proj = optional_linear(weights, "skip")
        self.attention_norm = AdaptiveRMSNorm(weights / "attention_norm")
        self.attention = Attention(weights, heads)
        self.mlp_norm = AdaptiveRMSNorm(weights / "mlp_norm")
        self.mlp = GatedMLP(weights)

    def __call__(self, x: mx.array, for_attention: mx.array, for_mlp: mx.array, rotate: Rotate) -> mx.array:
        x = x + self.attention(self.attention_norm.modulated(x, for_attention), rotate=rotate)
        return x + self.mlp(self.mlp_norm.modulated(x, for_mlp))


class Head(nn.Module):
    """From the transformer's output, and the state again, to the velocity."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.hidden_proj = Linear(weights / "hidden")
        self.state_proj = Linear(weights / "state")
        self.wavenet = WaveNet(weights / "wavenet")
        self.residual_proj = Linear(weights / "residual")
        self.time_proj = Linear(weights / "modulation")
        self.final_proj = Linear(weights / "final")
        self.out_proj = Linear(weights / "out")

    def __call__(self, x: mx.array, state: mx.array, time: mx.array, wavenet_time: mx.array) -> mx.array:
        """The two timestep embeddings are (width,)."""
        x = self.hidden_proj(x) + self.state_proj(state)
        x = self.wavenet(x, Reflection(), wavenet_time[None, None]) + self.residual_proj(x)
        shift, scale = mx.split(self.time_proj(silu(time)), 2)
        return self.out_proj(self.final_proj(mx.fast.layer_norm(x, 1 + scale, shift, _FINAL_EPS)))


class DiT(nn.Module):
    def __init__(self, weights: Weights, config: DiTConfig) -> None:
        super().__init__()
        self.time_embedding = TimestepEmbedding(weights / "time")
        self.wavenet_time_embedding = TimestepEmbedding(weights / "wavenet_time")
        for embedding in (self.time_embedding, self.wavenet_time_embedding):
            embedding.frequencies = np.array(config.time_frequencies, np.float32)
        self.state_proj = Linear(weights / "state")
        self.prompt_proj = Linear(weights / "prompt")
        self.content_proj = Linear(weights / "content")
        self.context_proj = Linear(weights / "context")
        self.style_proj = Linear(weights / "style")
        # Upstream rotates neighbouring channels. The converter has reordered them into halves.
        self.rope = ComputedRope(self.state_proj.output_dims // config.heads, _ROPE_THETA, interleaved=False)
        self.blocks = [Block(block, config.heads) for block in weights / "blocks"]
        self.norm = AdaptiveRMSNorm(weights / "norm")
        self.head = Head(weights / "head")
        self.dtype = weights.dtype
        self.bands = self.state_proj.input_dims

    def velocity(
        self, content: mx.array, prompt: mx.array, style: mx.array, times: np.ndarray, guided: bool
    ) -> Callable[[mx.array, int], mx.array]:
        """A function of the state and the step, for `generation.flow.euler`.

        `content` covers the prompt's mel frames and then the new ones. The state covers only the new ones.
        """
        known, total = prompt.shape[1], content.shape[1]
        conditions = [own.astype(self.dtype) for own in (content, _padded(prompt, 0, total - known), style[:, None])]
        if guided:
            conditions = [mx.concatenate([own, mx.zeros_like(own)]) for own in conditions]
        content, prompt, style = conditions
        context = self.context_proj(self.content_proj(content)) + self.prompt_proj(prompt) + self.style_proj(style)
        time = self.time_embedding(times, self.dtype)
        wavenet_time = self.wavenet_time_embedding(times, self.dtype)
        modulations = [(own.attention_norm.modulations(time), own.mlp_norm.modulations(time)) for own in self.blocks]
        last_modulations = self.norm.modulations(time)
        rotate = self.rope.at(0, total)
        # The head is a third of the work, and of the prompt it needs only the frames that its WaveNet reaches.
        start = max(0, known - self.head.wavenet.history)

        def at(state: mx.array, step: int) -> mx.array:
            state = _padded(state.astype(self.dtype), known, 0)
            x = self.state_proj(state) + context
            skips: list[mx.array] = []
            for block, (for_attention, for_mlp) in zip(self.blocks, modulations, strict=True):
                if block.skip_proj is not None:
                    x = block.skip_proj(mx.concatenate([x, skips.pop()], axis=-1))
                x = block(x, for_attention[step], for_mlp[step], rotate)
                if len(skips) < len(self.blocks) // 2 and block.skip_proj is None:
                    skips.append(x)
            x = self.norm.modulated(x[:, start:], last_modulations[step])
            return self.head(x, state[:, start:], time[step], wavenet_time[step])[:, known - start :].astype(mx.float32)

        return at


def _padded(x: mx.array, before: int, after: int) -> mx.array:
    return mx.pad(x, [(0, 0), (before, after), (0, 0)])
