"""A bundle's network and engine, built on a device. Import and use on the worker thread only."""

import os
from collections.abc import Generator, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar
from weakref import WeakSet

import mlx.core as mx
from mlx import nn

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.spec import Family
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.residency import read_weights
from mlx_engines.nn.weights import loading
from mlx_engines.runtime import device, worker

E = TypeVar("E")
T = TypeVar("T")


def build_network(
    family: Family, bundle: Bundle, compute: Compute, given: dict[str, mx.array] | None = None
) -> nn.Module:
    """`given` is filled with the arrays that its layers were built from, by their names in the bundle."""
    with loading(bundle, packed=compute.packed, dtype=compute.dtype, given=given) as weights:
        try:
            network = family.network.load()(weights)
        except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
            raise bundle.damaged(f"its config does not fit its tensors ({error!r:.80})") from error
    compute.apply(network)
    return network


class Loaded(Generic[E]):
    engine: E
    _is_read = False

    def __init__(
        self,
        family: Family,
        bundle: Bundle,
        device_name: str | None,
        overrides: Mapping[str, bool | None],
        packages: Path | None = None,
        dtype: str | None = None,
    ) -> None:
        """`overrides` are fields of the path's `Compute`. `packages` is for a family that runs those instead."""
        self.bundle = bundle
        self.device = device.choose(device_name)
        self.path = device.compute_path(self.device)
        chosen = {name: value for name, value in overrides.items() if value is not None}
        # On a CPU, half precision misses the BLAS. With quantised weights it saves little.
        self.dtype = dtype or (
            family.half_dtype if (self.path, bundle.manifest.quantize) == ("gpu", "fp16") else "float32"
        )
        self.compute = replace(Compute.of_path(self.path), **chosen, dtype=getattr(mx, self.dtype))
        device.cap_cache()
        with device.running_on(self.device):
            if packages is None:
                self._network = build_network(family, bundle, self.compute)
                self.engine = family.engine.load()(self._network, bundle, self.compute)
                _WITH_NETWORKS.add(self)
            else:
                self.engine = family.engine.load()(bundle, packages)

    @property
    def network(self) -> nn.Module:
        """With every part read, so that any thread may use it."""
        self.read_all()
        return self._network

    def read_all(self) -> None:
        if not self._is_read:
            worker.run(partial(read_weights, self._network, deferred_too=True))
            self._is_read = True

    @staticmethod
    def resident() -> AbstractContextManager[None]:
        """Around several runs, it keeps the weights wired between them too."""
        return worker.holding(device.wired_memory())

    def run(self, steps: Iterator[T]) -> Generator[T, None, None]:
        """Takes each of an engine's steps on the model's device, with its weights kept resident."""
        with device.wired_memory():
            while True:
                with device.running_on(self.device):
                    item = next(steps, None)
                if item is None:
                    return
                yield item


def _read_deferred_parts() -> None:
    """A forked child cannot read weights, and would wait for them for ever."""
    for loaded in list(_WITH_NETWORKS):
        loaded.read_all()


_WITH_NETWORKS: WeakSet[Loaded[Any]] = WeakSet()
os.register_at_fork(before=_read_deferred_parts)
