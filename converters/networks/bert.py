"""BERT under transformers' tensor names."""

import re
from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.tensors import Checkpoint


def convert_bert(
    source: Checkpoint, out: Conversion, old: str, new: str, *, heads: object, eps: float = 1e-12, spare: int = 0
) -> dict[str, Any]:
    """Writes the model under `old.` as `new.`, less its pooler and its last `spare` layers. Returns its config."""
    copier = TensorCopier(source, out)
    width = source.shape(f"{old}.embeddings.word_embeddings.weight", None, None)[1]
    for theirs, ours in (("word", "tokens"), ("position", "positions"), ("token_type", "types")):
        copier.at(Tier.SENSITIVE).embedding(f"{old}.embeddings.{theirs}_embeddings", f"{new}.{ours}", None, width)
    copier.layer_norm(f"{old}.embeddings.LayerNorm", f"{new}.norm", width)
    layers = source.layers(f"{old}.encoder.layer")
    for index in layers:
        layer, block = f"{old}.encoder.layer.{index}", f"{new}.blocks.{index}"
        if index >= len(layers) - spare:
            source.discard(rf"{re.escape(layer)}\..*")
            continue
        projections = [f"{layer}.attention.self.{name}" for name in ("query", "key", "value")]
        copier.fused_linear(projections, f"{block}.attention.qkv", width, width)
        copier.linear(f"{layer}.attention.output.dense", f"{block}.attention.out", width, width)
        copier.layer_norm(f"{layer}.attention.output.LayerNorm", f"{block}.attention_norm", width)
        copier.feed_forward(f"{layer}.intermediate.dense", f"{layer}.output.dense", f"{block}.feed", width)
        copier.layer_norm(f"{layer}.output.LayerNorm", f"{block}.feed_norm", width)
    source.discard(rf"{re.escape(old)}\.(pooler\..*|embeddings\.position_ids)")
    return {"heads": source.heads(heads, width), "eps": eps}
