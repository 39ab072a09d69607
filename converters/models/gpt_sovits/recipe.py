"""A pair and its base models to one bundle."""

import math
import re
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from mlx_engines.bundles.catalog.gpt_sovits import FILES, LANGUAGES
from mlx_engines.bundles.manifest import CONFIG_NAME
from mlx_engines.converters.conversion import Conversion, Description, Recipe
from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.converters.models.gpt_sovits.gpt import convert_gpt
from mlx_engines.converters.models.gpt_sovits.helpers import add_helpers
from mlx_engines.converters.models.gpt_sovits.pairs import locate
from mlx_engines.converters.models.gpt_sovits.saved import Saved
from mlx_engines.converters.models.gpt_sovits.sovits import (
    CODEBOOK,
    FLOWS,
    Sovits,
    convert_mel_vocoder,
    convert_v3_vocoder,
)
from mlx_engines.converters.networks.bert import convert_bert
from mlx_engines.converters.networks.eres2net import convert_eres2net
from mlx_engines.converters.networks.hubert import convert_hubert
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.errors import CheckpointError, DownloadError, SpeechWarning
from mlx_engines.g2p.models.gpt_sovits import RESOURCES

_MEL_VOCODER_RATE = 48_000
_FRAME_RATE = 50  # of SoVITS's hidden states


def _convert(given: Mapping[str, Path], out: Conversion) -> Description:
    saved = Saved.read(given.get("sovits") or FILES[Saved.read(given["gpt"]).released_partner]["sovits"].fetch())
    version = saved.version()
    tensors = saved.merged_onto(_base(given, saved, version)) if saved.is_lora else saved.tensors
    files = _completed({**given, "sovits": saved.path}, version, {file.role for file in RESOURCES if file.optional})
    gpt = Saved.read(files["gpt"])
    sources = [Checkpoint(str(saved.path), tensors), Checkpoint(str(gpt.path), gpt.tensors)]
    config: dict[str, Any] = {"version": version, "files": [saved.path.name, gpt.path.name]}
    config["voice"] = _spectrum_config(saved)
    discarded: list[str] = []

    def shared(name: str, convert: Callable[[Checkpoint, dict[str, Any], Conversion], dict[str, Any]]) -> int:
        """One of the encoders that all voices have in common. Returns its width."""
        paths = [files[role] for role in (name, f"{name}_config") if role in files]
        config[name] = out.shared(name, paths, lambda: _encoder(convert, out, *paths))
        discarded.extend(f"{name}/{tensor}" for tensor in config[name].pop("discarded"))
        return int(config[name]["width"])

    sovits = Sovits(sources[0], out, saved.phones)
    codes = sources[0].shape(CODEBOOK, None, None)[0]
    heads = gpt.setting("model", "head")
    config["gpt"] = convert_gpt(sources[1], out, heads, gpt.phones, codes, shared("bert", _bert))
    sovits.encoders(shared("hubert", _hubert), shared("speaker", _speaker) if "Pro" in version else None)
    if version == "v3":
        bands = sovits.mel_decoder(has_step_size=True)
        sources.append(_bigvgan(files["vocoder"]))
        vocoder = convert_v3_vocoder(sources[-1], out, read_json(files["vocoder_config"]), bands)
        config |= {"flow": FLOWS[version], "vocoder": vocoder}
        rate = FLOWS[version]["mel"]["rate"]
    elif version in FLOWS:
        bands = sovits.mel_decoder(has_step_size=version == "v4")
        sources.append(Checkpoint(str(files["vocoder"]), state_dict({"dec": read_torch(files["vocoder"])})))
        config |= {"flow": FLOWS[version], "vocoder": convert_mel_vocoder(sources[-1], out, bands)}
        rate = _MEL_VOCODER_RATE
    else:
        config["vocoder"] = sovits.vits_decoder(saved)
        rate = _FRAME_RATE * math.prod(stage["stride"] for stage in config["vocoder"]["stages"])
    for source in sources:
        source.check_all_used()
        discarded += source.discarded
    add_helpers(files, out)
    for file in RESOURCES:
        if file.name and not file.optional:
            out.writer.add_file(file.name, files[file.role].read_bytes())
    out.writer.add_json(CONFIG_NAME, config)
    return Description(f"gpt-sovits-{version.lower()}", rate, ("none",), "none", LANGUAGES[version], tuple(discarded))


