"""MIL's operations in NumPy, by their names and their parameters' names. Float16 inputs arrive widened."""

import math

import numpy as np

_CASTS = {
    "bool": bool,
    "fp16": np.float16,
    "fp32": np.float32,
    "int16": np.int16,
    "int32": np.int32,
    "uint16": np.uint16,
}


def linear(x, weight, bias=0):
    assert 1 <= x.ndim <= 3
    return x @ weight.T + bias


def matmul(x, y, transpose_x=False, transpose_y=False):
    return (x.swapaxes(-1, -2) if transpose_x else x) @ (y.swapaxes(-1, -2) if transpose_y else y)


def _padding(pad_type, pad):
    assert pad_type in ("valid", "custom")
    return tuple(pad) if pad_type == "custom" else (0, 0)


def conv(x, weight, strides, pad_type, pad, dilations, groups, bias=None):
    """x is (n, C_in, length), and weight (C_out, C_in / groups, K)."""
    (stride,), (dilation,), (outputs, inputs, taps) = strides, dilations, weight.shape
    x = np.pad(x, [(0, 0), (0, 0), _padding(pad_type, pad)]).reshape(len(x), groups, inputs, -1)
    weight = weight.reshape(groups, -1, inputs, taps)
    reach = x.shape[-1] - dilation * (taps - 1)
    y = sum(
        np.ascontiguousarray(weight[..., k]) @ x[..., k * dilation : k * dilation + reach : stride] for k in range(taps)
    )
    y = y.reshape(len(x), outputs, -1)
    return y if bias is None else y + bias[:, None]


def conv_transpose(x, weight, strides, pad_type, pad, dilations, groups, bias=None, output_shape=None):
    """weight is (C_in, C_out / groups, K): each input position adds a scaled kernel to the output."""
    (stride,), (dilation,), (_, outputs, taps), (n, _, length) = strides, dilations, weight.shape, x.shape
    x, weight = x.reshape(n, groups, -1, length), weight.reshape(groups, -1, outputs, taps)
    reach = (length - 1) * stride + 1
    y = np.zeros((n, groups, outputs, reach + dilation * (taps - 1)), np.float32)
    for k in range(taps):
        y[..., k * dilation : k * dilation + reach : stride] += np.ascontiguousarray(weight[..., k].swapaxes(1, 2)) @ x
    before, after = _padding(pad_type, pad)
    y = y.reshape(n, groups * outputs, -1)[..., before : y.shape[-1] - after]
    assert output_shape is None or tuple(output_shape) == y.shape
    return y if bias is None else y + bias[:, None]


def layer_norm(x, axes, epsilon, gamma=1, beta=0):
    axes = tuple(axes)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon) * gamma + beta


def softmax(x, axis):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def scaled_dot_product_attention(query, key, value, attn_mask=None):
    assert query.ndim >= 3 and query.shape[:-2] == key.shape[:-2] == value.shape[:-2]
    scores = query @ key.swapaxes(-1, -2) / np.float32(math.sqrt(query.shape[-1]))
    if attn_mask is not None:
        assert attn_mask.shape[-1] == key.shape[-2]
        scores = np.where(attn_mask, scores, -np.inf) if attn_mask.dtype == bool else scores + attn_mask
    return softmax(scores, -1) @ value


def topk(x, k, axis, ascending, sort=True, return_indices=True, output_indices_dtype="int32"):
    assert sort and return_indices
    indices = np.take(np.argsort(x if ascending else -x, int(axis), kind="stable"), np.arange(k), axis)
    return [np.take_along_axis(x, indices, int(axis)), indices]


def slice_by_index(x, begin, end, stride=None, begin_mask=None, end_mask=None, squeeze_mask=None):
    def flag(mask, axis):
        return mask is not None and mask[axis]

    index = []
    for axis in range(x.ndim):
        start = None if flag(begin_mask, axis) else begin[axis]
        stop = None if flag(end_mask, axis) else end[axis]
        step = 1 if stride is None else stride[axis]
        index.append((start or 0) if flag(squeeze_mask, axis) else slice(start, stop, step))
    return x[tuple(index)]


def _checked(indices, size):
    assert indices.min() >= 0 and indices.max() < size, "CoreML's result is undefined for such an index"
    return indices


def gather(x, indices, axis, batch_dims=0, validate_indices=False):
    assert batch_dims == 0
    return np.take(x, _checked(indices, x.shape[axis]), axis)


def gather_along_axis(x, indices, axis, validate_indices=False):
    return np.take_along_axis(x, _checked(indices, x.shape[axis]), int(axis))


