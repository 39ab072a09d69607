"""Higgs Audio v2's tokenizer, under transformers' tensor names."""

import math
from collections.abc import Sequence
from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.models.omnivoice.settings import Settings
from mlx_engines.converters.networks.codec import DILATIONS
from mlx_engines.converters.networks.hubert import convert_hubert

_TRAINING_ONLY = r"decoder_semantic\..*|fc1\..*|quantizer\..*\.(inited|cluster_size|embed_avg)"


def convert_codec(config: Settings, out: Conversion, codebooks: int, codes: int) -> dict[str, Any]:
    """Writes the components `codec` and `encoder`, and returns their part of the bundle's config."""
    source, acoustic = config.source, config.section("acoustic_model_config")
    config.expect("model_type", "higgs_audio_v2_tokenizer")
    down, up = acoustic.wholes("downsampling_ratios"), acoustic.wholes("upsampling_ratios")
    rate, hubert_rate, hop = config.whole("sample_rate"), config.whole("semantic_sample_rate", 16_000), math.prod(down)
    hubert_hop = math.prod(config.section("semantic_model_config").wholes("conv_stride"))
    hubert_stride, spare = divmod(hop * hubert_rate, rate * hubert_hop)
    if math.prod(up) != hop or rate % hop or spare or set(config.wholes("strides", [1])) != {1}:
        raise source.error("the rates and strides in its config do not give one frame rate")
    if len(source.indices("quantizer.quantizers")) != codebooks:
        raise source.error(f"it does not have the {codebooks} codebooks of the language model")

    copier = TensorCopier(source, out, Tier.WAVEFORM)
    wide = copier.at(Tier.WIDE)
    latent, width = source.shape("fc2.weight", None, None)
    for index in range(codebooks):
        old, new = f"quantizer.quantizers.{index}", f"codec.quantizer.books.{index}"
        size = wide.linear(f"{old}.project_in", f"{new}.input", width, None)
        wide.tensor(f"{old}.codebook.embed", f"{new}.vectors", codes, size)
        wide.linear(f"{old}.project_out", f"{new}.output", size, width)
    wide.linear("fc2", "codec.acoustic", width, latent)
    _decoder(copier, latent, up)

    _acoustic_encoder(copier, latent, down)
    settings = config.section("semantic_model_config").values
    hubert = convert_hubert(source, out, settings, "encoder.semantic.hubert", old="semantic_model.")
    dilations = config.wholes("block_dilations", [1, 1])
    _semantic_encoder(copier, hubert["width"], width - latent, len(dilations))
    wide.linear("fc", "encoder.fusion", width, width)
    source.discard(_TRAINING_ONLY)
    source.check_all_used()
    encoder = {
        "strides": down,
        "dilations": DILATIONS,
        "hubert": hubert,
        "hubert_rate": hubert_rate,
        "hubert_stride": hubert_stride,
        "semantic_dilations": [(dilation, 1) for dilation in dilations],
    }
    decoder = {"stages": [{"stride": stride, "dilations": [DILATIONS]} for stride in up]}
    return {"sample_rate": rate, "frame_rate": rate // hop, "encoder": encoder, "decoder": decoder}


def _decoder(copier: TensorCopier, latent: int, strides: Sequence[int]) -> None:
    width = copier.conv("acoustic_decoder.conv1", "codec.decoder.pre", latent, None, 7)
    for index, stride in enumerate(strides):
        old, new = f"acoustic_decoder.block.{index}", f"codec.decoder.stages.{index}"
        _snake(copier, f"{old}.snake1", f"{new}.activation", width)
        width = copier.conv_transpose(f"{old}.conv_t1", f"{new}.up", width, None, 2 * stride)
        _residual_units(copier, old, f"{new}.blocks.0", width)
    _snake(copier, "acoustic_decoder.snake1", "codec.decoder.activation", width)
    copier.conv("acoustic_decoder.conv2", "codec.decoder.post", width, 1, 7)


def _acoustic_encoder(copier: TensorCopier, latent: int, strides: Sequence[int]) -> None:
    width = copier.conv("acoustic_encoder.conv1", "encoder.acoustic.pre", 1, None, 7)
    for index, stride in enumerate(strides):
        old, new = f"acoustic_encoder.block.{index}", f"encoder.acoustic.stages.{index}"
        _residual_units(copier, old, f"{new}.block", width)
        _snake(copier, f"{old}.snake1", f"{new}.activation", width)
        width = copier.conv(f"{old}.conv1", f"{new}.down", width, None, 2 * stride)
    _snake(copier, "acoustic_encoder.snake1", "encoder.acoustic.activation", width)
    copier.conv("acoustic_encoder.conv2", "encoder.acoustic.post", width, latent, 3)


def _semantic_encoder(copier: TensorCopier, width: int, outputs: int, units: int) -> None:
    copier.conv("encoder_semantic.conv", "encoder.semantic.pre", width, width, bias=False)
    stages = copier.source.layers("encoder_semantic.conv_blocks")
    for index in stages:
        old, new = f"encoder_semantic.conv_blocks.{index}", f"encoder.semantic.stages.{index}"
        for unit in range(units):
            for step, taps in enumerate((None, 1)):
                theirs, ours = f"{old}.res_units.{unit}.conv{step + 1}", f"{new}.block.{unit}.{step}.conv"
                copier.conv(theirs, ours, width, width, taps, bias=False)
        width = copier.conv(f"{old}.conv", f"{new}.conv", width, outputs if index == stages[-1] else None, 3)


def _residual_units(copier: TensorCopier, old: str, new: str, width: int) -> None:
    for index in range(len(DILATIONS)):
        for step, taps in enumerate((7, 1)):
            theirs, ours = f"{old}.res_unit{index + 1}", f"{new}.{index}.{step}"
            _snake(copier, f"{theirs}.snake{step + 1}", f"{ours}.activation", width)
            copier.conv(f"{theirs}.conv{step + 1}", f"{ours}.conv", width, width, taps)


def _snake(copier: TensorCopier, old: str, new: str, width: int) -> None:
    copier.out.add(f"{new}.alpha", copier.source.take(f"{old}.alpha", 1, width, 1).reshape(-1))