def _base(given: Mapping[str, Path], lora: Saved, version: str) -> Saved:
    released = FILES[version]["sovits"]
    try:
        base = Saved.read(given.get("base") or released.fetch())
    except DownloadError as error:
        raise CheckpointError(
            f"{lora.path} is a LoRA, and its base, the released {version} model, is missing; put it at "
            f"{lora.path.parent / 'pretrained_models' / released.path} ({_cause(error)})"
        ) from error
    if base.is_lora or base.half != "SoVITS" or base.version() != version:
        raise CheckpointError(f"{base.path} is not the {version} base that {lora.path} needs; download it again")
    return base


def _completed(given: Mapping[str, Path], version: str, optional: set[str]) -> dict[str, Path]:
    files = dict(given)
    for role, released in FILES[version].items():
        try:
            files[role] = files.get(role) or released.fetch()
        except DownloadError as error:
            way_out = f"put it at {files['sovits'].parent / 'pretrained_models' / released.path}"
            if role not in optional:
                raise DownloadError(f"{_cause(error)}; {way_out}") from error
            message = f"{_cause(error)}; some words will be read less well unless you {way_out}"
            warnings.warn(message, SpeechWarning, stacklevel=2)
    return files


def _cause(error: DownloadError) -> str:
    """Without the advice to pass the file as the model, which does not suit a part of one."""
    return re.sub(r"; (try again later|check the connection), .*", "", str(error))


def _bigvgan(path: Path) -> Checkpoint:
    match read_torch(path):
        case {"generator": dict(tensors)}:
            return Checkpoint(str(path), state_dict(tensors))
    raise CheckpointError(f"{path} is not BigVGAN's generator; download it again")


def _spectrum_config(saved: Saved) -> dict[str, int]:
    rate, frame, hop, window = (
        saved.setting("data", name) for name in ("sampling_rate", "filter_length", "hop_length", "win_length")
    )
    if not all(type(n) is int for n in (rate, frame, hop)) or not 0 < hop <= frame == window < rate <= 96_000:
        raise CheckpointError(f"the config of {saved.path} describes no spectrogram; save it from the WebUI again")
    return {"rate": rate, "frame": frame, "hop": hop}


def _encoder(
    convert: Callable[[Checkpoint, dict[str, Any], Conversion], dict[str, Any]],
    out: Conversion,
    weights: Path,
    config: Path | None = None,
) -> dict[str, Any]:
    source = Checkpoint(str(weights), state_dict(read_torch(weights)))
    result = convert(source, read_json(config) if config else {}, out)
    source.check_all_used()
    return result | {"discarded": source.discarded}


def _hubert(source: Checkpoint, config: dict[str, Any], out: Conversion) -> dict[str, Any]:
    return convert_hubert(source, out, config, "hubert")


def _bert(source: Checkpoint, config: dict[str, Any], out: Conversion) -> dict[str, Any]:
    source.discard(r"cls\..*")
    heads, eps = config.get("num_attention_heads"), config.get("layer_norm_eps", 1e-12)
    # The features are those of the third layer from the end.
    result = convert_bert(source, out, "bert", "bert", heads=heads, eps=eps, spare=2)
    return result | {"width": source.shape("bert.embeddings.word_embeddings.weight", None, None)[1]}


def _speaker(source: Checkpoint, _: dict[str, Any], out: Conversion) -> dict[str, Any]:
    return {"width": convert_eres2net(source, out, "speaker")}


RECIPE = Recipe(locate, _convert)
