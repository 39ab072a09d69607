"""Whisper in Hugging Face's layout: safetensors, single or sharded, beside their configs and tokenizer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mlx_engines.bundles.manifest import CONFIG_NAME
from mlx_engines.converters.conversion import Conversion, Description, Recipe, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.converters.formats.safetensors_file import read_safetensors
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.errors import CheckpointError

_SIZES = {384: "tiny", 512: "base", 768: "small", 1024: "medium", 1280: "large"}
_AUDIO_POSITIONS = 1500  # 30 s, which the timestamps' meaning depends on


def _locate(source: Path) -> dict[str, Path]:
    folder = source if source.is_dir() else source.parent
    index = folder / "model.safetensors.index.json"
    if source.suffix == ".safetensors" and "-of-" not in source.name:
        shards = [source.name]
    elif index.is_file() and not (folder / "model.safetensors").is_file():
        listed = read_json(index).get("weight_map")
        if not isinstance(listed, dict) or not listed:
            raise CheckpointError(f"{index} lists no weights; download it again")
        shards = sorted({Path(str(name)).name for name in listed.values()})
    else:
        shards = ["model.safetensors"]
    names = {f"weights{number or ''}": name for number, name in enumerate(shards)}
    names |= {"config": "config.json", "generation": "generation_config.json"}
    names["tokenizer"] = "vocab.json" if (folder / "vocab.json").is_file() else "tokenizer.json"
    if missing := [name for name in names.values() if not (folder / name).is_file()]:
        raise CheckpointError(f"{folder} lacks {', '.join(missing)}; download the whole model, in safetensors")
    return {role: folder / name for role, name in names.items()}


def _convert(files: Mapping[str, Path], conversion: Conversion) -> Description:
    shards = [read_safetensors(path) for role, path in files.items() if role.startswith("weights")]
    source = Checkpoint(str(files["weights"]), {name: tensor for shard in shards for name, tensor in shard.items()})
    upstream, generation, tokenizer = (read_json(files[role]) for role in ("config", "generation", "tokenizer"))
    rows, width = source.shape("model.decoder.embed_tokens.weight", None, None)
    try:
        config = _config(upstream, generation, rows, width)
        ids = tokenizer["model"]["vocab"] if isinstance(tokenizer.get("model"), dict) else tokenizer
        pieces = {number: piece for piece, number in ids.items()}
        vocabulary = [pieces[number] for number in range(config["end"])]
    except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        raise source.error(
            f"its configs or tokenizer are not Whisper's ({error!r:.80}); take them from the model it was tuned from"
        ) from error
    conversion.writer.add_json(CONFIG_NAME, config)
    conversion.writer.add_json("vocabulary.json", vocabulary)

    copier = TensorCopier(source, conversion)
    _encoder(copier, width)
    _decoder(copier, width)
    source.check_all_used()
    bands, depth = source.shape("model.encoder.conv1.weight", None, None, 3)[1], source.indices("model.decoder.layers")
    variant = f"whisper-{_SIZES.get(width, width)}"
    if bands == 128:
        variant += "-v3-turbo" if len(depth) == 4 else "-v3"
    languages = tuple(config["languages"]) or ("en",)
    return Description(variant, 16_000, ("none",), "none", languages, tuple(source.discarded))


def _config(upstream: dict[str, Any], generation: dict[str, Any], rows: int, width: int) -> dict[str, Any]:
    def token(value: Any) -> int:
        if type(value) is not int or not 0 <= value < rows:
            raise ValueError(f"no token {value}")
        return value

    if upstream.get("activation_function", "gelu") != "gelu" or upstream.get("scale_embedding"):
        raise ValueError("another activation, or scaled embeddings")
    heads = {f"{part}_heads": int(upstream[f"{part}_attention_heads"]) for part in ("encoder", "decoder")}
    if any(count < 1 or width % count for count in heads.values()):
        raise ValueError("heads that do not divide the width")
    multilingual = generation.get("is_multilingual", True)
    languages = {name.strip("<|>"): token(n) for name, n in generation["lang_to_id"].items()} if multilingual else {}
    end = generation["eos_token_id"]
    return heads | {
        "start": token(generation["decoder_start_token_id"]),
        "end": token(end[0] if isinstance(end, list) else end),
        "transcribe": token(generation["task_to_id"]["transcribe"]) if multilingual else None,
        "no_speech": token(generation["no_timestamps_token_id"] - 1),
        "first_timestamp": token(generation["no_timestamps_token_id"] + 1),
        "latest_first_timestamp": int(generation.get("max_initial_timestamp_index") or 50),
        "suppressed": [token(n) for n in generation.get("suppress_tokens") or ()],
        "languages": dict(sorted(languages.items(), key=lambda item: item[1])),
        "alignment_heads": _alignment_heads(generation, int(upstream["decoder_layers"]), heads["decoder_heads"]),
    }


def _alignment_heads(generation: dict[str, Any], layers: int, heads: int) -> list[list[int]] | None:
    """A distilled model may list its teacher's, which it does not have."""
    listed = [[int(layer), int(head)] for layer, head in generation.get("alignment_heads") or ()]
    return listed if listed and all(0 <= layer < layers and 0 <= head < heads for layer, head in listed) else None


def _encoder(copier: TensorCopier, width: int) -> None:
    for name, inputs in (("conv1", None), ("conv2", width)):
        copier.at(Tier.WIDE).conv(f"model.encoder.{name}", f"encoder.{name}", inputs, width, 3)
    _stack(copier, "encoder", _AUDIO_POSITIONS, width)


def _decoder(copier: TensorCopier, width: int) -> None:
    source = copier.source
    tokens = source.take("model.decoder.embed_tokens.weight", None, width)
    if "proj_out.weight" in source and not np.array_equal(source.take("proj_out.weight", *tokens.shape), tokens):
        raise source.error("its output projection is not its token embedding, as Whisper's is")
    copier.out.add("decoder.tokens.weight", tokens, Tier.SENSITIVE)
    _stack(copier, "decoder", None, width)


def _stack(copier: TensorCopier, part: str, positions: int | None, width: int) -> None:
    copier.at(Tier.WIDE).tensor(f"model.{part}.embed_positions.weight", f"{part}.positions", positions, width)
    for index in copier.source.layers(f"model.{part}.layers"):
        old, new = f"model.{part}.layers.{index}", f"{part}.blocks.{index}"
        copier.layer_norm(f"{old}.self_attn_layer_norm", f"{new}.attention_norm", width)
        _attention(copier, f"{old}.self_attn", f"{new}.attention", width, ("qkv",))
        if part == "decoder":
            copier.layer_norm(f"{old}.encoder_attn_layer_norm", f"{new}.cross_norm", width)
            _attention(copier, f"{old}.encoder_attn", f"{new}.cross", width, ("q", "kv"))
        copier.layer_norm(f"{old}.final_layer_norm", f"{new}.feed_norm", width)
        copier.feed_forward(f"{old}.fc1", f"{old}.fc2", f"{new}.feed", width)
    copier.layer_norm(f"model.{part}.layer_norm", f"{part}.norm", width)


def _attention(copier: TensorCopier, old: str, new: str, width: int, groups: tuple[str, ...]) -> None:
    """Each of `groups` names the projections to fuse. Whisper's keys have no bias."""
    for group in groups:
        projections = [f"{old}.{name}_proj" for name in group]
        copier.fused_linear(projections, f"{new}.{group}", width, width, bias=[name != "k" for name in group])
    copier.linear(f"{old}.out_proj", f"{new}.out", width, width)


RECIPE = Recipe(_locate, _convert)
