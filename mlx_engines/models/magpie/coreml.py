"""Magpie's generation loop over CoreML packages. MLX only samples and moves the prior."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import mlx.core as mx
import numpy as np

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.settings import Settings
from mlx_engines.g2p.types import Tokens
from mlx_engines.models.magpie.engine import Magpie
from mlx_engines.models.magpie.stages import Memory, Step
from mlx_engines.nn.streaming import Carry
from mlx_engines.runtime.coreml import COMPUTE_UNITS, AudioStream, Packages

Arrays = dict[str, np.ndarray]


class CoreMLStages:
    """For one segment. Caches are the packages' inputs by name, and both branches are always computed."""

    def __init__(self, packages: Packages) -> None:
        self._packages = packages
        self._codec = AudioStream(packages, "codec")
        self._text: Arrays = {}

    def new_caches(self) -> Any:
        inputs = self._packages.components["decoder_step"]["inputs"]
        return self._packages.zeros({name: inputs[name] for name in inputs if name.startswith(("keys_", "values_"))})

    def new_local_caches(self) -> Any:
        return self._packages.zeros(self._packages.components["local_transformer"]["state"])

    def encode(self, ids: mx.array, branches: int) -> Memory:
        """The memory stays here, as the arrays that CoreML takes."""
        tokens = _padded(ids, _token_limit(self._packages))
        self._text = self._packages.call("text_encoder", {"tokens": tokens}) | {"token_count": np.array(ids.shape[1:])}
        return []

    def prefill(self, speaker: mx.array, memory: Memory, caches: Any) -> None:
        _write(caches, self._packages.call("decoder_prefill", {"speaker": speaker, **self._text}), 0)

    def step(self, codes: mx.array, position: mx.array, memory: Memory, prior: mx.array, caches: Any) -> Step:
        given = {"codes": codes, "position": position, "prior": _padded(prior, _token_limit(self._packages))}
        results = self._packages.call("decoder_step", given | self._text | caches)
        _write(caches, results, int(position[0]))
        return Step(
            mx.array(results["hidden"]), mx.array(results["logits"]), mx.array(results["alignment"][: len(prior)])
        )

    def local_step(self, slot: int, hidden: mx.array, previous: mx.array | None, caches: Any) -> mx.array:
        given = {"slot": [slot], "hidden": hidden, "previous": [0] if previous is None else previous}
        results = self._packages.call("local_transformer", given | caches)
        caches.update(self._packages.next_state("local_transformer", results))
        return mx.array(results["logits"])

    def decode(self, codes: mx.array, carry: Carry) -> mx.array:
        return mx.array(self._codec.feed(codes=np.array(codes)))[None]

    def flush(self) -> mx.array:
        """The samples of the last frames, which did not fill one of the codec's chunks."""
        return mx.array(self._codec.finish())


def _token_limit(packages: Packages) -> int:
    return int(packages.components["text_encoder"]["inputs"]["tokens"]["shape"][1])


def _padded(array: mx.array, length: int) -> np.ndarray:
    return np.pad(np.array(array), [(0, 0)] * (array.ndim - 1) + [(0, length - array.shape[-1])])


def _write(caches: Arrays, results: Mapping[str, np.ndarray], position: int) -> None:
    for name, cache in caches.items():
        rows = results[f"new_{name}"]
        cache[:, :, position : position + rows.shape[2]] = rows


class CoreMLMagpie:
    def __init__(self, bundle: Bundle, folder: Path) -> None:
        config = bundle.read_json()
        self._packages = {units: Packages.open(folder, units) for units in COMPUTE_UNITS}
        self._config = config | {
            "generation": config["generation"] | {"max_tokens": _token_limit(self._packages["all"])}
        }
        self.vocabulary_size: int = config["generation"]["text_vocabulary"]

    def generate(self, tokens: Tokens, settings: Settings, key: mx.array) -> Iterator[mx.array]:
        options = dict(settings.options)
        stages = CoreMLStages(self._packages[options.pop("compute_units", "all")])
        yield from Magpie(stages, self._config).generate(tokens, replace(settings, options=options), key)
        yield stages.flush()
