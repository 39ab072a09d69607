"""The GPT half of a pair."""

from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.dense import DenseParts
from mlx_engines.converters.models.gpt_sovits.saved import SYMBOLS
from mlx_engines.converters.tensors import Checkpoint


def convert_gpt(source: Checkpoint, out: Conversion, heads: object, codes: int, bert_width: int) -> dict[str, Any]:
    parts = DenseParts(source, out)
    rows, width = source.shape("model.ar_audio_embedding.word_embeddings.weight", None, None)
    if rows != codes + 1:
        raise source.error(
            f"the pair does not match: this GPT writes {rows - 1} kinds of token, and the SoVITS reads {codes}; "
            "use two files from one training run"
        )
    for theirs, ours, count in (("text", "phone", SYMBOLS), ("audio", "token", rows)):
        table = source.take(f"model.ar_{theirs}_embedding.word_embeddings.weight", count, width)
        out.add(f"gpt.{ours}s.weight", table, Tier.SENSITIVE)
        out.add(f"gpt.{ours}_gain", source.take(f"model.ar_{theirs}_position.alpha", 1))
    parts.linear("model.bert_proj", "gpt.features", bert_width, width, Tier.SENSITIVE)
    for index in parts.depth("model.h.layers"):
        layer, block = f"model.h.layers.{index}", f"gpt.blocks.{index}"
        out.add(f"{block}.attention.qkv.weight", source.take(f"{layer}.self_attn.in_proj_weight", 3 * width, width))
        out.add(f"{block}.attention.qkv.bias", source.take(f"{layer}.self_attn.in_proj_bias", 3 * width))
        parts.linear(f"{layer}.self_attn.out_proj", f"{block}.attention.out", width, width, Tier.BULK)
        parts.norm(f"{layer}.norm1", f"{block}.attention_norm", width)
        parts.feed_forward(f"{layer}.linear1", f"{layer}.linear2", f"{block}.feed", width, Tier.BULK)
        parts.norm(f"{layer}.norm2", f"{block}.feed_norm", width)
    out.add("gpt.head.weight", source.take("model.ar_predict_layer.weight", rows, width), Tier.SENSITIVE)
    return {"heads": parts.heads(heads, width)}
