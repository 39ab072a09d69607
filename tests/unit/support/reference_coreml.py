"""A torch model, converted and compressed by coremltools alone, in the folder given as the argument."""

import sys
from pathlib import Path

import coremltools as ct
import numpy as np
import torch
from coremltools.optimize import coreml as optimize
from torch import nn


class Mixture(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.norm, self.qkv = nn.Embedding(50, 64), nn.LayerNorm(64), nn.Linear(64, 192)
        self.conv = nn.Conv1d(64, 128, 3, stride=2, padding=3, dilation=2, groups=2)
        self.up = nn.ConvTranspose1d(128, 64, 5, stride=3, padding=1, groups=4)
        self.out = nn.Linear(64, 64)
        for parameter in self.norm.parameters():
            nn.init.normal_(parameter, 0.5, 0.3)

    def forward(self, ids, x):
        x = self.norm(self.embedding(ids) + x.flip(1).cumsum(1))
        query, key, value = (part.reshape(2, 10, 4, 16).transpose(1, 2) for part in self.qkv(x).split(64, -1))
        scores = query @ key.transpose(2, 3) / 4
        scores = torch.where((ids > 20)[:, None, None].repeat(1, 4, 10, 1), scores, scores - 3)
        x = x + (scores.softmax(-1) @ value).transpose(1, 2).reshape(2, 10, 64)
        x = x * torch.rsqrt((x * x).sum(-1, keepdim=True) + 1e-5) * 8
        x = torch.gather(x, 1, (ids % 10)[..., None].repeat(1, 1, 64))
        x = nn.functional.leaky_relu(self.conv(nn.functional.pad(x.transpose(1, 2), (2, 1), value=0.5)), 0.1)
        x = self.up(torch.cat([x[:, 64:].sin(), x[:, :64].sigmoid()], 1))[..., 1::2].transpose(1, 2)
        return self.out(torch.erf(x) + x.tanh() * x.cos().exp()) * 4


folder = Path(sys.argv[1])
torch.manual_seed(0)
model, inputs = Mixture().eval(), {"ids": torch.randint(50, (2, 10)), "x": torch.randn(2, 10, 64)}
arrays = {"ids": inputs["ids"].int().numpy(), "x": inputs["x"].numpy()}
with torch.no_grad():
    np.savez(folder / "expected.npz", y=model(**inputs).numpy(), **arrays)


def converted(precision):
    return ct.convert(
        torch.jit.trace(model, tuple(inputs.values())),
        inputs=[ct.TensorType(name, array.shape, dtype=array.dtype.type) for name, array in arrays.items()],
        outputs=[ct.TensorType("y", dtype=np.float32)],
        compute_precision=precision,
        minimum_deployment_target=ct.target.iOS18,
        skip_model_load=True,
    )


models = {"fp32": converted(ct.precision.FLOAT32), "fp16": converted(ct.precision.FLOAT16)}
for name, granularity in [("int8", "per_channel"), ("int4", "per_block")]:
    config = optimize.OpLinearQuantizerConfig(dtype=name, granularity=granularity)
    models[name] = optimize.linear_quantize_weights(models["fp32"], optimize.OptimizationConfig(config))
    models[f"{name}-expanded"] = optimize.decompress_weights(models[name])
for name, converted_model in models.items():
    converted_model.save(str(folder / f"{name}.mlpackage"))


class Remembering(nn.Module):
    """Attends over a cache that is its state, with a mask of each kind, and sorts the result."""

    def __init__(self):
        super().__init__()
        self.register_buffer("cache", torch.zeros(2, 4, 8, 16))

    def forward(self, x, here, bias):
        self.cache.mul_(1 - here).add_(x * here)
        added = nn.functional.scaled_dot_product_attention(x, self.cache, self.cache.sin(), bias)
        chosen = nn.functional.scaled_dot_product_attention(x, self.cache, self.cache.cos(), bias > 0)
        return torch.topk(added + chosen, 16, largest=False).values


def step_inputs(position):
    """`x` is exact in float16, so that the state rounds nothing."""
    bias = torch.randn(1, 1, 1, 8)
    bias[..., 0] = 1
    return {"x": torch.randn(2, 4, 1, 16).half().float(), "here": torch.eye(8)[:, position, None], "bias": bias}


steps = [step_inputs(position) for position in range(4)]
ct.convert(
    torch.jit.trace(Remembering().eval(), tuple(steps[0].values()), check_trace=False),
    inputs=[ct.TensorType(name, value.shape, dtype=np.float32) for name, value in steps[0].items()],
    outputs=[ct.TensorType("y", dtype=np.float32)],
    states=[ct.StateType(ct.TensorType(shape=(2, 4, 8, 16), dtype=np.float16), name="cache")],
    compute_precision=ct.precision.FLOAT32,
    minimum_deployment_target=ct.target.iOS18,
    skip_model_load=True,
).save(str(folder / "stateful.mlpackage"))
remembering = Remembering()
steps = [step | {"y": remembering(**step)} for step in steps]
np.savez(folder / "stateful.npz", **{name: np.stack([step[name].numpy() for step in steps]) for name in steps[0]})
