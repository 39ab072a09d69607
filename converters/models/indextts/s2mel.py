"""`s2mel.pth` of versions 2 and 2.5: the length regulator and the flow's estimator."""

from typing import Any

import numpy as np

from mlx_engines.converters.conversion import Tier
from mlx_engines.converters.copier import TensorCopier

_DIT = "cfm.estimator"


def convert_regulator(copier: TensorCopier, new: str, inputs: int) -> int:
    """Returns its width."""
    old, source = "length_regulator", copier.source
    source.discard(rf"{old}\.(embedding\.weight|mask_token)")  # for discrete input
    width = copier.linear(f"{old}.content_in_proj", f"{new}.input", inputs, None)
    count = len(source.indices(f"{old}.model")) // 2
    for index in range(count):  # every third layer is an activation
        copier.conv(f"{old}.model.{3 * index}", f"{new}.convs.{index}", width, width, 3)
        copier.layer_norm(f"{old}.model.{3 * index + 1}", f"{new}.norms.{index}", width)
    return copier.pointwise_conv(f"{old}.model.{3 * count}", f"{new}.output", width, None)


def convert_dit(copier: TensorCopier, new: str, *, heads: int, bands: int, content: int, style: int) -> dict[str, Any]:
    """Returns its config."""
    source, wide = copier.source, copier.at(Tier.WIDE)
    source.discard(rf"{_DIT}\.(input_pos|(x_embedder|cond_embedder|content_mask_embedder)\..*)")  # never read
    width = wide.linear(f"{_DIT}.cond_projection", f"{new}.content", content, None)
    inputs = {"state": bands, "prompt": bands, "context": width, "style": style}
    _split_linear(wide, f"{_DIT}.cond_x_merge_linear", new, inputs, width)
    frequencies = _timestep_embedding(wide, f"{_DIT}.t_embedder", f"{new}.time", width)
    if frequencies != _timestep_embedding(wide, f"{_DIT}.t_embedder2", f"{new}.wavenet_time", width):
        raise source.error("its two timestep embeddings have different frequencies")
    if width // source.heads(heads, width) % 2:
        raise source.error(f"its {heads} attention heads have an odd width")
    layers = source.layers(f"{_DIT}.transformer.layers")
    for index in layers:
        old, block = f"{_DIT}.transformer.layers.{index}", f"{new}.blocks.{index}"
        _block(copier, old, block, width, heads)
        if index > len(layers) // 2:
            copier.linear(f"{old}.skip_in_linear", f"{block}.skip", 2 * width, width)
    source.discard(r".*\.skip_in_linear\..*")  # the first half's blocks have one too, and nothing to give it
    _adaptive_norm(wide, f"{_DIT}.transformer.norm", f"{new}.norm", width)
    _head(copier, f"{new}.head", width, bands)
    return {"heads": heads, "time_frequencies": frequencies}


def _split_linear(copier: TensorCopier, old: str, new: str, inputs: dict[str, int], outputs: int) -> None:
    """A Linear over concatenated inputs, as one for each. The last takes the bias."""
    weight = copier.source.take(f"{old}.weight", outputs, sum(inputs.values()))
    parts = np.split(weight, np.cumsum(list(inputs.values()))[:-1], axis=1)
    for name, part in zip(inputs, parts, strict=True):
        copier.layer(old, f"{new}.{name}", part, bias=part is parts[-1])


def _timestep_embedding(copier: TensorCopier, old: str, new: str, width: int) -> list[float]:
    """Returns its frequencies. Upstream puts the cosines first, and our layer the sines."""
    frequencies = copier.source.take(f"{old}.freqs", None)
    weight = copier.source.take(f"{old}.mlp.0.weight", width, 2 * len(frequencies))
    copier.layer(f"{old}.mlp.0", f"{new}.up", np.roll(weight, len(frequencies), axis=1))
    copier.linear(f"{old}.mlp.2", f"{new}.down", width, width)
    return [float(frequency) for frequency in frequencies]


def _adaptive_norm(copier: TensorCopier, old: str, new: str, width: int) -> None:
    copier.layer_norm(f"{old}.norm", new, width, bias=False)
    copier.linear(f"{old}.project_layer", f"{new}.modulation", width, 2 * width)


def _block(copier: TensorCopier, old: str, new: str, width: int, heads: int) -> None:
    source = copier.source
    _adaptive_norm(copier.at(Tier.WIDE), f"{old}.attention_norm", f"{new}.attention_norm", width)
    _adaptive_norm(copier.at(Tier.WIDE), f"{old}.ffn_norm", f"{new}.mlp_norm", width)
    rotated, values = np.split(source.take(f"{old}.attention.wqkv.weight", 3 * width, width), [2 * width])
    # Each head's even channels go before its odd ones, in queries and keys alike, which leaves their products alone.
    rotated = rotated.reshape(2 * heads, -1, 2, width).swapaxes(1, 2).reshape(2 * width, width)
    copier.out.add(f"{new}.qkv.weight", np.concatenate([rotated, values]), copier.tier)
    copier.linear(f"{old}.attention.wo", f"{new}.out", width, width, bias=False)
    hidden = source.shape(f"{old}.feed_forward.w1.weight", None, width)[0]
    gate_and_up = [f"{old}.feed_forward.w1", f"{old}.feed_forward.w3"]
    copier.fused_linear(gate_and_up, f"{new}.gate_up", width, hidden, bias=False)
    copier.linear(f"{old}.feed_forward.w2", f"{new}.down", hidden, width, bias=False)


def _head(copier: TensorCopier, new: str, width: int, bands: int) -> None:
    wide, old = copier.at(Tier.WIDE), f"{_DIT}.wavenet"
    _split_linear(wide, f"{_DIT}.skip_linear", new, {"hidden": width, "state": bands}, width)
    wide.linear(f"{_DIT}.conv1", f"{new}.wavenet.pre", width, width)
    layers = copier.source.layers(f"{old}.in_layers")
    for index in layers:
        copier.conv(f"{old}.in_layers.{index}.conv.conv", f"{new}.wavenet.gates.{index}", width, 2 * width)
        mixed = width if index == layers[-1] else 2 * width
        copier.pointwise_conv(f"{old}.res_skip_layers.{index}.conv.conv", f"{new}.wavenet.mixes.{index}", width, mixed)
    wide.pointwise_conv(f"{old}.cond_layer.conv.conv", f"{new}.wavenet.speaker", width, 2 * width * len(layers))
    wide.linear(f"{_DIT}.res_projection", f"{new}.residual", width, width)
    wide.linear(f"{_DIT}.final_layer.adaLN_modulation.1", f"{new}.modulation", width, 2 * width)
    wide.linear(f"{_DIT}.final_layer.linear", f"{new}.final", width, width)
    wide.pointwise_conv(f"{_DIT}.conv2", f"{new}.out", width, bands)
