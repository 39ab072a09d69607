"""Giving a network's layers the forms that take the fewest kernels, and the least work, on a GPU."""

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.conv import Conv1d, ConvTranspose1d
from mlx_engines.nn.cpu.tuning import convolve_by_taps
from mlx_engines.nn.decoder import Decoder
from mlx_engines.nn.gpu.attention import HEAD_WIDTH, paired_attention
from mlx_engines.nn.gpu.convolutions import convolve_transposed_in_groups
from mlx_engines.nn.rope import Rope, UnfusedRope

_TOO_LONG_FOR_CUDA = 128  # taps; on HuBERT's positions, cuDNN writes outside the workspace that MLX 0.32 gives it


def tune(network: nn.Module) -> None:
    """Compile the activations afterwards, since this adds some."""
    for layer in network.modules():
        if isinstance(layer, Conv1d):
            _tune_convolution(layer)
        elif isinstance(layer, ConvTranspose1d):
            _compute_by_phase(layer)
        elif isinstance(layer, Decoder):
            _pair_narrow_heads(layer)
            _scale_in_rotation(layer)


def _tune_convolution(conv: Conv1d) -> None:
    if conv.weight.shape[1] >= _TOO_LONG_FOR_CUDA and mx.cuda.is_available():
        convolve_by_taps(conv)
    else:
        conv.pads_in_kernel = True


def _compute_by_phase(conv: ConvTranspose1d) -> None:
    if conv.groups == 1:
        convolve_by_taps(conv)  # a matrix product for every `stride` taps, which is two for most
    else:
        conv.kernel = convolve_transposed_in_groups


def _pair_narrow_heads(decoder: Decoder) -> None:
    for attention in (block.attention for block in decoder.blocks):
        is_narrow = attention.o_proj.input_dims == attention.heads * HEAD_WIDTH
        if is_narrow and attention.kv_heads == attention.heads and attention.heads % 2 == 0:
            attention.kernel = paired_attention
            attention.kv_heads_joined = 2


def _scale_in_rotation(decoder: Decoder) -> None:
    """Two norms and two rotations become one norm without weights, and one compiled rotation that applies them."""
    if not all("q_norm" in block.attention for block in decoder.blocks):
        return
    if isinstance(decoder.rope, Rope) and not decoder.rope.is_scaled:
        decoder.rope = decoder.rope.unfused()
    for block in decoder.blocks:
        block.attention.scales_in_rotation = isinstance(decoder.rope, UnfusedRope)
