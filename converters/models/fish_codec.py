"""Fish Speech's `codec.pth`. It comes with no config: sizes follow from its tensors, and the rest is stated here."""

from pathlib import Path
from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.converters.networks.codec import (
    DILATIONS,
    convert_convnext,
    convert_residual_units,
    convert_vocoder,
    convert_window_transformer,
)
from mlx_engines.converters.tensors import Checkpoint

SAMPLE_RATE = 44100
# Upstream's names inside a layer, by ours: the same in the codec and in both language models.
LAYER_NAMES = {
    "attention_norm": ["attention_norm"],
    "qkv": ["attention.wqkv"],
    "q_norm": ["attention.q_norm"],
    "k_norm": ["attention.k_norm"],
    "out": ["attention.wo"],
    "mlp_norm": ["ffn_norm"],
    "gate_up": ["feed_forward.w1", "feed_forward.w3"],
    "down": ["feed_forward.w2"],
}
_STRIDES = (2, 4, 8, 8)  # the encoder's; the decoder's are these reversed
_FACTORS = (2, 2)  # between the encoder's rate and the frame rate
_UNIT = (("block.0", "block.1"), ("block.2", "block.3"))
_ENCODER_WINDOW, _FRAME_WINDOW = 512, 128


def open_codec(path: Path) -> Checkpoint:
    tensors = {name.removeprefix("state_dict."): tensor for name, tensor in state_dict(read_torch(path)).items()}
    # A training checkpoint holds discriminators too.
    generator = {name.removeprefix("generator."): tensors[name] for name in tensors if name.startswith("generator.")}
    return Checkpoint(str(path), generator or tensors)


def convert_codec(source: Checkpoint, out: Conversion, books: int, codes: int) -> dict[str, Any]:
    """Writes the components `encoder` and `codec`, for frames of `books` codes, and returns their configs."""
    copier = TensorCopier(source, out, Tier.WAVEFORM)

    def snake(old: str, new: str, width: int) -> None:
        out.add(f"{new}.alpha", source.take(f"{old}.alpha", 1, width, 1).reshape(width))

    def transformer(old: str, new: str, width: int, window: int) -> dict[str, Any]:
        source.shape(f"{old}.norm.weight", width)
        scales = ("attention_layer_scale.gamma", "ffn_layer_scale.gamma")
        rope = {"head_width": 64, "rope_theta": 10000, "rope_interleaved": True}
        return convert_window_transformer(
            copier, old, new, window=window, scales=scales, names=LAYER_NAMES, eps=1e-5, **rope
        )

    width = copier.conv("encoder.block.0.conv", "encoder.pre", 1, None)
    for index, stride in enumerate(_STRIDES):
        old, new = f"encoder.block.{index + 1}.block", f"encoder.stages.{index}"
        convert_residual_units(copier, [f"{old}.{unit}" for unit in range(3)], f"{new}.block", width, _UNIT, snake)
        snake(f"{old}.3", f"{new}.activation", width)
        width = copier.conv(f"{old}.4.conv", f"{new}.down", width, None, 2 * stride)
    inner = transformer("encoder.block.4.block.5", "encoder.inner", width, _ENCODER_WINDOW)
    snake("encoder.block.5", "encoder.activation", width)
    width = copier.conv("encoder.block.6.conv", "encoder.post", width, None)
    for index, factor in enumerate(_FACTORS):
        old, new = f"quantizer.downsample.{index}", f"encoder.downsamplers.{index}"
        copier.conv(f"{old}.0.conv", f"{new}.down", width, width, factor)
        convert_convnext(copier, f"{old}.1", f"{new}.block", width)
    outer = transformer("quantizer.pre_module", "encoder.outer", width, _FRAME_WINDOW)

    # The semantic codebook and the residual ones together are one residual quantiser.
    wide = copier.at(Tier.WIDE)
    for book in range(books):
        old = f"quantizer.quantizer.quantizers.{book - 1}" if book else "quantizer.semantic_quantizer.quantizers.0"
        new = f"codec.quantizer.books.{book}"
        narrow = wide.tensor(f"{old}.codebook.weight", f"{new}.vectors", None if book else codes, None)[1]
        wide.pointwise_conv(f"{old}.in_proj", f"{new}.input", width, narrow)
        wide.pointwise_conv(f"{old}.out_proj", f"{new}.output", narrow, width)
    after = transformer("quantizer.post_module", "codec.transformer", width, _FRAME_WINDOW)
    vocoder = convert_vocoder(
        copier,
        "quantizer.upsample",
        "decoder.model",
        "codec.vocoder",
        width,
        factors=_FACTORS,
        strides=_STRIDES[::-1],
        unit=_UNIT,
        snake=snake,
    )
    source.discard(r".*\.(causal_mask|freqs_cis)")
    source.check_all_used()
    return {
        "encoder": {"strides": _STRIDES, "dilations": DILATIONS, "factors": _FACTORS, "inner": inner, "outer": outer},
        "codec": {"transformer": after, "vocoder": vocoder},
    }
