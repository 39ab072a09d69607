"""`campplus.onnx` and the speech tokenizers, as graphs that run, with what is known of the released files' names.

The s3tokenizer package and Mizuoto find each weight by the name of its node, and read these files.
"""

import itertools
import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tests.models.chatterbox import twin_encoders as layouts
from tests.support.layout import Layout

HEAD_WIDTH = 64
CODES = 4096


def write(folder, version, full=False):
    folder = Path(folder)
    onnx.save(campplus(full), folder / "campplus.onnx")
    onnx.save(tokenizer(version, full), folder / f"speech_tokenizer_v{version}.onnx")
    return folder


def campplus_tensors(full):
    """By 3D-Speaker's names, before an export folds the batch norms."""
    layout = Layout("cosyvoice", np.float32)
    layouts.campplus(layout, 32 if full else 4)
    return _Under(layout, "speaker_encoder")


def tokenizer_tensors(version, full):
    """By s3tokenizer's names. Version 1 has no use for the FSMN kernels or the projection."""
    layout = Layout(f"cosyvoice{version}", np.float32)
    width, depth = (1280, 12 if version == 3 else 6) if full else (128, 3 if version == 3 else 2)
    layouts.tokenizer(layout, width, depth, window=False)
    if version == 1:
        layout.normal("tokenizer.encoder.positional_embedding", (1500, width), 0.3)
        layout.normal("tokenizer.quantizer._codebook.embed", (CODES, width), width**-0.5)
    return _Under(layout, "tokenizer"), width, depth


class _Under(Mapping):
    """The tensors of a layout that are under one name."""

    def __init__(self, layout, prefix):
        self.layout, self.prefix = layout, prefix

    def __contains__(self, name):
        return f"{self.prefix}.{name}" in self.layout.shapes

    def __iter__(self):
        return (name.removeprefix(f"{self.prefix}.") for name in self.layout)

    def __len__(self):
        return len(self.layout)

    def __getitem__(self, name):
        return self.layout[f"{self.prefix}.{name}"]


