"""The transformer block of Llama, Qwen3, GPT-2, BERT, Whisper, Magpie and the codecs, and its feed-forward layers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import Activation, Elementwise, Residual, gelu, swiglu
from mlx_engines.nn.attention import Attention, Mask, Probe
from mlx_engines.nn.cache import KeysAndValues, LayerCache
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.norm import LayerNorm, RMSNorm
from mlx_engines.nn.rope import Rotate
from mlx_engines.nn.weights import Weights


class MLP(nn.Module):
    def __init__(self, weights: Weights, activation: Elementwise = gelu, linear: type[Linear] = Linear) -> None:
        super().__init__()
        self.up_proj = linear(weights / "up")
        self.activation = Activation(activation)
        self.down_proj = linear(weights / "down")

    def __call__(self, x: mx.array, *, biased: bool = True) -> mx.array:
        hidden = self.activation.after_bias(self.up_proj(x, biased=False), self.up_proj.bias)
        return self.down_proj(hidden, biased=biased)


class GatedMLP(nn.Module):
    """SwiGLU, with the gate and up projections in one product."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.gate_up_proj = Linear(weights / "gate_up")
        self.activation = Activation(swiglu)
        self.down_proj = Linear(weights / "down")

    def __call__(self, x: mx.array, *, biased: bool = True) -> mx.array:
        # Flattened once here, since each product would otherwise add two nodes for that to a step's graph.
        gate, up = mx.split(self.gate_up_proj(x.flatten(0, 1)), 2, axis=-1)
        return self.down_proj(self.activation(gate, up), biased=biased).reshape(x.shape)


@dataclass(frozen=True, kw_only=True)
class BlockOptions:
    """What a block's tensors do not say. They do say whether it has a gated MLP, layer scale or cross-attention."""

    heads: int
    kv_heads: int | None = None
    cross_heads: int | None = None  # when it is not `heads`
    eps: float = 1e-5
    rms_norm: bool = False
    qk_norm: bool = False
    post_norm: bool = False  # normalise each residual sum, as BERT does, instead of each branch's input
    activation: Elementwise = gelu  # of an MLP without a gate
    mlp_linear: type[Linear] = Linear
    attention: type[Attention] = Attention

    def norm(self, weights: Weights) -> LayerNorm | RMSNorm:
        return (RMSNorm if self.rms_norm else LayerNorm)(weights, self.eps)


class TransformerBlock(nn.Module):
    """Self-attention, cross-attention if it has any, and an MLP, each as a residual branch."""

    def __init__(self, weights: Weights, options: BlockOptions) -> None:
        super().__init__()
        self.post_norm = options.post_norm
        self.attention_norm = options.norm(weights / "attention_norm")
        self.attention = options.attention(
            weights.find("attention"),
            options.heads,
            kv_heads=options.kv_heads,
            qk_norm_eps=options.eps if options.qk_norm else None,
        )
        self.attention_scale = weights.optional("attention_scale")
        if "cross" in weights:
            self.cross_norm = options.norm(weights.find("cross_norm", "cross.query_norm"))
            self.cross_attention = Attention(weights / "cross", options.cross_heads or options.heads)
        if "cross.memory_norm" in weights:
            self.memory_norm = options.norm(weights / "cross.memory_norm")
        self.mlp_norm = options.norm(weights.find("mlp_norm", "feed_norm"))
        mlp = weights.find("feed")
        self.mlp = GatedMLP(mlp) if "gate_up" in mlp else MLP(mlp, options.activation, options.mlp_linear)
        self.mlp_scale = weights.optional("mlp_scale")
        self.residual = Residual()

    def __call__(
        self,
        x: mx.array,
        mask: Mask = None,
        cache: LayerCache | None = None,
        *,
        rotate: Rotate | None = None,
        memory: KeysAndValues | None = None,
        memory_mask: mx.array | None = None,
        probe: Probe | None = None,
    ) -> mx.array:
        """`probe` watches the cross-attention if there is a memory, and otherwise the self-attention."""
        attend = partial(self.attention, mask=mask, cache=cache, rotate=rotate, probe=probe if memory is None else None)
        x = self._add_branch(x, attend, self.attention_norm, self.attention.o_proj.bias, self.attention_scale)
        if memory is not None:
            attend = partial(self.cross_attention, mask=memory_mask, memory=memory, probe=probe)
            x = self._add_branch(x, attend, self.cross_norm, self.cross_attention.o_proj.bias, None)
        return self._add_branch(x, self.mlp, self.mlp_norm, self.mlp.down_proj.bias, self.mlp_scale)

    def project_memory(self, source: mx.array) -> KeysAndValues:
        return self.cross_attention.project_memory(self.memory_norm(source) if "memory_norm" in self else source)

    def _add_branch(
        self,
        x: mx.array,
        branch: Callable[..., mx.array],
        norm: Elementwise,
        bias: mx.array | None,
        scale: mx.array | None,
    ) -> mx.array:
        x = self.residual.add(x, branch(x if self.post_norm else norm(x), biased=False), bias, scale)
        return norm(x) if self.post_norm else x
