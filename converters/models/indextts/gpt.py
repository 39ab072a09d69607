"""gpt.pth: the GPT, and the encoders of the speaker and the emotion that prompt it."""

from collections.abc import Mapping
from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.networks.decoder import copy_gpt2_layers
from mlx_engines.converters.tensors import Checkpoint

_PERCEIVER_HEAD_WIDTH = 64
_STYLE = 192  # CAM++'s width


def convert_gpt(source: Checkpoint, out: Conversion, version: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Writes `gpt`, `speaker` and most of `emotion`. `settings` is the `gpt` of config.yaml."""
    copier, width = TensorCopier(source, out, Tier.SENSITIVE), source.shape("final_norm.weight", None)[0]
    heads, codes = source.heads(settings["heads"], width), settings["number_mel_codes"]
    copy_gpt2_layers(copier.at(Tier.BULK), "gpt", "gpt.backbone", width)
    copier.embedding("text_embedding", "gpt.text", settings["number_text_tokens"] + 1, width)
    copier.embedding("text_pos_embedding.emb", "gpt.text_positions", settings["max_text_tokens"] + 2, width)
    copier.embedding("mel_embedding", "gpt.codes", codes, width)
    copier.embedding("mel_pos_embedding.emb", "gpt.code_positions", settings["max_mel_tokens"] + 3, width)
    copier.layer_norm("final_norm", "gpt.norm", width)
    copier.linear("mel_head", "gpt.head", width, codes)
    if version == "2.5":
        copier.embedding("lang_embedding", "gpt.languages", None, width)
        copier.linear("spk_emb_proj", "speaker", _STYLE, width)
    elif _clip_encoder(copier, "", "speaker") != width:
        raise source.error("its perceiver is not as wide as its GPT")
    if version == "2":
        copier.embedding("speed_emb", "gpt.durations", 2, width)
    if version != "1.5":
        copier.linear("emovec_layer", "emotion.in", _clip_encoder(copier, "emo_", "emotion.encoder"), width)
        copier.linear("emo_layer", "emotion.out", width, width)
    # For training; then what a model that has generated, or an older transformers, saves besides.
    source.discard(r"text_head\..*|inference_model\..*|gpt\.wte\.weight|gpt\.h\.\d+\.attn\.(masked_)?bias")
    marks = {f"{end}_text": settings[f"{end}_text_token"] for end in ("start", "stop")}
    marks |= {f"{end}_code": settings[f"{end}_mel_token"] for end in ("start", "stop")}
    for name, token in marks.items():
        if token not in range(codes if name.endswith("code") else settings["number_text_tokens"]):
            raise source.error(f"its config gives {token!r:.20} for {name}, which is none of its tokens")
    return marks | {
        "backbone": {"kind": "gpt2", "heads": heads, "head_width": width // heads, "eps": 1e-5},
        "max_text_tokens": settings["max_text_tokens"],
        "max_codes": settings["max_mel_tokens"],
        "skips_a_position": version != "1.5",
    }


def convert_emotion_examples(tables: Checkpoint, out: Conversion, count: int, width: int) -> None:
    """feat1.pt and feat2.pt, as `styles` and `emotions`. They are vectors here, so that they are never narrowed."""
    out.add("emotion.example_styles", tables.take("styles", count, _STYLE).reshape(-1))
    out.add("emotion.example_emotions", tables.take("emotions", count, width).reshape(-1))


def check_fit(source: Checkpoint, features: int, latents: int | None) -> None:
    """The other networks give the encoders that many features, and may take the GPT's latents at that width."""
    source.shape("final_norm.weight", latents)
    for name in ("conditioning_encoder.embed.out.0.weight", "emo_conditioning_encoder.embed.out.0.weight"):
        if name in source:
            width = source.shape(name, None, None)[0]
            source.shape(name, width, width * ((features - 1) // 2))


def _clip_encoder(copier: TensorCopier, prefix: str, new: str) -> int:
    """Returns the width of its latents."""
    source, old = copier.source, f"{prefix}conditioning_encoder"
    width = copier.at(Tier.WIDE).conv(f"{old}.embed.conv.0", f"{new}.subsampling.conv", 1, None, (3, 3))
    flat = source.take(f"{old}.embed.out.0.weight", width, None)
    if flat.shape[1] % width:
        raise source.error(f"the tensor {old}.embed.out.0.weight does not fit the convolution before it")
    # Upstream's planes are flattened with channels first, and ours with channels last.
    flat = flat.reshape(width, width, -1).swapaxes(1, 2).reshape(width, -1)
    copier.layer(f"{old}.embed.out.0", f"{new}.subsampling.proj", flat)
    del flat
    copier.out.add(f"{new}.positions", source.take(f"{old}.embed.pos_enc.pe", 1, 5000, width)[0], Tier.WIDE)
    for index in source.layers(f"{old}.encoders"):
        _conformer_layer(copier, f"{old}.encoders.{index}", f"{new}.conformer.{index}", width)
    copier.layer_norm(f"{old}.after_norm", f"{new}.conformer_norm", width)
    return _perceiver(copier, f"{prefix}perceiver_encoder", new, width)


def _conformer_layer(copier: TensorCopier, old: str, new: str, width: int) -> None:
    attention, conv = f"{old}.self_attn", f"{old}.conv_module"
    heads = copier.source.heads(copier.source.shape(f"{attention}.pos_bias_u", None, None)[0], width)
    copier.fused_linear([f"{attention}.linear_{name}" for name in "qkv"], f"{new}.qkv", width, width)
    copier.linear(f"{attention}.linear_out", f"{new}.out", width, width)
    copier.linear(f"{attention}.linear_pos", f"{new}.position", width, width, bias=False)
    for letter, name in (("u", "content_bias"), ("v", "position_bias")):
        copier.tensor(f"{attention}.pos_bias_{letter}", f"{new}.{name}", heads, width // heads)
    copier.pointwise_conv(f"{conv}.pointwise_conv1", f"{new}.convolution.up", width, 2 * width)
    copier.at(Tier.WIDE).conv(f"{conv}.depthwise_conv", f"{new}.convolution.conv", 1, width, 15)
    copier.pointwise_conv(f"{conv}.pointwise_conv2", f"{new}.convolution.down", width, width)
    copier.feed_forward(f"{old}.feed_forward.w_1", f"{old}.feed_forward.w_2", f"{new}.feed", width)
    norms = {"norm_mha": "attention_norm", "norm_conv": "convolution.norm", "conv_module.norm": "convolution.conv_norm"}
    for theirs, ours in (norms | {"norm_ff": "mlp_norm", "norm_final": "norm"}).items():
        copier.layer_norm(f"{old}.{theirs}", f"{new}.{ours}", width)


def _perceiver(copier: TensorCopier, old: str, new: str, clip_width: int) -> int:
    source = copier.source
    _, width = copier.at(Tier.WIDE).tensor(f"{old}.latents", f"{new}.latents", None, None)
    if width != clip_width:
        copier.linear(f"{old}.proj_context", f"{new}.clip", clip_width, width)
    for index in source.layers(f"{old}.layers"):
        theirs, ours = f"{old}.layers.{index}", f"{new}.perceiver.{index}"
        inner = copier.linear(f"{theirs}.0.to_q", f"{ours}.q", width, None, bias=False)
        if inner % _PERCEIVER_HEAD_WIDTH:
            raise source.error(f"the attention of {theirs} does not divide into heads of {_PERCEIVER_HEAD_WIDTH}")
        copier.linear(f"{theirs}.0.to_kv", f"{ours}.kv", width, 2 * inner, bias=False)
        copier.linear(f"{theirs}.0.to_out", f"{ours}.out", inner, width, bias=False)
        hidden = source.shape(f"{theirs}.1.2.weight", width, None)[1]
        copier.linear(f"{theirs}.1.0", f"{ours}.up", width, 2 * hidden)
        copier.linear(f"{theirs}.1.2", f"{ours}.down", hidden, width)
    copier.layer_norm(f"{old}.norm", f"{new}.norm", width, bias=False)
    return width
