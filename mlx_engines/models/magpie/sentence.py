"""One sentence through Magpie's CoreML packages, in NumPy alone. It runs in the helper process."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mlx_engines.runtime.coreml import COMPUTE_UNITS, AudioStream, Packages, State

Arrays = dict[str, np.ndarray]


def token_limit(components: Mapping[str, Any]) -> int:
    return int(components["text_encoder"]["inputs"]["tokens"]["shape"][1])


class Sentences:
    """They share the loaded models, and nothing else."""

    def __init__(self, folder: Path) -> None:
        self._packages = {units: Packages.open(folder, units) for units in COMPUTE_UNITS}
        self.components = self._packages["all"].components

    def __call__(self, units: str) -> "Sentence":
        return Sentence(self._packages[units])


class Sentence:
    """The packages always compute both branches of guidance."""

    def __init__(self, packages: Packages) -> None:
        self._packages = packages
        self._tokens = token_limit(packages.components)
        self._codec = AudioStream(packages, "codec")
        self._position = 0
        self._text: Arrays = {}
        # The decoder's caches are in one of these: CoreML's state, or else arrays that each step is given.
        self._state: State | None = None
        self._caches: Arrays = {}
        self._local_state: Arrays = {}

    def prefill(self, ids: np.ndarray, speaker: int) -> None:
        packages, step = self._packages, self._packages.components["decoder_step"]
        text = packages.call("text_encoder", {"tokens": self._padded(ids)[None]})
        self._text = text | {"token_count": np.array([len(ids)])}
        context = packages.call("decoder_prefill", {"speaker": [speaker], **self._text})
        if step.get("mlstate"):
            rows = {name.removeprefix("new_"): array for name, array in context.items()}
            self._state = packages.make_state("decoder_step", text | rows)
        else:
            self._caches = packages.zeros(
                {name: port for name, port in step["inputs"].items() if f"new_{name}" in context}
            )
            self._write(context)
        self._position = context["new_keys_0"].shape[2]

    def step(self, codes: np.ndarray, prior: np.ndarray) -> Arrays:
        given = {"codes": codes, "position": [self._position], "prior": self._padded(prior)}
        results = self._packages.call("decoder_step", given | self._text | self._caches, self._state)
        self._write(results)
        self._position += 1
        return {name: results[name] for name in ("hidden", "logits", "alignment")}

    def sample(self, **inputs: Any) -> np.ndarray:
        """All of a step's codes."""
        return self._packages.call("local_transformer", inputs)["codes"]

    def local_step(self, slot: int, hidden: np.ndarray, previous: int) -> np.ndarray:
        """One slot's logits, from an export of format 1."""
        packages, name = self._packages, "local_transformer"
        state = self._local_state if slot else packages.zeros(packages.components[name]["state"])
        results = packages.call(name, {"slot": [slot], "hidden": hidden, "previous": [previous]} | state)
        self._local_state = packages.next_state(name, results)
        return results["logits"]

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return self._codec.feed(codes=codes)

    def flush(self) -> np.ndarray:
        """The samples of the last frames, which did not fill one of the codec's chunks."""
        return self._codec.finish()

    def _write(self, results: Mapping[str, np.ndarray]) -> None:
        for name, cache in self._caches.items():
            rows = results[f"new_{name}"]
            cache[:, :, self._position : self._position + rows.shape[2]] = rows

    def _padded(self, array: np.ndarray) -> np.ndarray:
        return np.pad(array, (0, self._tokens - len(array)))
