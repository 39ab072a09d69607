"""The GPT half of a pair."""

from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.tensors import Checkpoint


def convert_gpt(
    source: Checkpoint, out: Conversion, heads: object, phones: int, codes: int, bert_width: int
) -> dict[str, Any]:
    copier = TensorCopier(source, out)
    sensitive = copier.at(Tier.SENSITIVE)
    rows, width = source.shape("model.ar_audio_embedding.word_embeddings.weight", None, None)
    if rows != codes + 1:
        raise source.error(
            f"the pair does not match: this GPT writes {rows - 1} kinds of token, and the SoVITS reads {codes}; "
            "use two files from one training run"
        )
    for theirs, ours, count in (("text", "phone", phones), ("audio", "token", rows)):
        sensitive.embedding(f"model.ar_{theirs}_embedding.word_embeddings", f"gpt.{ours}s", count, width)
        copier.tensor(f"model.ar_{theirs}_position.alpha", f"gpt.{ours}_gain", 1)
    sensitive.linear("model.bert_proj", "gpt.features", bert_width, width)
    for index in source.layers("model.h.layers"):
        layer, block = f"model.h.layers.{index}", f"gpt.blocks.{index}"
        copier.tensor(f"{layer}.self_attn.in_proj_weight", f"{block}.attention.qkv.weight", 3 * width, width)
        copier.tensor(f"{layer}.self_attn.in_proj_bias", f"{block}.attention.qkv.bias", 3 * width)
        copier.linear(f"{layer}.self_attn.out_proj", f"{block}.attention.out", width, width)
        copier.layer_norm(f"{layer}.norm1", f"{block}.attention_norm", width)
        copier.feed_forward(f"{layer}.linear1", f"{layer}.linear2", f"{block}.feed", width)
        copier.layer_norm(f"{layer}.norm2", f"{block}.feed_norm", width)
    sensitive.linear("model.ar_predict_layer", "gpt.head", width, rows, bias=False)
    return {"heads": source.heads(heads, width)}
