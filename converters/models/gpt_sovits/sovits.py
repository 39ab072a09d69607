"""The SoVITS half of a pair, and the vocoder that v3 to v5 keep in a file of its own."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.models.gpt_sovits.saved import Saved
from mlx_engines.converters.networks.bigvgan import convert_bigvgan
from mlx_engines.converters.networks.dit import convert_convnext_v2, convert_dit, convert_timestep_embedding
from mlx_engines.converters.networks.vits import VitsParts, copy_odd_conv
from mlx_engines.converters.tensors import Checkpoint

CODEBOOK = "quantizer.vq.layers.0._codebook.embed"
_TRAINING_ONLY = r"(enc_q|linear_mel)\..*|quantizer\..*\.(inited|cluster_size|embed_avg)"
# Upstream's code fixes these; no checkpoint states them.
_MEL_VOCODER = ((10, 6, 2, 2, 2), ((1, 3, 5),) * 3)
_V4: dict[str, Any] = {
    "steps": 32,
    "guidance": 0,
    "noise": 1,
    "window": 1000,
    "prompt": 500,
    "fresh": 1000,
    "carried": 500,
}
_V5 = _V4 | {"noise": 0.875, "fresh": 640, "carried": 32}
_V3_MEL = {"rate": 24_000, "frame": 1024, "hop": 256}
_V3 = _V4 | {"window": 934, "prompt": 468, "fresh": 934, "carried": 468, "mel": _V3_MEL}
FLOWS: dict[str, dict[str, Any]] = {
    "v3": _V3,
    "v4": _V4,
    "v5dev": _V5 | {"guidance": 1.3},
    "v5turbo": _V5 | {"steps": 4},
}


class _Parts(VitsParts):
    def step(self, name: str) -> int:
        is_plain = ".in_layers." in name or ".convs2." in name
        return 1 if is_plain else super().step(name)


class Sovits:
    def __init__(self, source: Checkpoint, out: Conversion, phones: int) -> None:
        self.source, self.out = source, out
        self.vits = _Parts(source, out, {})
        self.sensitive = TensorCopier(source, out, Tier.SENSITIVE)
        self.wide = TensorCopier(source, out, Tier.WIDE)
        self.width = source.shape("enc_p.text_embedding.weight", phones, None)[1]
        self.voice_width = source.shape("ref_enc.fc.fc.weight", None, None)[0]
        source.discard(_TRAINING_ONLY)

    def encoders(self, hubert_width: int, speaker_width: int | None) -> None:
        sensitive, width = self.sensitive, self.width
        code_width = self.wide.conv("ssl_proj", "quantizer.halve", hubert_width, None, 2)
        self.wide.tensor(CODEBOOK, "quantizer.books.0.vectors", None, code_width)
        sensitive.pointwise_conv("enc_p.ssl_proj", "encoder.semantic", code_width, width)
        sensitive.embedding("enc_p.text_embedding", "encoder.phones", None, width)
        for theirs, ours in (("_ssl", "semantic"), ("_text", "phone"), ("2", "joint")):
            self.vits.encoder(f"enc_p.encoder{theirs}", f"encoder.{ours}_layers", width, Tier.SENSITIVE)
        mrte = "enc_p.mrte"
        inner = sensitive.pointwise_conv(
            f"{mrte}.c_pre", "encoder.widen", width, None if speaker_width else self.voice_width
        )
        sensitive.pointwise_conv(f"{mrte}.text_pre", "encoder.widen_phones", width, inner)
        for name in ("query", "key", "value", "out"):
            sensitive.pointwise_conv(f"{mrte}.cross_attention.conv_{name[0]}", f"encoder.{name}", inner, inner)
        sensitive.pointwise_conv(f"{mrte}.c_post", "encoder.narrow", inner, width)
        self._style()
        if speaker_width:
            sensitive.linear("sv_emb", "style.speaker", speaker_width, self.voice_width)
            sensitive.tensor("prelu.weight", "style.slopes", self.voice_width)
            self.wide.linear("ge_to512", "encoder.voice", self.voice_width, inner)

    def vits_decoder(self, saved: Saved) -> dict[str, Any]:
        """Returns the vocoder's config."""
        channels = self.wide.pointwise_conv("enc_p.proj", "encoder.prior", self.width, None) // 2
        self.vits.flow("flow", "flow", channels, self.voice_width, Tier.SENSITIVE)
        match [saved.setting("model", name) for name in ("upsample_rates", "resblock_dilation_sizes")]:
            case [list(strides), list(dilations)] if all(isinstance(block, list) for block in dilations):
                parts = _Parts(self.source, self.out, _geometry("dec", strides, dilations))
                return parts.vocoder("dec", "vocoder", channels, self.voice_width)
        raise self.source.error("its config lacks the vocoder's strides and dilations; save it from the WebUI again")

    def mel_decoder(self, has_step_size: bool) -> int:
        """Returns the number of mel bands."""
        self.source.discard(r"enc_p\.proj\..*")
        width = self.sensitive.pointwise_conv("bridge.0", "bridge", self.width, None)
        self.vits.wavenet("wns1", "bridge.wavenet", width, width, self.voice_width, Tier.SENSITIVE, post="proj")
        convert_convnext_v2(self.source, self.out, "cfm.estimator.text_embed.text_blocks", "dit.features", width)
        if has_step_size:
            inner = self.source.shape("cfm.estimator.proj_out.weight", None, None)[1]
            convert_timestep_embedding(self.source, self.out, "cfm.estimator.d_embed", "dit.step_size", inner)
        return convert_dit(self.source, self.out, "cfm.estimator", "dit", width)

    def _style(self) -> None:
        width = self.wide.linear("ref_enc.spectral.0.fc", "style.spectral.0", None, None)
        self.wide.linear("ref_enc.spectral.3.fc", "style.spectral.1", width, width)
        for i in range(2):
            copy_odd_conv(self.wide, f"ref_enc.temporal.{i}.conv1.conv", f"style.temporal.{i}", width, 2 * width)
        self.wide.fused_linear([f"ref_enc.slf_attn.w_{name}s" for name in "qkv"], "style.qkv", width, width)
        self.wide.linear("ref_enc.slf_attn.fc", "style.attended", width, width)
        self.wide.linear("ref_enc.fc.fc", "style.out", width, self.voice_width)


def convert_mel_vocoder(source: Checkpoint, out: Conversion, bands: int) -> dict[str, Any]:
    """Its tensors are named `dec.*`."""
    return _Parts(source, out, _geometry("dec", *_MEL_VOCODER)).vocoder("dec", "vocoder", bands, 0, last_bias=True)


def convert_v3_vocoder(source: Checkpoint, out: Conversion, config: Mapping[str, Any], bands: int) -> dict[str, Any]:
    vocoder = convert_bigvgan(source, out, config, "vocoder", bands)
    if math.prod(stage["stride"] for stage in vocoder["stages"]) != _V3_MEL["hop"]:
        raise source.error(f"it does not make {_V3_MEL['hop']} samples of a frame; use bigvgan_v2_24khz_100band_256x")
    return vocoder


def _geometry(name: str, strides: Sequence[Any], dilations: Sequence[Sequence[Any]]) -> dict[str, int]:
    steps = {f"{name}.ups.{i}": stride for i, stride in enumerate(strides[:16])}
    for i, block in enumerate([*dilations[:16]] * len(steps)):
        steps |= {
            f"{name}.resblocks.{i}.{kind}.{j}": d for j, d in enumerate(block[:16]) for kind in ("convs", "convs1")
        }
    return {layer: step for layer, step in steps.items() if type(step) is int}