class _Graph:
    """Names nodes as torch's exporter does: by module path, with a count for repeats."""

    def __init__(self, opset, inputs):
        graph = helper.make_graph([], "main_graph", [helper.make_tensor_value_info(*own) for own in inputs], [])
        self.model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
        self.counts = Counter()

    def node(self, scope, op_type, *inputs, **attributes):
        """An input that is no name becomes a Constant node: int64 or float32."""
        inputs = [own if isinstance(own, str) else self.constant(scope, own) for own in inputs]
        name = f"{scope}/{op_type}"
        self.counts[name] += 1
        name += f"_{self.counts[name] - 1}" if self.counts[name] > 1 else ""
        self.model.graph.node.append(helper.make_node(op_type, inputs, [f"{name}_output_0"], name, **attributes))
        return f"{name}_output_0"

    def constant(self, scope, value):
        value = np.asarray(value)
        value = value.astype(np.float32 if value.dtype.kind == "f" else np.int64)
        return self.node(scope, "Constant", value=numpy_helper.from_array(value))

    def weight(self, name, value):
        self.model.graph.initializer.append(numpy_helper.from_array(np.ascontiguousarray(value, np.float32), name))
        return name

    def conv(self, scope, x, names, arrays, stride=1, dilation=1, padded=True, group=1):
        """`stride` is along the first axis."""
        kernel = arrays[0].shape[2:]
        return self.node(
            scope,
            "Conv",
            x,
            *map(self.weight, names, arrays),
            dilations=[dilation] * len(kernel),
            group=group,
            kernel_shape=kernel,
            pads=[size // 2 * dilation * padded for size in kernel] * 2,
            strides=[stride, 1][: len(kernel)],
        )

    def finish(self, name, element_type, shape):
        self.model.graph.node[-1].output[0] = name
        self.model.graph.output.append(helper.make_tensor_value_info(name, element_type, shape))
        return self.model


def campplus(full):
    tensors, numbers = campplus_tensors(full), itertools.count(4423)
    graph = _Graph(14, [("input", TensorProto.FLOAT, ["batch_size", "sequence_length", 80])])
    node = graph.node

    def scope(name):
        """torch repeats the name of a Sequential before each index."""
        parts = name.split(".")
        return "".join(f"/{parts[i - 1]}.{part}" if part.isdigit() else f"/{part}" for i, part in enumerate(parts))

    def conv(name, x, **options):
        names = [own for own in (f"{name}.weight", f"{name}.bias") if own in tensors]
        return graph.conv(scope(name), x, names, [tensors[own] for own in names], **options)

    def folded(name, norm, x, **options):
        scale = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
        arrays = (
            (tensors[f"{name}.weight"].T * scale).T,
            tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * scale,
        )
        return graph.conv(scope(name), x, [f"onnx::Conv_{next(numbers)}" for _ in arrays], arrays, **options)

    def batch_norm(name, x):
        names = [f"{name}.{part}" for part in ("weight", "bias", "running_mean", "running_var")]
        stored = [graph.weight(own, tensors[own]) for own in names if own in tensors]
        neutral = [] if len(stored) == len(names) else [np.ones(192), np.zeros(192)]
        return node(scope(name), "BatchNormalization", x, *neutral, *stored, epsilon=1e-5, momentum=0.9)

    def relu(name, x):
        return node(scope(name), "Relu", x)

    def dense_layer(name, x, dilation):
        x = relu(f"{name}.nonlinear1.relu", batch_norm(f"{name}.nonlinear1.batchnorm", x))
        x = relu(f"{name}.nonlinear2.relu", folded(f"{name}.linear1", f"{name}.nonlinear2.batchnorm", x))
        cam, here = f"{name}.cam_layer", scope(f"{name}.cam_layer")
        local = conv(f"{cam}.linear_local", x, dilation=dilation)
        pooled = node(here, "AveragePool", x, ceil_mode=1, kernel_shape=[100], pads=[0, 0], strides=[100])
        context = node(here, "ReduceMean", x, axes=[-1])
        context = node(here, "Add", context, node(here, "Gather", pooled, segments, axis=2))
        gate = conv(f"{cam}.linear2", relu(f"{cam}.relu", conv(f"{cam}.linear1", context)))
        return node(here, "Mul", local, node(f"{here}/sigmoid", "Sigmoid", gate))

    x = node("/head", "Unsqueeze", node("", "Transpose", "input", perm=[0, 2, 1]), [1])
    x = relu("head", folded("head.conv1", "head.bn1", x))
    for block, stride in ((f"head.layer{layer}.{place}", 2 - place) for layer in (1, 2) for place in (0, 1)):
        y = relu(block, folded(f"{block}.conv1", f"{block}.bn1", x, stride=stride))
        y = folded(f"{block}.conv2", f"{block}.bn2", y)
        if stride == 2:
            x = folded(f"{block}.shortcut.0", f"{block}.shortcut.1", x, stride=2)
        x = relu(block, node(scope(block), "Add", y, x))
    x = relu("head", folded("head.conv2", "head.bn2", x, stride=2))
    x = node("/head", "Reshape", x, [0, tensors["xvector.tdnn.linear.weight"].shape[1], -1])
    x = relu(
        "xvector.tdnn.nonlinear.relu", folded("xvector.tdnn.linear", "xvector.tdnn.nonlinear.batchnorm", x, stride=2)
    )
    frames = node("", "Gather", node("", "Shape", x), 2)
    segments = node("", "Div", node("", "Range", 0, frames, 1), 100)
    for i, (count, dilation) in enumerate(((12, 1), (24, 2), (16, 2)), 1):
        for j in range(1, count + 1):
            x = node(f"/xvector/block{i}", "Concat", x, dense_layer(f"xvector.block{i}.tdnnd{j}", x, dilation), axis=1)
        name = f"xvector.transit{i}"
        x = relu(f"{name}.nonlinear.relu", batch_norm(f"{name}.nonlinear.batchnorm", x))
        x = conv(f"{name}.linear", x) if i < 3 else folded(f"{name}.linear", "xvector.out_nonlinear.batchnorm", x)
    x, here = relu("xvector.out_nonlinear.relu", x), "/xvector/stats"
    mean = node(here, "ReduceMean", x, axes=[-1])
    squares = node(here, "ReduceSumSquare", node(here, "Sub", x, mean), axes=[-1])
    variance = node(here, "Div", squares, node(here, "Cast", node(here, "Sub", frames, 1), to=TensorProto.FLOAT))
    x = conv("xvector.dense.linear", node(here, "Concat", mean, node(here, "Sqrt", variance), axis=1))
    batch_norm("xvector.dense.nonlinear.batchnorm", node("/xvector/dense", "Squeeze", x, [2]))
    return graph.finish("output", TensorProto.FLOAT, ["batch_size", 192])


def tokenizer(version, full):
    """Version 2 has LayerNormalization nodes, and the others spell them out."""
    (tensors, width, depth), numbers = tokenizer_tensors(version, full), itertools.count(3000)
    inputs = [("feats", TensorProto.FLOAT, [1, 128, "T"]), ("feats_length", TensorProto.INT32, [1])]
    graph = _Graph(17 if version == 2 else 16, inputs)
    node = graph.node

    def anonymous(op_type, value):
        return graph.weight(f"onnx::{op_type}_{next(numbers)}", value)

    def linear(scope, name, x):
        x = node(scope, "MatMul", x, anonymous("MatMul", tensors[f"{name}.weight"].T))
        return node(scope, "Add", anonymous("Add", tensors[f"{name}.bias"]), x) if f"{name}.bias" in tensors else x

    def layer_norm(scope, name, x):
        weight, bias = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
        if version == 2:
            stored = (anonymous("LayerNormalization", own) for own in (weight, bias))
            return node(scope, "LayerNormalization", x, *stored, axis=-1, epsilon=1e-5)
        x = node(scope, "Sub", x, node(scope, "ReduceMean", x, axes=[-1]))
        variance = node(scope, "ReduceMean", node(scope, "Pow", x, 2.0), axes=[-1])
        x = node(scope, "Div", x, node(scope, "Sqrt", node(scope, "Add", variance, 1e-5)))
        return node(scope, "Add", node(scope, "Mul", x, anonymous("Mul", weight)), anonymous("Add", bias))

    def gelu(scope, x):
        gate = node(scope, "Add", node(scope, "Erf", node(scope, "Div", x, math.sqrt(2))), 1.0)
        return node(scope, "Mul", node(scope, "Mul", x, gate), 0.5)

    def heads(scope, x, rotate):
        x = node(scope, "Transpose", node(scope, "Reshape", x, [0, 0, -1, HEAD_WIDTH]), perm=[0, 2, 1, 3])
        if not rotate:
            return x
        first, second = (node(scope, "Slice", x, [start], [start + 32], [3]) for start in (0, 32))
        turned = node(scope, "Concat", node(scope, "Neg", second), first, axis=3)
        return node(scope, "Add", node(scope, "Mul", x, cosines), node(scope, "Mul", turned, sines))

    def attention(scope, name, x):
        query, key, value = (linear(f"{scope}/{own}", f"{name}.{own}", x) for own in ("query", "key", "value"))
        if version > 1:
            padded = node(scope, "Pad", node(scope, "Transpose", value, perm=[0, 2, 1]), [0, 0, 15, 0, 0, 15])
            kernel = f"{name}.fsmn_block.weight"
            stored = [kernel.removeprefix("encoder.")], [tensors[kernel]]
            memory = graph.conv(f"{scope}/fsmn_block", padded, *stored, padded=False, group=width)
            memory = node(scope, "Add", node(scope, "Transpose", memory, perm=[0, 2, 1]), value)
        query, key = (node(scope, "Mul", heads(scope, own, version > 1), HEAD_WIDTH**-0.25) for own in (query, key))
        scores = node(scope, "MatMul", query, node(scope, "Transpose", key, perm=[0, 1, 3, 2]))
        weights = node(scope, "Softmax", node(scope, "Where", unpadded, scores, -1e10), axis=-1)
        x = node(scope, "Transpose", node(scope, "MatMul", weights, heads(scope, value, False)), perm=[0, 2, 1, 3])
        x = linear(f"{scope}/out", f"{name}.out", node(scope, "Reshape", x, [0, 0, -1]))
        return node(scope, "Add", x, memory) if version > 1 else x

    x, first, strides = "feats", 1519 if version == 1 else 2216, (1 if version == 1 else 2, 2)
    for i, stride in enumerate(strides):
        names = [f"onnx::Conv_{first + 2 * i + offset}" for offset in (0, 1)]
        arrays = [tensors[f"encoder.conv{i + 1}.{part}"] for part in ("weight", "bias")]
        x = gelu("", graph.conv(f"/conv{i + 1}", x, names, arrays, stride))
    x = node("", "Transpose", x, perm=[0, 2, 1])
    places = node("", "Range", 0, node("", "Gather", node("", "Shape", x), 1), 1)
    length = node("", "Cast", "feats_length", to=TensorProto.INT64)
    unpadded = node("", "Less", node("", "Mul", places, math.prod(strides)), length)
    if version == 1:
        table = graph.weight("encoders.positional_embedding", tensors["encoder.positional_embedding"])
        x = node("", "Add", x, node("", "Gather", table, places))
    else:
        angles = np.tile(np.outer(np.arange(2048), 10_000 ** (-np.arange(0, HEAD_WIDTH, 2) / HEAD_WIDTH)), 2)
        cosines, sines = (node("", "Gather", table, places) for table in (np.cos(angles), np.sin(angles)))
    for scope, name in ((f"/blocks.{i}", f"encoder.blocks.{i}") for i in range(depth)):
        y = attention(f"{scope}/attn", f"{name}.attn", layer_norm(f"{scope}/attn_ln", f"{name}.attn_ln", x))
        x = node(scope, "Add", x, y)
        y = linear(f"{scope}/mlp/mlp.0", f"{name}.mlp.0", layer_norm(f"{scope}/mlp_ln", f"{name}.mlp_ln", x))
        x = node(scope, "Add", x, linear(f"{scope}/mlp/mlp.2", f"{name}.mlp.2", gelu(f"{scope}/mlp/mlp.1", y)))
    if version == 1:
        _nearest_code(graph, x, anonymous("MatMul", tensors["quantizer._codebook.embed"].T))
    else:
        _finite_scalar_code(
            graph, x, *(tensors[f"quantizer._codebook.project_down.{own}"] for own in ("weight", "bias"))
        )
    return graph.finish("indices", TensorProto.INT64 if version == 1 else TensorProto.INT32, [1, "tokens"])


def _nearest_code(graph, x, codebook):
    node, scope = graph.node, "/quantizer/rq/model/layers.0/_codebook"
    x = node("", "Div", x, node("", "Clip", node("", "ReduceL2", x, axes=[-1]), 1e-12))
    distances = node(scope, "ReduceSum", node(scope, "Pow", x, 2.0), [-1])
    distances = node(scope, "Sub", distances, node(scope, "MatMul", node(scope, "Mul", x, 2.0), codebook))
    distances = node(scope, "Add", distances, node(scope, "ReduceSum", node(scope, "Pow", codebook, 2.0), [0]))
    node(scope, "ArgMax", node(scope, "Neg", distances), axis=-1, keepdims=0)


def _finite_scalar_code(graph, x, weight, bias):
    node, scope = graph.node, "/quantizer"
    x = node(f"{scope}/project_in", "MatMul", x, graph.weight("onnx::MatMul_2536", weight.T))
    x = node(f"{scope}/project_in", "Add", graph.weight("quantizer.project_in.bias", bias), x)
    digits = node(
        scope, "Add", node(scope, "Round", node(scope, "Mul", node(scope, "Tanh", x), np.full(8, 0.999))), 1.0
    )
    total = node(scope, "ReduceSum", node(scope, "Mul", digits, 3.0 ** np.arange(8)), [-1], keepdims=0)
    node(scope, "Cast", total, to=TensorProto.INT32)
