"""Magpie over CoreML packages. MLX only samples and moves the prior."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Samples
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Alignment, Chunk, Event
from mlx_engines.contract.job import Job
from mlx_engines.generation.chunks import Stream, take_turns
from mlx_engines.models.magpie.backend import DecoderOutput
from mlx_engines.models.magpie.config import load_config
from mlx_engines.models.magpie.generate import MagpieDecoding
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compiling import Traces
from mlx_engines.nn.streaming import Carry
from mlx_engines.runtime.coreml import COMPUTE_UNITS, AudioStream, Packages

Arrays = dict[str, np.ndarray]


class CoreMLBackend:
    """For one segment of one row. The packages always compute both branches, and their caches stay here, by name."""

    def __init__(self, packages: Packages) -> None:
        self._packages = packages
        self._codec = AudioStream(packages, "codec")
        inputs = packages.components["decoder_step"]["inputs"]
        self.text: Arrays = {}
        self.caches = packages.zeros({name: inputs[name] for name in inputs if name.startswith(("keys_", "values_"))})
        self._local_state: Arrays = {}
        self._hidden = np.zeros(0, np.float32)

    def prefill(self, ids: mx.array, speaker: mx.array, branches: int) -> DecoderCache:
        tokens = _padded(ids, _token_limit(self._packages))
        self.text = self._packages.call("text_encoder", {"tokens": tokens}) | {"token_count": np.array(ids.shape[1:])}
        context = self._packages.call("decoder_prefill", {"speaker": speaker, **self.text})
        return DecoderCache([], self._write(context, 0))

    def step(self, codes: mx.array, prior: mx.array, cache: DecoderCache) -> DecoderOutput:
        given = {
            "codes": codes[0],
            "position": [cache.length],
            "prior": _padded(prior[0], _token_limit(self._packages)),
        }
        results = self._packages.call("decoder_step", given | self.text | self.caches)
        cache.length = self._write(results, int(cache.length))
        self._hidden, branches = results["hidden"], len(codes)
        alignment = mx.array(results["alignment"][None, : prior.shape[1]])
        return DecoderOutput(mx.array(self._hidden[:branches]), mx.array(results["logits"][:branches]), alignment)

    def new_local_cache(self) -> DecoderCache:
        self._local_state = self._packages.zeros(self._packages.components["local_transformer"]["state"])
        return DecoderCache([])

    def local_step(self, slot: int, hidden: mx.array, previous: mx.array | None, cache: DecoderCache) -> mx.array:
        given = {"slot": [slot], "hidden": self._hidden, "previous": [0] if previous is None else previous[:1]}
        results = self._packages.call("local_transformer", given | self._local_state)
        self._local_state = self._packages.next_state("local_transformer", results)
        return mx.array(results["logits"][: len(hidden)])

    def decode(self, codes: mx.array, carry: Carry) -> mx.array:
        return mx.array(self._codec.feed(codes=np.array(codes)))[None]

    def flush(self) -> Samples:
        """The samples of the last frames, which did not fill one of the codec's chunks."""
        return self._codec.finish()

    def _write(self, results: Mapping[str, np.ndarray], position: int) -> int:
        """Puts new keys and values in the caches, and returns the next position."""
        for name, cache in self.caches.items():
            rows = results[f"new_{name}"]
            cache[:, :, position : position + rows.shape[2]] = rows
        return position + int(rows.shape[2])


def _token_limit(packages: Packages) -> int:
    return int(packages.components["text_encoder"]["inputs"]["tokens"]["shape"][1])


def _padded(array: mx.array, length: int) -> np.ndarray:
    return np.pad(np.array(array), [(0, 0)] * (array.ndim - 1) + [(0, length - array.shape[-1])])


class CoreMLEngine:
    """The packages have room for one row, so the rows of a batch take turns."""

    def __init__(self, bundle: Bundle, folder: Path) -> None:
        config = load_config(bundle)
        self._packages = {units: Packages.open(folder, units) for units in COMPUTE_UNITS}
        generation = replace(config.generation, max_tokens=_token_limit(self._packages["all"]))
        self._config = replace(config, generation=generation)
        self.vocabulary_size = generation.text_vocabulary

    def generate(self, jobs: Sequence[Job]) -> Iterator[Event]:
        return take_turns(jobs, [self._stream(job) for job in jobs])

    def _stream(self, job: Job) -> Stream:
        options = dict(job.request.options)
        backend = CoreMLBackend(self._packages[options.pop("compute_units", "all")])
        job = replace(job, request=replace(job.request, options=options))
        for event in MagpieDecoding(backend, self._config, Traces(False)).generate([job]):
            if not isinstance(event, Alignment):
                yield event.samples if isinstance(event, Chunk) else event
        yield backend.flush()
