"""The recipe for Magpie-TTS Multilingual: its `.nemo` file, and NanoCodec's."""

import gzip
import json
import math
import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from mlx_engines.bundles.catalog.magpie import CODEC
from mlx_engines.bundles.manifest import CONFIG_NAME
from mlx_engines.converters.conversion import Conversion, Description, Recipe, Tier, only_file
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.nemo_archive import NemoArchive
from mlx_engines.converters.formats.nemo_config import Section
from mlx_engines.converters.models import magpie_config
from mlx_engines.converters.models.magpie_config import SPECIAL_CODES, Stack
from mlx_engines.converters.networks.nanocodec import convert_codec
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.models.magpie import MagpieTokenizer, describe

# An archive does not name its release, nor v2602's its speakers. The key is (text ids, frames in a step).
_RELEASES = {
    (2362, 1): ("magpie-v2602", ("John", "Sofia", "Aria", "Jason", "Leo")),
    (3359, 2): ("magpie-v2607", ("Aria", "Jason", "John", "Leo", "Sofia")),
}
# Masks, and the modules that NeMo skips when it loads a model with built-in speakers or uses only in training.
_UNUSED = (
    r".*\.self_attention\.causal_mask|(context_encoder|alignment_encoder|_codec_model|_reference_model|_teacher_model"
    r"|(_|eval_)speaker_verification_model|eval_asr_model|whisper_model|squim_objective_model)\..*"
)
# Small tensors whose error reaches every step, or that decide the alignment: one step wider than the bulk.
_CRITICAL = Tier.WAVEFORM


def locate(source: Path) -> dict[str, Path]:
    """The model, and the codec that it names if that lies beside it. The released codec can be downloaded."""
    models = [path for path in source.glob("*.nemo") if "codec" not in path.name.lower()] if source.is_dir() else []
    model = models[0] if len(models) == 1 else only_file(source, "*.nemo")
    with NemoArchive(model) as archive:
        named = str(archive.config.get("codecmodel_path") or CODEC.repo)
    name = PurePosixPath(named).name.removesuffix(".nemo") + ".nemo"
    if os.path.isfile(model.parent / name):  # noqa: PTH113 (pathlib raises on an overlong name)
        return {"model": model, "codec": model.parent / name}
    if name != CODEC.path:
        raise CheckpointError(f"{model} was trained with the codec {named!r:.200}; put it beside it as {name!r:.200}")
    return {"model": model}


def convert(files: Mapping[str, Path], out: Conversion) -> Description:
    with NemoArchive(files["model"]) as archive, NemoArchive(files["codec"]) as codec_archive:
        source = Checkpoint(str(files["model"]), archive.tensors())
        config = Section(source, archive.config)
        if "text_tokenizers" not in config or "decoder" not in config:
            raise source.error(f"it is not a Magpie-TTS model; pass the one for {' or '.join(_release_names())}")
        magpie_config.check_architecture(config)
        encoder, decoder = magpie_config.stack(config, "encoder"), magpie_config.stack(config, "decoder")
        text_ids = source.shape("text_embedding.weight", None, encoder.width)[0]
        per_step = config.whole("frame_stacking_factor", 1)
        if (text_ids, per_step) not in _RELEASES:
            raise source.error(
                f"it is an unknown release, with {text_ids} text ids and a frame_stacking_factor of {per_step}; "
                f"use {' or '.join(_release_names())}"
            )
        release, usual_voices = _RELEASES[text_ids, per_step]
        text = describe(archive.config, archive.read)
        made = MagpieTokenizer(text, archive.read).eos_id + 1
        if made != text_ids:
            raise source.error(f"its tokenizers make {made} ids and text_embedding.weight has {text_ids}")
        _write_text(text, archive, out)
        speakers, context = _speakers(source, out, decoder)
        voices = _voices(archive, config, speakers, usual_voices)
        frame_limit = (decoder.positions - context) * per_step
        defaults, rules, prior_layers = magpie_config.inference(config, decoder.layers, per_step, frame_limit)

        vocabulary = source.shape("audio_embeddings.0.weight", None, decoder.width)[0]
        codec_source = Checkpoint(str(files["codec"]), codec_archive.tensors())
        codec = convert_codec(codec_source, codec_archive.config, out, vocabulary)
        codes, slots = math.prod(codec["levels"]), codec["codebooks"] * per_step
        magpie_config.check_special_codes(config, codes)
        if codes + SPECIAL_CODES != vocabulary:
            raise codec_source.error(f"it has {codes} codes and the model needs {vocabulary - SPECIAL_CODES}")
        local = magpie_config.local_stack(config, slots)

        copier = TensorCopier(source, out)
        _encoder(copier, encoder)
        _decoder(copier, decoder, slots, vocabulary)
        _local(copier.at(Tier.SENSITIVE), local, decoder.width, slots, vocabulary)
        source.discard(_UNUSED)
        source.check_all_used()

    generation = {
        "text_vocabulary": text_ids,
        "max_tokens": encoder.positions,
        "context": context,
        "codebooks": codec["codebooks"],
        "stack": per_step,
        "vocabulary": vocabulary,
        "start_code": codes,
        "stop_code": codes + 1,
    }
    content = {
        "encoder": {"heads": encoder.heads},
        "decoder": {"heads": decoder.heads, "cross_heads": decoder.cross_heads, **prior_layers},
        "local": {"heads": local.heads},
        "codec": codec,
        "generation": generation | rules,
        "frame_limit": frame_limit,
        "defaults": defaults,
    }
    out.writer.add_json(CONFIG_NAME, content)
    discarded = (*source.discarded, *codec_source.discarded)
    return Description(release, codec["sample_rate"], voices, voices[0], tuple(text["languages"]), discarded)


