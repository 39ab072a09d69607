"""A bundle's network, built on its device. Import and use on the worker thread only."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

import mlx.core as mx

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.spec import Family
from mlx_engines.nn.weights import Form, loading
from mlx_engines.runtime import device

N = TypeVar("N")


class Loaded(Generic[N]):
    def __init__(
        self,
        family: Family,
        bundle: Bundle,
        device_name: str | None,
        form: Mapping[str, bool | None],
        packages: Path | None = None,
    ) -> None:
        """`form` overrides fields of the device's best `Form`."""
        self.bundle = bundle
        self.device = device.choose(device_name)
        chosen = {name: value for name, value in form.items() if value is not None}
        self.form = replace(Form.best_for(self.device), **chosen)
        device.cap_cache()
        build = family.network.load()
        with mx.stream(self.device), loading(bundle, self.form) as weights:
            try:
                if packages:
                    weights.discard_all()
                self.network: N = build(bundle, packages) if packages else build(weights)
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                raise bundle.damaged(f"its config does not fit its tensors ({error!r:.80})") from error
