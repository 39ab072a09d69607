"""The recipe for Magpie-TTS Multilingual: its `.nemo` file, and NanoCodec's."""

import gzip
import json
import math
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from mlx_engines.bundles.catalog.magpie import CODEC
from mlx_engines.bundles.manifest import CONFIG_NAME
from mlx_engines.converters.conversion import Conversion, Description, Recipe, Tier, only_file
from mlx_engines.converters.dense import DenseParts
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

        _encoder(source, out, encoder)
        _decoder(source, out, decoder, slots, vocabulary)
        _local(source, out, local, decoder.width, slots, vocabulary)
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


def _encoder(source: Checkpoint, out: Conversion, stack: Stack) -> None:
    out.add("encoder.embedding.weight", source.take("text_embedding.weight", None, stack.width), _CRITICAL)
    _layers(source, out, "encoder", "encoder", stack, Tier.BULK, Tier.BULK)
    out.add("encoder.norm.weight", source.take("encoder.norm_out.weight", stack.width))


def _decoder(source: Checkpoint, out: Conversion, stack: Stack, slots: int, vocabulary: int) -> None:
    width, inner = stack.width, stack.cross_width
    tables = [source.take(f"audio_embeddings.{slot}.weight", vocabulary, width) for slot in range(slots)]
    out.add("decoder.embedding.weight", np.concatenate(tables), Tier.SENSITIVE)
    del tables
    _layers(source, out, "decoder", "decoder", stack, Tier.SENSITIVE, Tier.BULK)
    for i in range(stack.layers):
        old, new = f"decoder.layers.{i}", f"decoder.layers.{i}.cross"
        for name in ("query", "memory"):
            out.add(f"{new}.{name}_norm.weight", source.take(f"{old}.norm_xattn_{name}.weight", width))
        shapes = {("q", "query"): (inner, width), ("kv", "key_value"): (2 * inner, width), ("o", "out"): (width, inner)}
        for (theirs, ours), shape in shapes.items():
            out.add(
                f"{new}.{ours}.weight", source.take(f"{old}.cross_attention.{theirs}_net.weight", *shape), _CRITICAL
            )
    out.add("decoder.norm.weight", source.take("decoder.norm_out.weight", width))
    DenseParts(source, out).linear("final_proj", "decoder.head", width, slots * vocabulary, Tier.SENSITIVE)


def _local(source: Checkpoint, out: Conversion, stack: Stack, inputs: int, slots: int, vocabulary: int) -> None:
    linear = partial(DenseParts(source, out).linear, tier=Tier.SENSITIVE)
    if stack.width != inputs:
        linear("local_transformer_in_projection", "local.project", inputs, stack.width)
    _layers(source, out, "local_transformer", "local", stack, Tier.SENSITIVE, Tier.SENSITIVE)
    for slot in range(slots):
        linear(f"local_transformer_out_projections.{slot}", f"local.heads.{slot}", stack.width, vocabulary)


def _layers(source: Checkpoint, out: Conversion, theirs: str, ours: str, stack: Stack, qkv: Tier, rest: Tier) -> None:
    width = stack.width
    positions = source.take(f"{theirs}.position_embeddings.weight", stack.positions, width)
    out.add(f"{ours}.positions.weight", positions, _CRITICAL)
    for i in range(stack.layers):
        old, new = f"{theirs}.layers.{i}", f"{ours}.layers.{i}"
        out.add(f"{new}.attention_norm.weight", source.take(f"{old}.norm_self.weight", width))
        out.add(f"{new}.qkv.weight", source.take(f"{old}.self_attention.qkv_net.weight", 3 * width, width), qkv)
        out.add(f"{new}.out.weight", source.take(f"{old}.self_attention.o_net.weight", width, width), rest)
        out.add(f"{new}.feed_norm.weight", source.take(f"{old}.norm_pos_ff.weight", width))
        for conv, name, shape in (("proj", "up", (stack.hidden, width)), ("o_net", "down", (width, stack.hidden))):
            kernel = source.take(f"{old}.pos_ff.{conv}.conv.weight", *shape, stack.taps)
            out.add(f"{new}.{name}.weight", kernel.transpose(0, 2, 1).reshape(len(kernel), -1), rest)


RECIPE = Recipe(locate, convert, companions=("codec",))
