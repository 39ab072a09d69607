"""A bundle's network and engine, built on a device. Import and use on the worker thread only."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

from mlx import nn

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.spec import Family
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.weights import loading
from mlx_engines.runtime import device, worker

E = TypeVar("E")
T = TypeVar("T")


def build_network(family: Family, bundle: Bundle, compute: Compute) -> nn.Module:
    with loading(bundle, packed=compute.packed) as weights:
        try:
            network = family.network.load()(weights)
        except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
            raise bundle.damaged(f"its config does not fit its tensors ({error!r:.80})") from error
    compute.apply(network)
    return network


class Loaded(Generic[E]):
    engine: E

    def __init__(
        self,
        family: Family,
        bundle: Bundle,
        device_name: str | None,
        overrides: Mapping[str, bool | None],
        packages: Path | None = None,
    ) -> None:
        """`overrides` are fields of the path's `Compute`. `packages` is for a family that runs those instead."""
        self.bundle = bundle
        self.device = device.choose(device_name)
        self.path = device.compute_path(self.device)
        chosen = {name: value for name, value in overrides.items() if value is not None}
        self.compute = replace(Compute.of_path(self.path), **chosen)
        device.cap_cache()
        with device.running_on(self.device):
            if packages is None:
                self.network = build_network(family, bundle, self.compute)
                self.engine = family.engine.load()(self.network, bundle, self.compute)
            else:
                self.engine = family.engine.load()(bundle, packages)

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
