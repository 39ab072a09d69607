"""The S3 speech tokenizers, from the s3tokenizer package's tensor names or from CosyVoice's ONNX files."""

import itertools
from pathlib import Path

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.onnx_file import OnnxGraph
from mlx_engines.converters.formats.onnx_layers import OnnxLayer, check_conv, find_layers
from mlx_engines.converters.tensors import Checkpoint, LazyTensor
from mlx_engines.errors import CheckpointError

_BANDS = 128
_HEAD_WIDTH = 64
_DIGITS = 8
_POSITIONS = 1500  # 30 s of version 1's tokens
_LINEARS = ("attn.query", "attn.key", "attn.value", "attn.out", "mlp.0", "mlp.2")  # in the order in which they run
_NORMS = ("attn_ln", "mlp_ln")


def convert_s3_tokenizer(source: Checkpoint, out: Conversion, old: str, new: str) -> int:
    """Returns the number of distinct tokens."""
    codebook = f"{old}.quantizer._codebook"
    is_version_1 = f"{codebook}.embed" in source
    copier = TensorCopier(source, out, Tier.SENSITIVE)
    wide = copier.at(Tier.WIDE)
    width = wide.conv(f"{old}.encoder.conv1", f"{new}.convs.0", _BANDS, None, 3)
    if width % _HEAD_WIDTH:
        raise source.error(f"the speech tokenizer's width of {width} does not divide into heads of {_HEAD_WIDTH}")
    wide.conv(f"{old}.encoder.conv2", f"{new}.convs.1", width, width, 3)
    for i in source.layers(f"{old}.encoder.blocks"):
        theirs, ours = f"{old}.encoder.blocks.{i}", f"{new}.blocks.{i}"
        projections = [f"{theirs}.attn.{name}" for name in ("query", "key", "value")]
        copier.fused_linear(projections, f"{ours}.attention.qkv", width, width, bias=(True, False, True))
        copier.linear(f"{theirs}.attn.out", f"{ours}.attention.out", width, width)
        if not is_version_1:
            wide.conv(f"{theirs}.attn.fsmn_block", f"{ours}.attention.memory", 1, width, 31, bias=False)
        copier.layer_norm(f"{theirs}.attn_ln", f"{ours}.attention_norm", width)
        copier.layer_norm(f"{theirs}.mlp_ln", f"{ours}.feed_norm", width)
        copier.feed_forward(f"{theirs}.mlp.0", f"{theirs}.mlp.2", f"{ours}.feed", width)
    if is_version_1:
        wide.tensor(f"{old}.encoder.positional_embedding", f"{new}.positions.weight", _POSITIONS, width)
        return wide.tensor(f"{codebook}.embed", f"{new}.codebook.vectors", None, width)[0]
    wide.linear(f"{codebook}.project_down", f"{new}.digits", width, _DIGITS)
    return int(3**_DIGITS)


def convert_onnx_s3_tokenizer(path: Path, out: Conversion, new: str) -> int:
    """Converts `speech_tokenizer_v1.onnx`, `_v2` or `_v3`, and returns the number of distinct tokens."""
    tensors = _state_dict(OnnxGraph(path))
    source = Checkpoint(str(path), {f"tokenizer.{name}": tensor for name, tensor in tensors.items()})
    vocabulary_size = convert_s3_tokenizer(source, out, "tokenizer", new)
    source.check_all_used()
    return vocabulary_size


def _state_dict(graph: OnnxGraph) -> dict[str, LazyTensor]:
    """Names the weights by the order of their layers. The three releases name them in three ways, mostly by number."""
    layers = list(find_layers(graph))
    convs = [layer for layer in layers if layer.kind == "Conv"]
    if not convs or convs[0].shape[1:] != (_BANDS, 3):
        raise _unexpected(graph, f"it does not begin with a convolution of {_BANDS} mel bands")
    width = convs[0].shape[0]
    norms = [layer for layer in layers if layer.kind == "LayerNormalization" and layer.shape == (width,)]
    linears = [layer for layer in layers if layer.kind == "Linear" and width in layer.shape]
    depth = len(norms) // len(_NORMS)
    if len(convs) not in (2, 2 + depth) or len(norms) % len(_NORMS) or len(linears) <= depth * len(_LINEARS):
        counts = f"{len(convs)} convolutions, {len(norms)} layer norms and {len(linears)} linear layers"
        raise _unexpected(graph, f"its {counts} do not make whole blocks and a quantiser")

    is_version_1 = len(convs) == 2
    check_conv(graph, convs[0], "the first convolution", stride=1 if is_version_1 else 2)
    check_conv(graph, convs[1], "the second convolution", stride=2)
    named = {"encoder.conv1": convs[0], "encoder.conv2": convs[1]}
    for i in range(depth):
        for names, found in ((_NORMS, norms), (_LINEARS, linears), (("attn.fsmn_block",), convs[2:])):
            own = found[i * len(names) : (i + 1) * len(names)]
            named |= {f"encoder.blocks.{i}.{name}": layer for name, layer in zip(names, own, strict=False)}
    for name, layer in named.items():
        # Shapes cannot tell a query from a value, but a node's name can, where the export kept one.
        if any(f"/attn/{role}/" in layer.node.name and not name.endswith(role) for role in ("query", "value")):
            raise _unexpected(graph, f"{layer.node.name} runs where {name} should")

    quantizer = linears[depth * len(_LINEARS)]
    tensors = {key: tensor for name, layer in named.items() for key, tensor in layer.named(name).items()}
    others = _other_tensors(graph, [*named.values(), quantizer], width)
    if is_version_1:
        tensors["quantizer._codebook.embed"] = quantizer.parameters["weight"]
        if table := next((name for name, tensor in others.items() if tensor.shape == (_POSITIONS, width)), None):
            tensors["encoder.positional_embedding"] = others.pop(table)
    else:
        tensors |= quantizer.named("quantizer._codebook.project_down")
    return tensors | others


def _other_tensors(graph: OnnxGraph, layers: list[OnnxLayer], width: int) -> dict[str, LazyTensor]:
    """The weights of that width which no layer holds, up to the last layer; what follows it decodes the tokens."""
    held = {graph.tensors.get(name) for layer in layers for name in layer.sources}
    earlier = itertools.takewhile(lambda node: node is not layers[-1].node, graph.nodes)
    read = {name: graph.tensors[name] for node in earlier for name in node.input if name in graph.tensors}
    return {name: tensor for name, tensor in read.items() if tensor not in held and width in tensor.shape}


def _unexpected(graph: OnnxGraph, cause: str) -> CheckpointError:
    return CheckpointError(f"cannot convert {graph.path}: it is not one of CosyVoice's speech tokenizers; {cause}")
