"""What we take from CosyVoice's YAML. Sizes come from the tensors."""

import math
from typing import Any

from mlx_engines.converters.formats.hyper_yaml import HyperYaml

# Our networks have these built in. Each is upstream's default too, so a file may leave it out.
_BUILT_IN: dict[str, Any] = {
    "flow.decoder.cfm_params.content.inference_cfg_rate": 0.7,
    "flow.decoder.cfm_params.content.t_scheduler": "cosine",
    "flow.decoder.estimator.attention_head_dim": 64,
    "flow.decoder.estimator.dim_head": 64,
    "flow.token_mel_ratio": 2,
    "hift.nsf_alpha": 0.1,
    "hift.nsf_sigma": 0.003,
    "hift.nsf_voiced_threshold": 10,
    "hift.lrelu_slope": 0.1,
    "hift.audio_limit": 0.99,
    "hift.istft_params.n_fft": 16,
    "hift.istft_params.hop_len": 4,
    "feat_extractor.center": False,
}
_DILATIONS = [1, 3, 5]
_SAMPLING = {"top_p": 0.8, "top_k": 25, "win_size": 10, "tau_r": 0.1}  # upstream's, where the file is silent


def check_built_in(settings: HyperYaml) -> None:
    for key, ours in (_BUILT_IN | {"feat_extractor.win_size": settings.get("feat_extractor.n_fft")}).items():
        if (theirs := settings.get(key, ours)) != ours:
            raise settings.error(f"its {key} is {theirs!r:.40}, and only {ours!r} is supported")
    for key in ("hift.resblock_dilation_sizes", "hift.source_resblock_dilation_sizes"):
        if any(dilations != _DILATIONS for dilations in settings.get(key, [])):
            raise settings.error(f"only {_DILATIONS} is supported in its {key}")


def describe(settings: HyperYaml, version: int) -> dict[str, Any]:
    """The bundle's config, less what the networks' converters add."""
    sampling = {name: type(value)(settings.get(f"llm.sampling.{name}", value)) for name, value in _SAMPLING.items()}
    mel = {name: settings.get(f"feat_extractor.{name}") for name in ("n_fft", "hop_size", "num_mels", "fmin", "fmax")}
    rate, token_rate = _count(settings, "sample_rate"), _count(settings, "flow.input_frame_rate")
    if version == 1 and token_rate != 50:
        raise settings.error("CosyVoice-300M-25Hz has a vocabulary of its own, which is not supported")
    hop = math.prod(settings.get("hift.upsample_rates")) * _BUILT_IN["hift.istft_params.hop_len"]
    if mel["hop_size"] != hop:
        raise settings.error(f"its feat_extractor.hop_size is {mel['hop_size']!r:.40}, and its vocoder's hop is {hop}")
    if sampling["win_size"] < 1:
        raise settings.error("its llm.sampling.win_size must be at least 1")
    return {
        "version": version,
        "sample_rate": rate,
        "speech_tokens": _count(settings, "llm.speech_token_size"),
        "token_rate": token_rate,
        "flow_chunk": None if version == 1 else _count(settings, "chunk_size", 25),
        "mel": mel | {"sample_rate": rate},
        "defaults": {name: sampling[name] for name in ("top_k", "top_p")},
        "repeats": {"window": sampling["win_size"], "most": sampling["win_size"] * sampling["tau_r"]},
    }


def _count(settings: HyperYaml, key: str, *default: int) -> int:
    value = settings.get(key, *default)
    if type(value) is not int or value < 1:
        raise settings.error(f"its {key} is {value!r:.40}, not a positive whole number")
    return value
