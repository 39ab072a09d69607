"""A Llama, Qwen3 or GPT-2 stack, from upstream's tensor names to the network's, with projections fused.

Token embeddings and output heads are the engine's own to convert.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.tensors import Checkpoint

# Upstream's names inside one layer, by ours. Where there are several, they are stacked in that order.
TRANSFORMERS_NAMES: Mapping[str, Sequence[str]] = {
    "attention_norm": ["input_layernorm"],
    "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "q_norm": ["self_attn.q_norm"],
    "k_norm": ["self_attn.k_norm"],
    "out": ["self_attn.o_proj"],
    "mlp_norm": ["post_attention_layernorm"],
    "gate_up": ["mlp.gate_proj", "mlp.up_proj"],
    "down": ["mlp.down_proj"],
}


def convert_llama(
    source: Checkpoint,
    out: Conversion,
    layers: str,
    norm: str,
    new: str,
    *,
    head_width: int,
    eps: float,
    rope_theta: float,
    rope_scaling: Mapping[str, Any] | None = None,
    rope_interleaved: bool = False,
    names: Mapping[str, Sequence[str]] = TRANSFORMERS_NAMES,
    tier: Tier = Tier.BULK,
) -> dict[str, Any]:
    """Writes the list `layers` and the last norm `norm` under `new`, and returns the decoder's config.

    The stack is Qwen3's if it has norms for queries and keys. Head counts follow from the shapes.
    """
    (width,) = source.shape(f"{norm}.weight", None)
    first = {ours: [f"{layers}.0.{name}.weight" for name in theirs] for ours, theirs in names.items()}
    query_width = source.shape(first["out"][0], width, None)[1]
    hidden = source.shape(first["down"][0], width, None)[1]
    qkv_width = sum(source.shape(name, None, width)[0] for name in first["qkv"])
    heads, kv_heads = query_width // head_width, (qkv_width - query_width) // (2 * head_width)
    if kv_heads < 1 or heads % kv_heads or (heads + 2 * kv_heads) * head_width != qkv_width:
        raise source.error(f"the attention of {layers} does not divide into heads of {head_width}")
    # A norm's width, or a projection's inputs and outputs.
    sizes = {
        "attention_norm": (width,),
        "qkv": (width, qkv_width),
        "out": (query_width, width),
        "mlp_norm": (width,),
        "gate_up": (width, 2 * hidden),
        "down": (hidden, width),
    }
    if "q_norm" in first and first["q_norm"][0] in source:
        sizes |= {"q_norm": (head_width,), "k_norm": (head_width,)}
    copier = TensorCopier(source, out, tier)
    for i in source.layers(layers):
        for ours, size in sizes.items():
            parts = [f"{layers}.{i}.{name}" for name in names[ours]]
            if len(size) == 1:
                copier.layer_norm(parts[0], f"{new}.layers.{i}.{ours}", size[0], bias=False)
            else:
                _projection(copier, parts, f"{new}.layers.{i}.{ours}", *size)
    copier.layer_norm(norm, f"{new}.norm", width, bias=False)
    return {
        "kind": "qwen3" if "q_norm" in sizes else "llama",
        "width": width,
        "heads": heads,
        "kv_heads": kv_heads,
        "head_width": head_width,
        "eps": eps,
        "rope_theta": rope_theta,
        "rope_scaling": rope_scaling and dict(rope_scaling),
        "rope_interleaved": rope_interleaved,
    }


def _projection(copier: TensorCopier, parts: Sequence[str], new: str, inputs: int, outputs: int) -> None:
    """Fuses `parts`, whose outputs must add up to `outputs`."""
    source = copier.source
    rows = [source.shape(f"{part}.weight", None, inputs)[0] for part in parts]
    if sum(rows) != outputs:
        raise source.error(f"{' + '.join(parts)} has the shape {[sum(rows), inputs]} instead of {[outputs, inputs]}")
    copier.fused_linear(parts, new, inputs, rows, bias=f"{parts[0]}.bias" in source)


def convert_gpt2(
    source: Checkpoint, out: Conversion, old: str, new: str, *, head_width: int, eps: float, tier: Tier = Tier.BULK
) -> dict[str, Any]:
    """Writes the GPT2Model `old`, with its positions, under `new`, and returns the decoder's config."""
    copier = TensorCopier(source, out, tier)
    width = copier.at(Tier.SENSITIVE).embedding(f"{old}.wpe", f"{new}.positions", None, None)
    if width % head_width:
        raise source.error(f"the attention of {old} does not divide into heads of {head_width}")
    copy_gpt2_layers(copier, old, new, width)
    return {"kind": "gpt2", "width": width, "heads": width // head_width, "head_width": head_width, "eps": eps}


def copy_gpt2_layers(copier: TensorCopier, old: str, new: str, width: int) -> None:
    """Its blocks and its last norm."""
    source, norms = copier.source, {f"{old}.ln_f": f"{new}.norm"}
    for i in source.layers(f"{old}.h"):
        theirs, ours = f"{old}.h.{i}", f"{new}.layers.{i}"
        norms |= {f"{theirs}.ln_1": f"{ours}.attention_norm", f"{theirs}.ln_2": f"{ours}.mlp_norm"}
        for name, our_name, inputs, outputs in (
            ("attn.c_attn", "qkv", width, 3 * width),
            ("attn.c_proj", "out", width, width),
            ("mlp.c_fc", "up", width, 4 * width),
            ("mlp.c_proj", "down", 4 * width, width),
        ):
            # GPT-2's Conv1D is a Linear with its weight transposed.
            weight = source.take(f"{theirs}.{name}.weight", inputs, outputs).T
            copier.layer(f"{theirs}.{name}", f"{ours}.{our_name}", weight)
    for theirs, ours in norms.items():
        copier.layer_norm(theirs, ours, width)
