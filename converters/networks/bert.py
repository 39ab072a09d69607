"""BERT under transformers' tensor names."""

import re
from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.dense import DenseParts
from mlx_engines.converters.tensors import Checkpoint


def convert_bert(
    source: Checkpoint, out: Conversion, old: str, new: str, *, heads: object, eps: float = 1e-12, spare: int = 0
) -> dict[str, Any]:
    """Writes the model under `old.` as `new.`, less its pooler and its last `spare` layers. Returns its config."""
    parts = DenseParts(source, out)
    width = source.shape(f"{old}.embeddings.word_embeddings.weight", None, None)[1]
    for theirs, ours in (("word", "tokens"), ("position", "positions"), ("token_type", "types")):
        table = source.take(f"{old}.embeddings.{theirs}_embeddings.weight", None, width)
        out.add(f"{new}.{ours}.weight", table, Tier.SENSITIVE)
    parts.norm(f"{old}.embeddings.LayerNorm", f"{new}.norm", width)
    layers = parts.depth(f"{old}.encoder.layer")
    for index in layers:
        layer, block = f"{old}.encoder.layer.{index}", f"{new}.blocks.{index}"
        if index >= len(layers) - spare:
            source.discard(rf"{re.escape(layer)}\..*")
            continue
        projections = [f"{layer}.attention.self.{name}" for name in ("query", "key", "value")]
        parts.linear(projections, f"{block}.attention.qkv", width, width, Tier.BULK)
        parts.linear(f"{layer}.attention.output.dense", f"{block}.attention.out", width, width, Tier.BULK)
        parts.norm(f"{layer}.attention.output.LayerNorm", f"{block}.attention_norm", width)
        parts.feed_forward(f"{layer}.intermediate.dense", f"{layer}.output.dense", f"{block}.feed", width, Tier.BULK)
        parts.norm(f"{layer}.output.LayerNorm", f"{block}.feed_norm", width)
    source.discard(rf"{re.escape(old)}\.(pooler\..*|embeddings\.position_ids)")
    return {"heads": parts.heads(heads, width), "eps": eps}
