"""IndexTTS's emotion model: a Qwen3 in Hugging Face's layout."""

from collections.abc import Mapping
from pathlib import Path

from mlx_engines.bundles.catalog.indextts_emotion import FILES, FOLDER, LANGUAGES, NAME
from mlx_engines.bundles.manifest import CONFIG_NAME
from mlx_engines.converters.conversion import Conversion, Description, Recipe, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.converters.formats.safetensors_file import read_safetensors
from mlx_engines.converters.networks.decoder import convert_llama
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.models.indextts_emotion import EmotionTokenizer


def _locate(source: Path) -> dict[str, Path]:
    folder = source if source.is_dir() else source.parent
    if missing := [name for name in FILES.values() if not (folder / name).is_file()]:
        raise CheckpointError(f"{folder} lacks {', '.join(missing)}; name the whole of IndexTTS's folder {FOLDER}")
    return {role: folder / name for role, name in FILES.items()}


def _convert(files: Mapping[str, Path], conversion: Conversion) -> Description:
    source = Checkpoint(str(files["weights"]), read_safetensors(files["weights"]))
    upstream, tokenizer = read_json(files["config"]), read_json(files["tokenizer"])
    rows, width = source.shape("model.embed_tokens.weight", None, None)
    if (size := EmotionTokenizer(tokenizer).size) > rows:
        raise source.error(f"its tokenizer has {size} tokens, but its embedding only {rows}")
    try:
        head_width, eps, theta = int(upstream["head_dim"]), upstream["rms_norm_eps"], upstream["rope_theta"]
    except (KeyError, TypeError, ValueError) as error:
        raise CheckpointError(f"{files['config']} is not the emotion model's ({error!r:.60})") from error
    TensorCopier(source, conversion, Tier.SENSITIVE).embedding("model.embed_tokens", "tokens", rows, width)
    decoder = convert_llama(
        source, conversion, "model.layers", "model.norm", "decoder", head_width=head_width, eps=eps, rope_theta=theta
    )
    source.check_all_used()
    conversion.writer.add_json(CONFIG_NAME, decoder)
    conversion.writer.add_json("tokenizer.json", tokenizer)
    # It makes no sound, but every manifest has a rate and a voice.
    return Description(NAME, 22_050, ("none",), "none", LANGUAGES, tuple(source.discarded))


RECIPE = Recipe(_locate, _convert)
