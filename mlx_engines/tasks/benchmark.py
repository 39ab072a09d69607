"""Timing a model on this machine."""

import resource
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlx_engines.loading.cache import open_voice
from mlx_engines.loading.resolve import PathLike
from mlx_engines.options import Option, check_device_name, dtype_name, match_language
from mlx_engines.runtime import stages, worker
from mlx_engines.synthesis.tts import TTS, load_bundle
from mlx_engines.tasks.verification.report import describe_device, describe_machine
from mlx_engines.tasks.verification.subject import Subject

_ROUNDS = Option("rounds", int, "timed runs", 1, 100)


@dataclass(frozen=True)
class Timings:
    """Times are in seconds, and are medians of runs that follow a warm-up. A real-time factor under 1 keeps up."""

    about: dict[str, str]  # the model, the device, its compute path, the BLAS and versions
    load: float  # from a converted bundle
    audio: float  # length of the speech
    first_audio: float
    whole_rtf: float
    streamed_rtf: float
    tap_convolutions_rtf: float | None  # whole, with the CPU's form of convolution; tried on a GPU only
    stages: dict[str, float]
    peak_process_bytes: int  # since the process began
    peak_mlx_bytes: int


def bench(
    engine: PathLike | None = None,
    *,
    model: PathLike | None = None,
    quantize: str | None = None,
    language: str | None = None,
    device: str | None = None,
    packed: bool | None = None,
    accept_license: bool = False,
    text: str | None = None,
    rounds: int = 3,
    dtype: str | None = None,
    **options: Any,
) -> Timings:
    """Time one sentence, or `text`, whole and streamed in turn. `options` are those of `TTS.stream`."""
    rounds = _ROUNDS.parse(rounds)
    check_device_name(device)
    dtype = dtype_name(dtype)
    kind, device_name = describe_device(device)
    spec, bundle = open_voice(engine, model, quantize, language, accept_license)
    manifest = bundle.manifest
    language = language or match_language("en", manifest.languages) or manifest.languages[0]
    with tempfile.TemporaryDirectory(prefix="mlx-engines-") as scratch:
        subject = Subject(spec, bundle, kind, language, options, Path(scratch))
        subject.packed, subject.dtype = packed, dtype
        started = time.perf_counter()
        subject.tts()
        load = time.perf_counter() - started
        subject.find_voice()
        tts, text, settings = subject.tts(), subject.sentence if text is None else text, subject.settings({})
        audio = tts.synthesize(text, **settings).duration
        runs = [(_whole(tts, text, settings), *_streamed(tts, text, settings)) for _ in range(rounds)]
        whole, first, streamed = map(statistics.median, zip(*runs, strict=True))
        with stages.measuring() as by_stage:
            tts.synthesize(text, **settings)
        peaks = _process_peak(), worker.run(_mlx_peak)
        weights = "packed" if tts._model.compute.packed else "expanded"
        path, dtype = tts._model.path, tts.dtype
        taps = None
        if kind == path == "gpu":
            del tts
            subject.unload()
            tts = load_bundle(spec, bundle, None, kind, dtype, packed=packed, cpu_tuned=True)
            taps = min(_whole(tts, text, settings) for _ in range(2)) / audio
    about = {
        "model": f"{spec.name}, {manifest.variant}, {manifest.quantize}, {weights}",
        "device": f"{kind}, {device_name}",
        "compute": path,
        "dtype": dtype,
    }
    rates = whole / audio, streamed / audio, taps
    return Timings(about | describe_machine(), load, audio, first, *rates, dict(by_stage), *peaks)


def _whole(tts: TTS, text: str, settings: dict[str, Any]) -> float:
    started = time.perf_counter()
    tts.synthesize(text, **settings)
    return time.perf_counter() - started


def _streamed(tts: TTS, text: str, settings: dict[str, Any]) -> tuple[float, float]:
    started = time.perf_counter()
    arrivals = [time.perf_counter() - started for _ in tts.stream(text, **settings)]
    return arrivals[0], time.perf_counter() - started


def _process_peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _mlx_peak() -> int:
    import mlx.core as mx

    return int(mx.get_peak_memory())
