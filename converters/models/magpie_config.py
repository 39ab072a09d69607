"""What a Magpie archive's config says about the model and its decoding, read as NeMo's `do_tts` reads it."""

from dataclasses import dataclass
from typing import Any

from mlx_engines.converters.formats.nemo_config import Section

SPECIAL_CODES = 8  # after the codec's own: start, stop, and six that are never sampled
_TRANSFORMER_KEYS = (
    *("n_layers", "d_model", "d_ffn", "sa_n_heads", "kernel_size", "max_length_causal_mask", "is_causal", "use_moe"),
    *("has_xattn", "xa_d_memory", "xa_n_heads", "xa_d_head"),
    *("apply_norm_to_cond", "apply_norm_out", "use_learnable_pos_emb"),
    # These act only in training, or with experts.
    *("p_dropout", "p_dropout_out", "make_prior_window_strict"),
    *("num_experts", "top_k_experts", "router_jitter_noise", "routing_strategy"),
)
_STOP_RULES = {
    f"{source}_{theirs}": {"stop_on_sample": source != "argmax", "stop_codebooks": ours}
    for source in ("argmax", "argmax_or_multinomial")
    for theirs, ours in (("any", "any"), ("all", "all"), ("zero_cb", "first"))
}


@dataclass(frozen=True)
class Stack:
    layers: int
    width: int
    hidden: int
    heads: int
    taps: int
    positions: int
    cross_heads: int = 0
    cross_width: int = 0


def check_architecture(config: Section) -> None:
    config.choice("model_type", None, "decoder_ce")
    config.choice("local_transformer_type", "none", "autoregressive")
    config.choice("use_bpe_char_tokenizer", False, False)
    config.choice("vector_quantizer", None, None)


def check_special_codes(config: Section, codebook_size: int) -> None:
    for key, offset in (("audio_bos_id", 0), ("audio_eos_id", 1), ("num_all_tokens_per_codebook", SPECIAL_CODES)):
        config.choice(f"forced_{key}", codebook_size + offset, codebook_size + offset)


def stack(config: Section, name: str) -> Stack:
    """The encoder's or the decoder's dimensions."""
    own, width = config.section(name), config.whole("embedding_dim")
    own.check_keys(_TRANSFORMER_KEYS)
    own.choice("d_model", None, width)
    own.choice("use_moe", False, False)
    own.choice("is_causal", True, True)
    own.choice("apply_norm_out", False, True)
    own.choice("use_learnable_pos_emb", False, True)
    cross_heads = cross_width = 0
    if own.choice("has_xattn", False, name == "decoder"):
        own.choice("kernel_size", None, 1)
        own.choice("xa_d_memory", None, width)
        own.choice("apply_norm_to_cond", True, True)
        cross_heads = own.whole("xa_n_heads")
        cross_width = cross_heads * own.whole("xa_d_head", width // cross_heads)
    heads, positions = _heads(own, "sa_n_heads", None, width), own.whole("max_length_causal_mask", 4096)
    layers, hidden, taps = (own.whole(key) for key in ("n_layers", "d_ffn", "kernel_size"))
    return Stack(layers, width, hidden, heads, taps, positions, cross_heads, cross_width)


def local_stack(config: Section, slots: int) -> Stack:
    width = config.whole("local_transformer_hidden_dim", 256)
    heads = _heads(config, "local_transformer_n_heads", 1, width)
    return Stack(config.whole("local_transformer_n_layers", 2), width, 4 * width, heads, 1, slots + 2)


def inference(config: Section, layers: int, frames_per_step: int, frame_limit: int) -> tuple[dict[str, Any], ...]:
    """The defaults of the engine's options, the rules of its loop, and the decoder's layers that the prior involves."""
    own = config.section("inference_parameters", {})
    # An older name wins where a config has both.
    floor = "prior_epsilon" if "prior_epsilon" in own else "attention_prior_epsilon"
    lookahead = "lookahead_window_size" if "lookahead_window_size" in own else "attention_prior_lookahead_window"
    max_frames = min(own.whole("max_decoder_steps", 500, low=frames_per_step), frame_limit)
    defaults = {
        "temperature": own.number("temperature", 0.7, 10),
        "top_k": own.whole("topk", 80),
        "cfg_scale": own.number("cfg_scale", 2.5, 10),
        "attention_prior": own.flag("apply_attention_prior", True),
        "local_transformer": True,
        "max_frames": max_frames - max_frames % frames_per_step,
        "min_frames": own.whole("min_generated_frames", 4, low=0),
    }
    rules = {
        **_STOP_RULES[own.choice("eos_detection_method", "argmax_or_multinomial_any", *_STOP_RULES)],
        "stop_follows_text": not own.flag("ignore_finished_sentence_tracking", True),
        "prior_floor": own.number(floor, 0.1, 1),
        "prior_lookahead": own.whole(lookahead, 5),
    }
    if "attention_sink_threshold" in own:
        rules["attention_sink_threshold"] = own.whole("attention_sink_threshold")
    keys = {"prior_layers": "apply_prior_to_layers", "alignment_layers": "estimate_alignment_from_layers"}
    return defaults, rules, {ours: own.wholes(key, list(range(layers)), 0, layers - 1) for ours, key in keys.items()}


def _heads(config: Section, key: str, default: int | None, width: int) -> int:
    if width % (heads := config.whole(key, default)):
        raise config.refuse(key, f"a divisor of {width}")
    return heads
