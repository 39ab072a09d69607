"""OmniVoice: the language model and its tokenizer, and the codec in `audio_tokenizer/`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlx_engines.bundles.catalog.omnivoice import FILES, LANGUAGES
from mlx_engines.converters.conversion import Conversion, Description, Recipe, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.converters.formats.safetensors_file import read_safetensors, read_shards, shards_of
from mlx_engines.converters.models.omnivoice.codec import convert_codec
from mlx_engines.converters.models.omnivoice.settings import Settings
from mlx_engines.converters.networks.decoder import convert_llama
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.models.omnivoice.tokenizer import OmniVoiceTokenizer

_CODEC = ("codec", "codec_config")


def _locate(source: Path) -> dict[str, Path]:
    """A folder without `audio_tokenizer/`, as the trainer saves, gets the released codec."""
    folder = source if source.is_dir() else source.parent
    index = folder / "model.safetensors.index.json"
    shards = shards_of(index) if index.is_file() else [folder / FILES["model"] if source.is_dir() else source]
    files = {f"model-{number}": shard for number, shard in enumerate(shards, 1)}
    has_codec = (folder / "audio_tokenizer").is_dir()
    files |= {role: folder / FILES[role] for role in ("config", "tokenizer", *(_CODEC if has_codec else ()))}
    if missing := [str(path.relative_to(folder)) for path in files.values() if not path.is_file()]:
        raise CheckpointError(f"{folder} lacks {', '.join(missing)}; download all the files of an OmniVoice model")
    terms = folder / FILES["codec_license"]
    return files | ({"codec_license": terms} if terms.is_file() else {})


def _convert(files: Mapping[str, Path], out: Conversion) -> Description:
    shards = [path for role, path in files.items() if role.startswith("model")]
    model = Checkpoint(str(shards[0]), read_shards(shards))
    codec = Checkpoint(str(files["codec"]), read_safetensors(files["codec"]))
    config = Settings(read_json(files["config"]), model)
    config.expect("model_type", "omnivoice")
    codebooks, codes = config.whole("num_audio_codebook"), config.whole("audio_mask_id")
    config.expect("audio_vocab_size", codes + 1)  # any other id could be chosen, and the codec would lack it
    parts = convert_codec(Settings(read_json(files["codec_config"]), codec), out, codebooks, codes)
    words = OmniVoiceTokenizer(read_json(files["tokenizer"]), parts["frame_rate"]).size
    backbone = _convert_backbone(config.section("llm_config"), out)

    copier, width = TensorCopier(model, out, Tier.SENSITIVE), backbone["width"]
    if model.shape("llm.embed_tokens.weight", None, width)[0] < words:
        raise model.error("its tokenizer has more tokens than its embedding")
    copier.embedding("llm.embed_tokens", "lm.text", None, width)
    copier.embedding("audio_embeddings", "lm.codes", codebooks * (codes + 1), width)
    copier.linear("audio_heads", "lm.head", width, codebooks * (codes + 1), bias=False)
    model.discard("codebook_layer_offsets")
    model.check_all_used()

    out.writer.add_json("config.json", {"codebooks": codebooks, "mask": codes, "backbone": backbone, **parts})
    out.writer.add_file("tokenizer.json", files["tokenizer"].read_bytes())
    if "codec_license" in files:
        out.writer.add_file("LICENSE-codec", files["codec_license"].read_bytes())
    discarded = (*model.discarded, *codec.discarded)
    return Description("omnivoice", parts["sample_rate"], ("auto",), "auto", LANGUAGES, discarded)


def _convert_backbone(config: Settings, out: Conversion) -> dict[str, Any]:
    model = config.source
    config.expect("model_type", "qwen3")
    config.expect("hidden_act", "silu")
    config.expect("rope_scaling", None)
    rope = config.section("rope_parameters") if "rope_parameters" in config.values else config  # since transformers 5
    rope.expect("rope_type", "default")
    if len(model.indices("llm.layers")) != (layers := config.whole("num_hidden_layers")):
        raise model.error(f"its config has {layers} layers, and its tensors do not")
    return convert_llama(
        model,
        out,
        "llm.layers",
        "llm.norm",
        "lm.decoder",
        head_width=config.whole("head_dim"),
        eps=config.positive("rms_norm_eps"),
        rope_theta=rope.positive("rope_theta"),
    )


RECIPE = Recipe(_locate, _convert, companions=_CODEC)
