"""Fish Speech S2: the slow and the fast model and the codec, from the release or a GGUF file, and the tokenizer."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mlx_engines.bundles.catalog.fish import LANGUAGES
from mlx_engines.converters.conversion import Conversion, Description, Recipe, Tier, only_file
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.gguf_file import read_gguf
from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.converters.formats.safetensors_file import read_shards, shards_of
from mlx_engines.converters.models.fish_codec import LAYER_NAMES, SAMPLE_RATE, convert_codec, open_codec
from mlx_engines.converters.models.fish_gguf import ARCHITECTURE, open_gguf
from mlx_engines.converters.networks.decoder import convert_llama
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.models.fish import FishTokenizer

_SLOW, _FAST = "text_model.model", "audio_decoder"
_BESIDE = {"config": "config.json", "tokenizer": "tokenizer.json", "codec": "codec.pth"}
_MAX_CONTEXT = 16384  # five long clips and the longest segment fit well within this


def _locate(source: Path) -> dict[str, Path]:
    folder = source if source.is_dir() else source.parent
    if source.suffix.lower() == ".gguf" or (any(source.glob("*.gguf")) and not any(source.glob("*.safetensors"))):
        return _locate_gguf(only_file(source, "*.gguf"))
    index = folder / "model.safetensors.index.json"
    shards = shards_of(index) if index.is_file() else [folder / "model.safetensors"]
    files = {f"weights-{number}": shard for number, shard in enumerate(shards, 1)}
    files |= {role: folder / name for role, name in _BESIDE.items()}
    if missing := [path.name for path in files.values() if not path.is_file()]:
        raise CheckpointError(f"{folder} lacks {', '.join(missing)}; download all the files of a Fish Speech S2 model")
    return files


def _locate_gguf(path: Path) -> dict[str, Path]:
    """It holds no tokenizer. Without one beside it, the catalog's is used."""
    if not path.is_file():
        raise CheckpointError(f"there is no file {path}")
    if (tokenizer := path.with_name("tokenizer.json")).is_file():
        return {"gguf": path, "tokenizer": tokenizer}
    read_gguf(path, ARCHITECTURE)  # so that a foreign file asks for no licence and no download
    return {"gguf": path}


def _convert(files: Mapping[str, Path], out: Conversion) -> Description:
    if "gguf" in files:
        config, model, codec = open_gguf(files["gguf"], out)
    else:
        config, shards = (
            read_json(files["config"]),
            [path for role, path in files.items() if role.startswith("weights")],
        )
        model, codec = Checkpoint(str(shards[0].parent), read_shards(shards)), open_codec(files["codec"])
    if config.get("model_type") != "fish_qwen3_omni":
        raise model.error(f"its model_type is {config.get('model_type')!r:.40}; only S2's fish_qwen3_omni is known")
    text = FishTokenizer(read_json(files["tokenizer"])).describe()
    if (first := config.get("semantic_start_token_id", text["first_code"])) != text["first_code"]:
        raise model.error(
            f"its semantic tokens start at {first!r:.20} and the tokenizer's at {text['first_code']}; "
            "put the model's own tokenizer.json beside it"
        )

    def number(section: str, name: str, low: float, high: float) -> Any:
        value = config[section].get(name) if isinstance(config.get(section), dict) else None
        if type(value) not in (type(low), int) or not (math.isfinite(value) and low <= value <= high):  # type: ignore[arg-type,operator]
            raise model.error(f"its config has {value!r:.40} for {section}.{name}")
        return value

    def stack(section: str, old: str, new: str) -> dict[str, Any]:
        if len(model.indices(f"{old}.layers")) != (layers := number(section, "n_layer", 1, 1000)):
            raise model.error(f"its config has {layers} layers in {old}, and its tensors do not")
        return convert_llama(
            model,
            out,
            f"{old}.layers",
            f"{old}.norm",
            f"{new}.decoder",
            head_width=number(section, "head_dim", 2, 1024),
            # Upstream gives the fast model these two of the slow model's, whatever its own section says.
            eps=number("text_config", "norm_eps", 0.0, 1),
            rope_theta=number("text_config", "rope_base", 1.0, 1e12),
            rope_interleaved=True,
            names=LAYER_NAMES,
        )

    books, codes = number("audio_decoder_config", "num_codebooks", 2, 64), text["codes"]
    context = min(number("text_config", "max_seq_len", 1, 2**31), _MAX_CONTEXT)
    (width,) = model.shape(f"{_SLOW}.norm.weight", None)
    model.shape(f"{_FAST}.norm.weight", width)
    _convert_tokens(model, out, width, text)
    copier = TensorCopier(model, out, Tier.SENSITIVE)
    for old, new, rows in (
        ("codebook_embeddings", "slow.codes", books * codes),
        ("embeddings", "fast.codes", codes),
        ("output", "fast.head", codes),
    ):
        copier.tensor(f"{_FAST}.{old}.weight", f"{new}.weight", rows, width)
    stacks = {"slow": stack("text_config", _SLOW, "slow"), "fast": stack("audio_decoder_config", _FAST, "fast")}
    model.check_all_used()
    parts = convert_codec(codec, out, books, codes)
    out.writer.add_json("config.json", {"books": books, "context": context, "text": text, **stacks, **parts})
    out.writer.add_file("tokenizer.json", files["tokenizer"].read_bytes())
    return Description("fish-s2-pro", SAMPLE_RATE, ("default",), "default", LANGUAGES, tuple(codec.discarded))


def _convert_tokens(model: Checkpoint, out: Conversion, width: int, text: Mapping[str, Any]) -> None:
    """The output layer is the embedding, but speech can only use its semantic rows and the stop token's."""
    name, first, end = f"{_SLOW}.embeddings.weight", text["first_code"], text["first_code"] + text["codes"]
    if model.shape(name, None, width)[0] < end:
        raise model.error("its tokenizer has more tokens than its embedding")
    table = model.take(name, None, width)
    out.add("slow.speech.weight", np.concatenate([table[first:end], table[[text["stop"]]]]), Tier.SENSITIVE)
    out.add("slow.text.weight", table[:first], Tier.SENSITIVE)


RECIPE = Recipe(_locate, _convert, companions=("tokenizer",))