def pad(x, pad, mode, constant_val):
    """`pad` has a pair for each of the last axes."""
    assert mode == "constant"
    pairs = pad.reshape(-1, 2).tolist()
    return np.pad(x, [(0, 0)] * (x.ndim - len(pairs)) + pairs, constant_values=constant_val)


def concat(values, axis, interleave=False):
    assert not interleave
    return np.concatenate(values, axis)


def split(x, axis, num_splits=None, split_sizes=None):
    return np.split(x, int(num_splits) if split_sizes is None else np.cumsum(split_sizes)[:-1], axis)


def reshape(x, shape):
    assert 0 not in shape, "a zero would copy one of the input's sizes"
    return x.reshape(shape)


def cumsum(x, axis, exclusive, reverse):
    x = np.flip(x, int(axis)) if reverse else x
    y = np.cumsum(x, axis) - (x if exclusive else 0)
    return np.flip(y, int(axis)) if reverse else y


def constexpr_blockwise_shift_scale(data, scale, offset=None):
    def spread(blocks):
        for axis, size in enumerate(data.shape):
            blocks = blocks if blocks.shape[axis] == 1 else np.repeat(blocks, size // blocks.shape[axis], axis)
        return blocks.astype(np.float32)

    return spread(scale) * (data - (0 if offset is None else spread(offset)))


def _erf(x):
    return np.vectorize(math.erf, otypes=[np.float32])(x)


def _reduction(function):
    return lambda x, keep_dims, axes=None: function(x, None if axes is None else tuple(axes), keepdims=bool(keep_dims))


def _arg_reduction(function):
    return lambda x, axis, keep_dims, output_dtype="int32": function(x, int(axis), keepdims=bool(keep_dims))


def _binary(function):
    return lambda x, y: function(x, y)


def _unary(function):
    return lambda x: function(x)


_BINARY = {
    "add": np.add,
    "equal": np.equal,
    "floor_div": np.floor_divide,
    "greater": np.greater,
    "greater_equal": np.greater_equal,
    "less": np.less,
    "less_equal": np.less_equal,
    "logical_and": np.logical_and,
    "logical_or": np.logical_or,
    "logical_xor": np.logical_xor,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "mul": np.multiply,
    "not_equal": np.not_equal,
    "pow": np.power,
    "real_div": np.divide,
    "sub": np.subtract,
}
_UNARY = {
    "abs": np.abs,
    "ceil": np.ceil,
    "cos": np.cos,
    "erf": _erf,
    "exp": np.exp,
    "floor": np.floor,
    "identity": np.asarray,
    "logical_not": np.logical_not,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "sign": np.sign,
    "silu": lambda x: x / (1 + np.exp(-x)),
    "sin": np.sin,
    "softplus": lambda x: np.logaddexp(x, 0),
    "sqrt": np.sqrt,
    "tanh": np.tanh,
}
_WRITTEN_OUT = (
    *(concat, constexpr_blockwise_shift_scale, conv, conv_transpose, cumsum, gather, gather_along_axis),
    *(layer_norm, linear, matmul, pad, reshape, scaled_dot_product_attention, slice_by_index, softmax, split, topk),
)
OPERATIONS = {
    **{function.__name__: function for function in _WRITTEN_OUT},
    **{name: _binary(function) for name, function in _BINARY.items()},
    **{name: _unary(function) for name, function in _UNARY.items()},
    **{f"reduce_{name}": _reduction(getattr(np, name)) for name in ("max", "mean", "min", "prod", "sum")},
    **{f"reduce_{name}": _arg_reduction(getattr(np, name)) for name in ("argmax", "argmin")},
    "cast": lambda x, dtype: x.astype(_CASTS[str(dtype)]),
    "constexpr_cast": lambda source_val, output_dtype: source_val.astype(_CASTS[str(output_dtype)]),
    "expand_dims": lambda x, axes: np.expand_dims(x, tuple(axes)),
    "leaky_relu": lambda x, alpha: np.where(x >= 0, x, alpha * x),
    "log": lambda x, epsilon: np.log(x + epsilon),
    "reverse": lambda x, axes: np.flip(x, tuple(axes)),
    "rsqrt": lambda x, epsilon: 1 / np.sqrt(x + epsilon),
    "select": lambda cond, a, b: np.where(cond, a, b),
    "squeeze": lambda x, axes=None: np.squeeze(x, None if axes is None else tuple(axes)),
    "tile": lambda x, reps: np.tile(x, reps),
    "transpose": lambda x, perm: x.transpose(perm),
}
