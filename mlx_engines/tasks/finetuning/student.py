"""A network made ready for training, whose trained arrays go by their names in the bundle. For the worker thread."""

from collections.abc import Iterator
from typing import Any

import mlx.core as mx
from mlx import nn
from mlx.utils import tree_map

from mlx_engines.contract.training import Arrays, Learner, Setup
from mlx_engines.loading.build import build_network
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.cpu.convolutions import convolve
from mlx_engines.nn.linear import Matrix
from mlx_engines.nn.lora import ADAPTERS, Adapter
from mlx_engines.runtime import device
from mlx_engines.tasks.finetuning.base import Base

_Slot = tuple[nn.Module, str]  # a layer, and the name that it holds an array under


class Student:
    def __init__(self, base: Base, key: mx.array) -> None:
        compute = Compute(packed=stays_packed(base))
        given: dict[str, mx.array] = {}
        self.network = build_network(base.family, base.bundle, compute, given)
        for layer in self.network.modules():
            if isinstance(layer, Conv1d) and not compute.packed:
                layer.kernel = convolve  # on a CPU, MLX's gradient of a grouped convolution misses the BLAS
        self.adapters: dict[str, Adapter] = {}  # by the name of the matrix that each changes
        self.whole: dict[str, _Slot] = {}
        self.names: dict[str, list[str]] = {}  # of the trained arrays, by part
        self._slots: dict[str, _Slot] = {}
        self._shapes = {name: entry.shape for name, entry in base.bundle.manifest.tensors.items()}

        places = _places(self.network, given)
        for part in base.parts:
            before = len(self._slots)
            for name in base.adapted(part):
                if (adapter := ADAPTERS.get(type(layer := places[name][0]))) is not None:
                    key, own = mx.random.split(key)
                    self.adapters[name] = adapter(layer, part.rank, part.alpha / part.rank, own)
                    self._slots |= {f"{name}.{half}": (self.adapters[name], half) for half in ("lora_a", "lora_b")}
            swaps = {id(places[name][0]): adapter for name, adapter in self.adapters.items()}
            for name in base.trained_whole(part):
                layer, attribute = places[name]
                if isinstance(layer, Matrix) and attribute == "weight":
                    layer.unpack()
                self._slots[name] = self.whole[name] = swaps.get(id(layer), layer), attribute
            self.names[part.name] = list(self._slots)[before:]
        layers = self.network.leaf_modules()
        self.network.update_modules(tree_map(lambda x: swaps.get(id(x), x), layers, is_leaf=nn.Module.is_module))
        mx.eval(self.values)

        engine = base.family.engine.load()(self.network, base.bundle, compute)
        self.learner: Learner[Any] = base.training.learner(Setup(self.network, engine, base.bundle, base.part_names))

    @property
    def values(self) -> dict[str, mx.array]:
        return {name: layer[attribute] for name, (layer, attribute) in self._slots.items()}

    def assign(self, values: Arrays) -> None:
        for name, (layer, attribute) in self._slots.items():
            layer[attribute] = values[name]

    def loss_and_gradients(self, example: Arrays, draws: Arrays) -> tuple[mx.array, dict[str, mx.array]]:
        def loss(values: Arrays) -> mx.array:
            self.assign(values)
            return self.learner.loss(example, draws)

        values = self.values
        try:
            return mx.value_and_grad(loss)(values)
        finally:
            self.assign(values)

    def tensor(self, name: str) -> mx.array:
        """A changed tensor of the bundle, with any adapter merged into it."""
        if name in self.adapters:
            return self.adapters[name].merged()
        layer, attribute = self.whole[name]
        return mx.reshape(layer[attribute], self._shapes[name])


def stays_packed(base: Base) -> bool:
    return device.compute_path(device.choose(base.device)) == "gpu"


def _places(network: nn.Module, given: Arrays) -> dict[str, _Slot]:
    """Layers have their own names for the bundle's tensors, so each is found by identity."""
    slots = {id(layer[attribute]): (layer, attribute) for layer, attribute in _arrays(network)}
    return {name: slots[id(array)] for name, array in given.items() if id(array) in slots}


def _arrays(network: nn.Module) -> Iterator[_Slot]:
    for layer in network.modules():
        yield from ((layer, attribute) for attribute, value in layer.items() if isinstance(value, mx.array))
