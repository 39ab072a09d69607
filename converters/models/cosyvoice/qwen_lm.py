"""The language model of CosyVoice 2 and 3."""

from collections.abc import Mapping
from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.networks.decoder import convert_llama
from mlx_engines.converters.tensors import Checkpoint

_QWEN = "llm.model.model"
_CONTROL_TOKENS = {2: 3, 3: 200}  # after the speech tokens, by version


def convert_qwen_lm(
    source: Checkpoint, out: Conversion, qwen: Mapping[str, Any], version: int, speech_tokens: int, text_ids: int
) -> dict[str, Any]:
    """`qwen` is Qwen2's own config. Returns the decoder's."""
    copier = TensorCopier(source, out, Tier.SENSITIVE)
    rows, width = source.shape(f"{_QWEN}.embed_tokens.weight", None, None)
    if text_ids > rows:
        raise source.error(f"its tokenizer has {text_ids:,} ids, and its text embedding {rows:,}")
    config = convert_llama(
        source,
        out,
        f"{_QWEN}.layers",
        f"{_QWEN}.norm",
        "lm.decoder",
        head_width=width // source.heads(qwen["num_attention_heads"], width),
        eps=qwen["rms_norm_eps"],
        rope_theta=qwen["rope_theta"],
    )
    copier.embedding(f"{_QWEN}.embed_tokens", "lm.text", rows, config["width"])
    source.discard(r"llm\.model\.lm_head\.weight")
    size = speech_tokens + _CONTROL_TOKENS[version]
    copier.linear("llm_decoder", "lm.head", width, size, bias=version == 2)
    speech = source.take("speech_embedding.weight", size, width)
    out.add("lm.speech.weight", speech, Tier.SENSITIVE)
    # Version 3 keeps its start and its task among the speech tokens, on either side of its stop.
    markers = source.take("llm_embedding.weight", 2, width) if version == 2 else speech[speech_tokens:][[0, 2]]
    out.add("lm.markers.weight", markers)
    return config