def _release_names() -> list[str]:
    return [name for name, _ in _RELEASES.values()]


def _write_text(text: Mapping[str, Any], archive: NemoArchive, out: Conversion) -> None:
    stored = {reference: f"dictionaries/{index}.gz" for index, reference in enumerate(text["files"])}
    for reference, name in stored.items():
        out.writer.add_file(name, gzip.compress(archive.read(reference), compresslevel=6, mtime=0))
    out.writer.add_json("tokenizer.json", {**text, "stored": stored})


def _speakers(source: Checkpoint, out: Conversion, decoder: Stack) -> tuple[int, int]:
    """Returns how many there are, and how many positions each takes."""
    if "baked_context_embedding.weight" not in source:
        raise source.error("the tensor baked_context_embedding.weight is missing, so it has no built-in speakers")
    length, width = int(source.take("_baked_embedding_T")), int(source.take("_baked_embedding_D"))
    table = source.take("baked_context_embedding.weight", None, length * decoder.width)
    lengths = source.take("baked_context_embedding_len", len(table))
    if width != decoder.width or length >= decoder.positions or (lengths != length).any():
        raise source.error("baked_context_embedding_len, _baked_embedding_T and _baked_embedding_D do not fit it")
    out.add("decoder.speakers.weight", table, _CRITICAL)
    return len(table), length


def _voices(archive: NemoArchive, config: Section, count: int, usual: tuple[str, ...]) -> tuple[str, ...]:
    rows = config.get("speaker_map")
    if isinstance(rows, str):
        # NeMo never reads this key, so it may well name a file that was left out.
        member = PurePosixPath(rows.removeprefix("nemo:")).name
        try:
            rows = json.loads(archive.read(member)) if member in archive.names else None
        except (ValueError, RecursionError):
            raise config.refuse("speaker_map", "a JSON file") from None
    if rows is None:
        return usual if count == len(usual) else tuple(f"speaker-{row}" for row in range(count))
    if not isinstance(rows, dict) or sorted(map(repr, rows.values())) != sorted(map(repr, range(count))):
        raise config.refuse("speaker_map", f"one name for each of its {count} speakers")
    return tuple(map(str, sorted(rows, key=rows.__getitem__)))


def _encoder(copier: TensorCopier, stack: Stack) -> None:
    copier.at(_CRITICAL).embedding("text_embedding", "encoder.embedding", None, stack.width)
    _layers(copier, "encoder", "encoder", stack, qkv=Tier.BULK)
    copier.layer_norm("encoder.norm_out", "encoder.norm", stack.width, bias=False)


def _decoder(copier: TensorCopier, stack: Stack, slots: int, vocabulary: int) -> None:
    width, inner = stack.width, stack.cross_width
    tables = [copier.source.take(f"audio_embeddings.{slot}.weight", vocabulary, width) for slot in range(slots)]
    copier.out.add("decoder.embedding.weight", np.concatenate(tables), Tier.SENSITIVE)
    del tables
    _layers(copier, "decoder", "decoder", stack, qkv=Tier.SENSITIVE)
    critical = copier.at(_CRITICAL)
    for i in range(stack.layers):
        old, new = f"decoder.layers.{i}", f"decoder.layers.{i}.cross"
        for name in ("query", "memory"):
            copier.layer_norm(f"{old}.norm_xattn_{name}", f"{new}.{name}_norm", width, bias=False)
        critical.linear(f"{old}.cross_attention.q_net", f"{new}.query", width, inner, bias=False)
        critical.linear(f"{old}.cross_attention.kv_net", f"{new}.key_value", width, 2 * inner, bias=False)
        critical.linear(f"{old}.cross_attention.o_net", f"{new}.out", inner, width, bias=False)
    copier.layer_norm("decoder.norm_out", "decoder.norm", width, bias=False)
    copier.at(Tier.SENSITIVE).linear("final_proj", "decoder.head", width, slots * vocabulary)


def _local(copier: TensorCopier, stack: Stack, inputs: int, slots: int, vocabulary: int) -> None:
    if stack.width != inputs:
        copier.linear("local_transformer_in_projection", "local.project", inputs, stack.width)
    _layers(copier, "local_transformer", "local", stack, qkv=copier.tier)
    for slot in range(slots):
        copier.linear(f"local_transformer_out_projections.{slot}", f"local.heads.{slot}", stack.width, vocabulary)


def _layers(copier: TensorCopier, theirs: str, ours: str, stack: Stack, *, qkv: Tier) -> None:
    width = stack.width
    copier.at(_CRITICAL).embedding(f"{theirs}.position_embeddings", f"{ours}.positions", stack.positions, width)
    for i in range(stack.layers):
        old, new = f"{theirs}.layers.{i}", f"{ours}.layers.{i}"
        copier.layer_norm(f"{old}.norm_self", f"{new}.attention_norm", width, bias=False)
        copier.at(qkv).linear(f"{old}.self_attention.qkv_net", f"{new}.qkv", width, 3 * width, bias=False)
        copier.linear(f"{old}.self_attention.o_net", f"{new}.out", width, width, bias=False)
        copier.layer_norm(f"{old}.norm_pos_ff", f"{new}.feed_norm", width, bias=False)
        for conv, name, inputs, outputs in (
            ("proj", "up", width, stack.hidden),
            ("o_net", "down", stack.hidden, width),
        ):
            # Stored as a Linear over the kernel's frames, concatenated.
            layer = f"{old}.pos_ff.{conv}.conv"
            kernel = copier.source.take(f"{layer}.weight", outputs, inputs, stack.taps)
            copier.layer(layer, f"{new}.{name}", kernel.transpose(0, 2, 1).reshape(outputs, -1), bias=False)


RECIPE = Recipe(locate, convert, companions=("codec",))
