"""NanoCodec's decoder and quantiser, from its `.nemo` file, in the layout of the shared HiFi-GAN."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.nemo_config import Section
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.converters.weight_norm import take_weight

_TRAINING_ONLY = r"(audio_encoder|discriminator|speaker_encoder\w*|\w+_loss_fn)\..*"
_DECODER_KEYS = (
    *("_target_", "input_dim", "base_channels", "up_sample_rates", "n_groups_equal_to_out_channels"),
    *("in_kernel_size", "out_kernel_size", "resblock_kernel_sizes", "resblock_dilation_sizes"),
    *("activation", "output_activation", "pad_mode"),  # NeMo pads a causal convolution with zeros in any mode
)


def convert_codec(source: Checkpoint, values: Mapping[str, Any], out: Conversion, vocabulary: int) -> dict[str, Any]:
    """Writes the component "codec" and returns its config. Every id below `vocabulary` gets a value."""
    config = Section(source, values)
    quantizer, decoder = config.section("vector_quantizer"), config.section("audio_decoder")
    quantizer.check_class("GroupFiniteScalarQuantizer")
    decoder.check_class("CausalHiFiGANDecoder")
    decoder.check_keys(_DECODER_KEYS)
    decoder.choice("activation", "lrelu", "half_snake")
    decoder.choice("output_activation", "tanh", "clamp")
    decoder.choice("n_groups_equal_to_out_channels", True, True)
    codebooks, levels = quantizer.whole("num_groups"), quantizer.wholes("num_levels_per_group", low=2)
    decoder.choice("input_dim", None, codebooks * len(levels))
    if math.prod(levels) > vocabulary:
        raise quantizer.refuse("num_levels_per_group", f"at most the model's {vocabulary} codes")

    out.add("codec.values", _code_values(source, codebooks, levels, vocabulary).reshape(-1))  # flat, so never rounded
    stages = _generator(source, decoder, out)
    source.discard(_TRAINING_ONLY)
    source.check_all_used()
    rate = config.whole("output_sample_rate", config.whole("sample_rate"))
    return {"sample_rate": rate, "codebooks": codebooks, "levels": levels, "stages": stages}


def _code_values(source: Checkpoint, codebooks: int, levels: list[int], vocabulary: int) -> np.ndarray:
    """A code's digits, in the mixed base of the levels, each centred and scaled to about [-1, 1]."""
    bases = np.cumprod([1, *levels[:-1]])
    for i in range(codebooks):
        for name, expected in (("num_levels", levels), ("dim_base_index", bases)):
            stored = source.take(f"vector_quantizer.fsqs.{i}.{name}", 1, len(levels), 1)
            if not np.array_equal(stored.reshape(-1), expected):
                raise source.error(f"the tensor vector_quantizer.fsqs.{i}.{name} contradicts its config")
    half = np.array(levels) // 2
    values: np.ndarray = (np.arange(vocabulary)[:, None] // bases % levels - half) / half
    return values.astype(np.float32)


def _generator(source: Checkpoint, config: Section, out: Conversion) -> list[dict[str, Any]]:
    copier = TensorCopier(source, out, Tier.WAVEFORM)

    def activation(old: str, new: str, width: int) -> None:
        alpha = source.take(f"audio_decoder.{old}.activation.snake_act.alpha", 1, width // 2, 1)
        out.add(f"codec.{new}.alpha", alpha.reshape(-1))

    def conv(old: str, new: str, inputs: int, outputs: int, kernel_size: int) -> None:
        copier.conv(f"audio_decoder.{old}.conv", f"codec.{new}", inputs, outputs, kernel_size)

    def upsample(old: str, new: str, inputs: int, outputs: int, kernel_size: int) -> None:
        """A transposed convolution with one group for each output."""
        layer = f"audio_decoder.{old}.conv"
        weight = take_weight(source, layer, inputs, 1, kernel_size).reshape(outputs, -1, kernel_size)
        copier.layer(layer, f"codec.{new}", weight.transpose(0, 2, 1))

    width, strides = config.whole("base_channels", 512), config.wholes("up_sample_rates", [8, 8, 2, 2])
    if width % 2 ** len(strides):
        raise config.refuse("base_channels", "a number that halves evenly at each stage")
    kernels = config.wholes("resblock_kernel_sizes", [3, 7, 11])
    dilations = config.wholes("resblock_dilation_sizes", [1, 3, 5], high=1024)
    conv("pre_conv", "pre", config.whole("input_dim"), width, config.whole("in_kernel_size", 7))
    stages = []
    for i, stride in enumerate(strides):
        activation(f"activations.{i}", f"stages.{i}.activation", width)
        upsample(f"up_sample_conv_layers.{i}", f"stages.{i}.up", width, width // 2, 2 * stride)
        width //= 2
        for j, kernel_size in enumerate(kernels):
            for k in range(len(dilations)):
                old, new = f"res_layers.{i}.res_blocks.{j}.res_blocks.{k}", f"stages.{i}.blocks.{j}.{k}"
                for place, part in enumerate(("input", "skip")):
                    activation(f"{old}.{part}_activation", f"{new}.{place}.activation", width)
                    conv(f"{old}.{part}_conv", f"{new}.{place}.conv", width, width, kernel_size)
        stages.append({"stride": stride, "groups": width, "dilations": [[[d, 1] for d in dilations]] * len(kernels)})
    activation("post_activation", "activation", width)
    conv("post_conv", "post", width, 1, config.whole("out_kernel_size", 3))
    return stages
