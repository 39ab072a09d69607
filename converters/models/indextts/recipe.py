"""IndexTTS as released: a folder with gpt.pth and config.yaml. Versions 2 and 2.5 need other publishers' models too."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlx_engines.bundles import licenses
from mlx_engines.bundles.catalog.indextts import ENTRIES, FILES, LANGUAGES
from mlx_engines.bundles.manifest import CONFIG_NAME
from mlx_engines.converters.conversion import Conversion, Description, Recipe
from mlx_engines.converters.formats.file_window import reading
from mlx_engines.converters.formats.plain_yaml import MAX_YAML_BYTES, load_yaml
from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.converters.models.indextts.acoustics import convert_acoustics, locate_acoustics
from mlx_engines.converters.models.indextts.gpt import check_fit, convert_emotion_examples, convert_gpt
from mlx_engines.converters.models.indextts.text import convert_text
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.errors import CheckpointError

_EMOTIONS = 8


def _locate(source: Path) -> dict[str, Path]:
    folder, gpt = (source, source / "gpt.pth") if source.is_dir() else (source.parent, source)
    if not gpt.is_file():
        raise CheckpointError(f"{folder} lacks gpt.pth; download the whole model")
    version = _version(_checkpoint(gpt))
    released = FILES[version]
    own = {role: folder / file.path for role, file in released.items() if file.repo == released["gpt"].repo}
    files = own | {"gpt": gpt} | locate_acoustics(folder, version)
    if missing := [path.name for path in files.values() if not path.is_file()]:
        raise CheckpointError(f"{folder} lacks {', '.join(missing)}; download the whole model")
    if elsewhere := [role for role in released if role not in files]:  # as upstream fetches them
        licenses.require(next(entry for entry in ENTRIES if entry.name == f"indextts-{version}"))
        files |= {role: released[role].fetch() for role in elsewhere}
    return files


def _checkpoint(path: Path) -> Checkpoint:
    saved = read_torch(path)
    return Checkpoint(str(path), state_dict(saved.get("model", saved) if isinstance(saved, dict) else saved))


def _version(gpt: Checkpoint) -> str:
    if "mel_head.weight" not in gpt:
        raise gpt.error("it is not the GPT of IndexTTS")
    return "2.5" if "spk_emb_proj.weight" in gpt else "2" if "emo_layer.weight" in gpt else "1.5"


def _convert(files: Mapping[str, Path], out: Conversion) -> Description:
    gpt = _checkpoint(files["gpt"])
    version = _version(gpt)
    with reading(str(files["config"])), files["config"].open("rb") as file:
        settings: Any = load_yaml(file.read(MAX_YAML_BYTES))
    try:
        config = {"version": version, "gpt": convert_gpt(gpt, out, version, settings["gpt"])}
        gpt.check_all_used()
        rows, width = gpt.shape("text_embedding.weight", None, None)
        convert_text(version, files["tokenizer"], out, rows)
        examples = [] if version == "1.5" else _emotion_examples(files, out, settings["emo_num"], width)
        acoustics = convert_acoustics(files, out, version, settings)
    except (LookupError, TypeError, ValueError) as error:
        raise CheckpointError(f"{files['config']} is not the config of IndexTTS {version} ({error!r:.80})") from error
    check_fit(gpt, acoustics.feature_width, acoustics.latent_width)
    out.writer.add_json(CONFIG_NAME, config | {"acoustics": acoustics.config, "emotion_examples": examples})
    discarded = (*gpt.discarded, *acoustics.discarded)
    return Description(
        f"indextts-{version}", acoustics.sample_rate, ("cloned",), "cloned", LANGUAGES[version], discarded
    )


def _emotion_examples(files: Mapping[str, Path], out: Conversion, counts: list[int], width: int) -> list[int]:
    if len(counts) != _EMOTIONS or not all(type(count) is int and count > 0 for count in counts):
        raise ValueError("emo_num must be eight counts")
    tables = {"styles": read_torch(files["speaker_matrix"]), "emotions": read_torch(files["emotion_matrix"])}
    label = f"{files['speaker_matrix']} and {files['emotion_matrix'].name}"
    convert_emotion_examples(Checkpoint(label, state_dict(tables)), out, sum(counts), width)
    return counts


RECIPE = Recipe(_locate, _convert)
