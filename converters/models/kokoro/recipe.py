"""Kokoro's recipe. Both layouts are read as upstream's state dict and config."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from mlx_engines.bundles.catalog.kokoro import LANGUAGES, VOICES
from mlx_engines.converters.conversion import Conversion, Description, Recipe, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.converters.models.kokoro.files import VOICE, locate, read_voice
from mlx_engines.converters.models.kokoro.layers import StyledCopier
from mlx_engines.converters.models.kokoro.onnx_export import read_export
from mlx_engines.converters.tensors import Checkpoint, LazyTensor
from mlx_engines.errors import CheckpointError

# These are in upstream's code, and in no config.
SAMPLE_RATE = 24_000
SOURCE_DILATIONS = (1, 3, 5)
_HARMONICS = 9

_Count = Annotated[int, msgspec.Meta(ge=1, le=64)]
_Counts = Annotated[list[_Count], msgspec.Meta(min_length=1)]
T = TypeVar("T")


class _Albert(msgspec.Struct):
    num_attention_heads: _Count
    num_hidden_layers: _Count
    layer_norm_eps: float = 1e-12


class _Istftnet(msgspec.Struct):
    upsample_rates: _Counts
    resblock_dilation_sizes: Annotated[list[_Counts], msgspec.Meta(min_length=1)]
    gen_istft_hop_size: _Count


class _Settings(msgspec.Struct):
    plbert: _Albert
    istftnet: _Istftnet


class _Symbols(msgspec.Struct):
    vocab: dict[str, Annotated[int, msgspec.Meta(ge=0)]]


def convert(files: Mapping[str, Path], out: Conversion) -> Description:
    tensors, settings, vocabulary = _read(files["model"], files["config"])
    source = Checkpoint(str(files["model"]), tensors)
    copier = TensorCopier(source, out)
    symbols, width = source.shape("text_encoder.embedding.weight", None, None)
    if max(vocabulary.values(), default=symbols) >= symbols:
        raise source.error(f"the symbols of {files['config'].name} do not fit its {symbols} embeddings")
    style = source.shape("decoder.encode.norm1.fc.weight", None, None)[1]
    bert_width = _albert(copier, symbols)
    _prosody(StyledCopier(copier.at(Tier.SENSITIVE), style), bert_width, width)
    _text_encoder(StyledCopier(copier, style), symbols, width)
    latent = _decoder(StyledCopier(copier, style), width)
    _vocoder(StyledCopier(copier.at(Tier.WAVEFORM), style), latent, settings.istftnet)
    source.discard(r"bert\.(pooler\..*|embeddings\.position_ids)|decoder\.generator\.stft\..*")
    source.check_all_used()

    found = {role.removeprefix(VOICE): path for role, path in files.items() if role.startswith(VOICE)}
    voices = (*(name for name in VOICES if name in found), *sorted(found.keys() - VOICES))
    rows = source.shape("bert.embeddings.position_embeddings.weight", None, None)[0] - 2
    out.add("voices.weight", np.concatenate([read_voice(found[name], rows, 2 * style) for name in voices]), Tier.WIDE)

    albert, istftnet = settings.plbert, settings.istftnet
    config = {
        "bert": {
            "heads": source.heads(albert.num_attention_heads, bert_width),
            "eps": albert.layer_norm_eps,
            "repeats": albert.num_hidden_layers,
            "tanh_gelu": True,
        },
        "vocoder": {
            "strides": istftnet.upsample_rates,
            "dilations": istftnet.resblock_dilation_sizes,
            "source_dilations": SOURCE_DILATIONS,
            "hop": istftnet.gen_istft_hop_size,
        },
    }
    out.writer.add_json("config.json", config)
    out.writer.add_json("tokenizer.json", {"vocab": {symbol: id for symbol, id in vocabulary.items() if id}})
    # v1.1-zh writes Mandarin in Bopomofo, from a front end that is not ported.
    languages = tuple(tag for tag in LANGUAGES.values() if tag != "zh" or "ㄅ" not in vocabulary)
    return Description("kokoro-82m", SAMPLE_RATE, voices, voices[0], languages, tuple(source.discarded))


def _read(model: Path, config: Path) -> tuple[dict[str, LazyTensor], _Settings, dict[str, int]]:
    described = read_json(config)
    if model.suffix == ".onnx":
        tensors, settings = read_export(model)
        return tensors, _typed(settings, _Settings, model), _typed(described.get("model"), _Symbols, config).vocab
    saved = state_dict(read_torch(model))
    tensors = {re.sub(r"^(\w+)\.module\.", r"\1.", name): tensor for name, tensor in saved.items()}
    return tensors, _typed(described, _Settings, config), _typed(described, _Symbols, config).vocab


def _typed(content: Any, kind: type[T], path: Path) -> T:
    try:
        return msgspec.convert(content, kind)
    except msgspec.ValidationError as error:
        raise CheckpointError(f"{path} does not describe a Kokoro model ({error!s:.100}); download it again") from error


def _albert(copier: TensorCopier, symbols: int) -> int:
    """Its one block runs twelve times, so narrowing it saves little and costs much."""
    copier, embeddings = copier.at(Tier.SENSITIVE), "bert.embeddings"
    narrow = copier.embedding(f"{embeddings}.word_embeddings", "bert.tokens", symbols, None)
    copier.embedding(f"{embeddings}.position_embeddings", "bert.positions", None, narrow)
    copier.embedding(f"{embeddings}.token_type_embeddings", "bert.types", None, narrow)
    copier.layer_norm(f"{embeddings}.LayerNorm", "bert.norm", narrow)
    width = copier.linear("bert.encoder.embedding_hidden_mapping_in", "bert.input", narrow, None)
    layer, block = "bert.encoder.albert_layer_groups.0.albert_layers.0", "bert.blocks.0"
    projections = [f"{layer}.attention.{name}" for name in ("query", "key", "value")]
    copier.fused_linear(projections, f"{block}.attention.qkv", width, width)
    copier.linear(f"{layer}.attention.dense", f"{block}.attention.out", width, width)
    copier.layer_norm(f"{layer}.attention.LayerNorm", f"{block}.attention_norm", width)
    copier.feed_forward(f"{layer}.ffn", f"{layer}.ffn_output", f"{block}.feed", width)
    copier.layer_norm(f"{layer}.full_layer_layer_norm", f"{block}.feed_norm", width)
    return width


def _prosody(styled: StyledCopier, bert_width: int, width: int) -> None:
    copier, with_style = styled.copier, width + styled.style
    copier.linear("bert_encoder", "prosody.encoder.input", bert_width, width)
    for index in copier.source.layers("predictor.text_encoder.lstms")[::2]:
        layer = f"prosody.encoder.layers.{index // 2}"
        styled.lstm(f"predictor.text_encoder.lstms.{index}", f"{layer}.lstm", with_style, width)
        styled.norm(f"predictor.text_encoder.lstms.{index + 1}", layer, width)
    styled.lstm("predictor.lstm", "prosody.durations.lstm", with_style, width)
    copier.at(Tier.WIDE).linear("predictor.duration_proj.linear_layer", "prosody.durations.out", width, None)
    styled.lstm("predictor.shared", "prosody.contours.lstm", with_style, width)
    for theirs, ours in (("predictor.F0", "prosody.contours.pitch"), ("predictor.N", "prosody.contours.energy")):
        inputs = width
        for index in range(3):
            inputs = styled.block(f"{theirs}.{index}", f"{ours}.blocks.{index}", inputs, upsamples=index == 1)
        copier.pointwise_conv(f"{theirs}_proj", f"{ours}.out", inputs, 1)


def _text_encoder(styled: StyledCopier, symbols: int, width: int) -> None:
    copier = styled.copier
    copier.at(Tier.SENSITIVE).embedding("text_encoder.embedding", "text.embedding", symbols, width)
    for index in copier.source.layers("text_encoder.cnn"):
        copier.conv(f"text_encoder.cnn.{index}.0", f"text.convs.{index}", width, width)
        copier.layer_norm(f"text_encoder.cnn.{index}.1", f"text.norms.{index}", width)
    styled.lstm("text_encoder.lstm", "text.lstm", width, width)


def _decoder(styled: StyledCopier, text_width: int) -> int:
    copier = styled.copier
    copier.conv("decoder.F0_conv", "decoder.pitch", 1, 1, 3)
    copier.conv("decoder.N_conv", "decoder.energy", 1, 1, 3)
    skip = copier.at(Tier.SENSITIVE).pointwise_conv("decoder.asr_res.0", "decoder.text", text_width, None) + 2
    width = styled.block("decoder.encode", "decoder.blocks.0", text_width + 2, upsamples=False)
    blocks = copier.source.layers("decoder.decode")
    for index in blocks:
        old, new = f"decoder.decode.{index}", f"decoder.blocks.{index + 1}"
        width = styled.block(old, new, width + skip, upsamples=index == blocks[-1])
    return width


def _vocoder(styled: StyledCopier, width: int, settings: _Istftnet) -> None:
    copier, old = styled.copier, "decoder.generator"
    strides, dilations = settings.upsample_rates, settings.resblock_dilation_sizes
    bins = copier.source.shape(f"{old}.conv_post.bias", None)[0]
    copier.linear(f"{old}.m_source.l_linear", "source.mixer", _HARMONICS, 1)
    for index, stride in enumerate(strides):
        stage, later = f"vocoder.stages.{index}", math.prod(strides[index + 1 :])
        width = copier.conv_transpose(f"{old}.ups.{index}", f"{stage}.up", width, None, 2 * stride)
        taps = 2 * later if later > 1 else 1
        copier.at(Tier.WIDE).conv(f"{old}.noise_convs.{index}", f"{stage}.source.down", bins, width, taps)
        styled.snake_block(f"{old}.noise_res.{index}", f"{stage}.source.block", width, len(SOURCE_DILATIONS))
        for block, own in enumerate(dilations):
            theirs = f"{old}.resblocks.{index * len(dilations) + block}"
            styled.snake_block(theirs, f"{stage}.blocks.{block}", width, len(own))
    copier.at(Tier.WIDE).conv(f"{old}.conv_post", "vocoder.post", width, bins)


RECIPE = Recipe(locate, convert)
