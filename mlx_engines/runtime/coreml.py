"""Running exported packages with CoreML, by their description alone."""

import json
import platform
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeVar

import numpy as np

from mlx_engines.converters.coreml import library
from mlx_engines.errors import DependencyError, OutputError, SpeechError
from mlx_engines.runtime import helper
from mlx_engines.runtime.compiled_models import load_compiled

P = ParamSpec("P")
T = TypeVar("T")

DESCRIPTION_NAME = "description.json"
COMPUTE_UNITS = {"all": "ALL", "cpu": "CPU_ONLY", "cpu_and_gpu": "CPU_AND_GPU", "cpu_and_ne": "CPU_AND_NE"}
_ADVICE = "try --set compute_units=cpu"


class State(Protocol):
    def write_state(self, name: str, value: np.ndarray) -> None: ...


class Predictor(Protocol):
    def make_state(self) -> State: ...

    def predict(self, data: dict[str, np.ndarray], state: State | None = None) -> dict[str, np.ndarray]: ...


def check_platform(engine: str, instead: str) -> None:
    if sys.platform != "darwin" or int(platform.mac_ver()[0].partition(".")[0]) < 15:
        raise DependencyError(f"{engine} needs CoreML, on macOS 15 or later; use the engine {instead} here")
    library.check_installed()


def in_helper(factory: Callable[P, T]) -> Callable[P, T]:
    """For objects that call packages while audio may be playing."""
    return helper.hosted(factory, "CoreML", _ADVICE)


def load_function(package: Path, function: str | None, units: str) -> Predictor:
    with library.coremltools() as ct:
        options = {"compute_units": ct.ComputeUnit[COMPUTE_UNITS[units]], "function_name": function}
        try:
            model: Predictor = load_compiled(
                package,
                lambda target: ct.models.utils.compile_model(str(package), str(target)),
                lambda compiled: ct.models.CompiledMLModel(str(compiled), **options),
            )
        except OutputError:  # the cache is read-only or full, so compile for this process alone
            model = ct.models.MLModel(str(package), **options)
    return model


class Packages:
    """One export, on one choice of compute units. A component is loaded when it is first used."""

    def __init__(self, folder: Path, components: Mapping[str, Any], units: str) -> None:
        self.components = components
        self._folder, self._units = folder, units
        self._loaded: dict[str, Predictor] = {}
        # CoreML keeps a call's inputs, and lets go of them a second later on a thread without the GIL. Were it their
        # last owner, Python would crash: https://github.com/apple/coremltools/pull/2827
        self._lent: dict[str, dict[str, np.ndarray]] = {}
        # What a state is written from. They are used again, so however long CoreML keeps them, memory does not grow.
        self._staging: dict[tuple[int, ...], np.ndarray] = {}

    @classmethod
    def open(cls, folder: Path, units: str) -> "Packages":
        return cls(folder, json.loads((folder / DESCRIPTION_NAME).read_bytes())["components"], units)

    @staticmethod
    def zeros(ports: Mapping[str, Any]) -> dict[str, np.ndarray]:
        return {key: np.zeros(port["shape"], port["dtype"]) for key, port in ports.items()}

    def next_state(self, name: str, results: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {key: results[port["output"]] for key, port in self.components[name]["state"].items()}

    def make_state(self, name: str, contents: Mapping[str, np.ndarray]) -> State:
        """A new `MLState`. Each of its arrays starts with its `contents`, and is padded with zeros."""
        with self._running(name) as model:
            state = model.make_state()
            for key, port in self.components[name]["mlstate"].items():
                shape = tuple(port["shape"])
                if shape not in self._staging:
                    self._staging[shape] = np.empty(shape, np.float32)  # coremltools takes no float16
                staging = self._staging[shape]
                staging.fill(0)
                staging[tuple(map(slice, contents[key].shape))] = contents[key]
                state.write_state(key, staging)
        return state

    def call(self, name: str, inputs: Mapping[str, Any], state: State | None = None) -> dict[str, np.ndarray]:
        component = self.components[name]
        ports = component["inputs"] | component["state"]
        data = {key: np.require(inputs[key], port["dtype"], ["C", "W", "E"]) for key, port in ports.items()}
        with self._running(name) as model:
            results = model.predict(data, state)
        self._lent[name] = data
        return results

    @contextmanager
    def _running(self, name: str) -> Iterator[Predictor]:
        component = self.components[name]
        try:
            if name not in self._loaded:
                package = self._folder / component["package"]
                self._loaded[name] = load_function(package, component["function"], self._units)
            yield self._loaded[name]
        except SpeechError:
            raise
        except Exception as error:  # coremltools raises the bare class
            cause = " ".join(str(error).split())[:300]
            raise SpeechError(f"CoreML could not run {name} ({cause}); {_ADVICE}") from error


class AudioStream:
    """One utterance through a component that `audio_decoder` declared."""

    def __init__(self, packages: Packages, name: str, **fixed: Any) -> None:
        self._packages, self._name, self._fixed = packages, name, fixed
        self._about = about = packages.components[name]
        self._state = packages.zeros(about["state"])
        self._waiting = {key: self._blank(key)[:, :0] for key in about["streamed"]}
        self._unwanted, self._owed = about["delay"], 0

    def feed(self, **streamed: np.ndarray) -> np.ndarray:
        """The samples that are ready. Frames that do not fill a chunk wait for more, or for the end."""
        self._waiting = {key: np.concatenate([held, streamed[key]], axis=1) for key, held in self._waiting.items()}
        self._owed += streamed[self._about["streamed"][0]].shape[1] * self._about["hop"]
        return self._decode_while(lambda: self._frames_waiting >= self._about["frames"])

    def finish(self) -> np.ndarray:
        return self._decode_while(lambda: self._owed > 0)

    @property
    def _frames_waiting(self) -> int:
        return int(self._waiting[self._about["streamed"][0]].shape[1])

    def _decode_while(self, wanted: Callable[[], bool]) -> np.ndarray:
        ready = [np.zeros(0, np.float32)]
        while wanted():
            count = min(self._frames_waiting, self._about["frames"])
            inputs = {key: self._take(key) for key in self._waiting}
            results = self._packages.call(self._name, inputs | self._fixed | self._state | {"count": [count]})
            self._state = self._packages.next_state(self._name, results)
            audio = results["audio"][0]
            ready.append(audio[self._unwanted :][: self._owed])
            self._unwanted = max(0, self._unwanted - len(audio))
            self._owed -= len(ready[-1])
        return np.concatenate(ready)

    def _blank(self, key: str) -> np.ndarray:
        port = self._about["inputs"][key]
        return np.zeros(port["shape"], port["dtype"])

    def _take(self, key: str) -> np.ndarray:
        chunk = self._blank(key)
        head, self._waiting[key] = np.split(self._waiting[key], [chunk.shape[1]], axis=1)
        chunk[:, : head.shape[1]] = head
        return chunk
