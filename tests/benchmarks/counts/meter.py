"""What a graph would cost on Metal, read from the graph without evaluating it.

A kernel is a node that is not a view, and a concatenation counts once for each input. Copies that a kernel makes for
itself, of an input whose layout it cannot take, are not seen.
"""

import io
import math
import re
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from unittest import mock

import mlx.core as mx

from tests.benchmarks.counts.hollow import zeros

_WHOLE_VIEWS = {"Broadcast", "ExpandDims", "Flatten", "Reshape", "Squeeze", "Transpose", "Unflatten"}
_VIEWS = _WHOLE_VIEWS | {"AsStrided", "Slice", "Split", "StopGradient"}
_PRODUCTS = {"AddMM", "Convolution", "Matmul", "QuantizedMatmul"}
_FUSED = ("RMSNorm", "LayerNorm", "RoPE", "Attention", "Dequantize")
_BOUNDARY = "boundary"
_NODE = re.compile(r'label ="(\w+)".*\n((?:"\w+" -> .*\n)*)((?:.*\n\d+ -> .*\n)+)')
_INPUT, _OUTPUT = re.compile(r'"(\w+)" ->'), re.compile(r'-> "(\w+)"')


@dataclass
class Cost:
    primitives: Counter = field(default_factory=Counter)  # kernels, by name
    nodes: int = 0  # views included
    weight_bytes: int = 0
    flops: int = 0  # of products that are outside compiled loops
    unfused_attentions: int = 0  # likewise

    @property
    def kernels(self):
        return self.primitives.total()


def metal_fuses_attention(queries, keys, values):
    """MLX 0.32's conditions, from `metal/scaled_dot_product_attention.cpp`."""
    _, heads, length, width = queries.shape
    if width != values.shape[3]:
        return False
    if length > 8:
        return width in (64, 72, 80, 96, 128)
    return width in (64, 96, 128, 256) and length <= keys.shape[2] and length * heads // keys.shape[1] <= 32


def _nodes(graph, start):
    """Each node's primitive, inputs and outputs, from the text of `mx.export_to_dot`."""
    for node in _NODE.finditer(graph, start):
        yield node[1], _INPUT.findall(node[2]), _OUTPUT.findall(node[3])


class Meter:
    """Its methods are for use inside `as_on_metal`."""

    def __init__(self, weights):
        self._weights = weights
        self._marks = {name: zeros((2,)) for name in (*_FUSED, _BOUNDARY)}
        self._cost = Cost()

    def cost(self, earlier, build):
        """Of the arrays that `build()` gives, once the `earlier` ones have been computed."""
        # Two more nodes. The first's inputs tell us the weights' names, and the second follows all that is earlier.
        named = mx.depends(self._weights[0], self._weights[1:])
        boundary = mx.depends(self._marks[_BOUNDARY], earlier)
        cost = self._cost = Cost()
        text = io.StringIO()
        mx.export_to_dot(text, named, boundary, *build(), **self._marks)
        graph = text.getvalue()  # in depth-first order
        _, names, _ = next(_nodes(graph, 0))
        sizes = {name: weight.nbytes for name, weight in zip(names, self._weights, strict=True)}
        sources, parts, multiplied = {name: name for name in sizes}, {}, set()
        for name, inputs, results in _nodes(graph, graph.index(f'"{_BOUNDARY}" ->')):
            cost.nodes += 1
            read = [sources[x] for x in inputs if x in sources]
            cut = [parts[x] for x in inputs if x in parts]
            if name in _WHOLE_VIEWS:
                sources |= dict(zip(results, read, strict=False))
                parts |= dict(zip(results, cut, strict=False))
            elif name in _VIEWS:
                parts |= {result: weight for result in results for weight in read + cut}
            else:
                name = next((x for x in inputs if x in _FUSED), "Compiled" if name.startswith("Compiled") else name)
                cost.primitives[name] += len(inputs) if name == "Concatenate" else 1
                # The graph does not show a part's size. Products share a weight out; the rest read a row of a table.
                if name in _PRODUCTS:
                    multiplied.update(cut)
                if name != "Gather":
                    cost.weight_bytes += sum(sizes[x] for x in read)
        cost.weight_bytes += sum(sizes[x] for x in multiplied)
        self._cost = Cost()
        return cost

    @contextmanager
    def as_on_metal(self):
        """A CPU spells out the operations that Metal has one kernel for. Meanwhile each is one node."""
        spelled_out = mx.fast.scaled_dot_product_attention

        def fused(name, like, *inputs):
            return mx.depends(like, [self._marks[name], *(x for x in inputs if isinstance(x, mx.array))])

        def attention(queries, keys, values, *, scale, mask=None):
            self._cost.flops += 4 * queries.size * keys.shape[2]
            if metal_fuses_attention(queries, keys, values):
                return fused("Attention", queries, keys, values, mask)
            self._cost.unfused_attentions += 1
            return spelled_out(queries, keys, values, scale=scale, mask=mask)

        def dequantize(words, scales, biases, group_size=64, bits=4):
            like = mx.broadcast_to(scales[..., :1], (*scales.shape[:-1], scales.shape[-1] * group_size))
            return fused("Dequantize", like, words, biases)

        def with_flops(owner, name, products):
            """`products` is the number of them for each output, from the operands."""
            original = getattr(owner, name)

            def counted(*operands, **named):
                result = original(*operands, **named)
                self._cost.flops += 2 * result.size * products(*operands)
                return result

            return mock.patch.object(owner, name, counted)

        def taps(x, weight, *_):
            return math.prod(weight.shape[1:])  # a transposed convolution multiplies by the zeros that it stuffs in

        with ExitStack() as undo:
            for patch in (
                mock.patch.multiple(
                    mx.fast,
                    rms_norm=lambda x, *others: fused("RMSNorm", x, *others),
                    layer_norm=lambda x, *others: fused("LayerNorm", x, *others),
                    rope=lambda x, *_, **named: fused("RoPE", x, *named.values()),
                    scaled_dot_product_attention=attention,
                ),
                mock.patch.object(mx, "dequantize", dequantize),
                *(with_flops(mx, name, taps) for name in ("conv1d", "conv_general", "conv_transpose1d")),
                with_flops(mx, "quantized_matmul", lambda x, *_: x.shape[-1]),
                with_flops(mx, "addmm", lambda _, x, weight: x.shape[-1]),
                with_flops(mx.array, "__matmul__", lambda x, weight: x.shape[-1]),
            ):
                undo.enter_context(patch)
            yield
