"""Work that starts from a recording instead of a text: reading it, and collecting what the engine makes of it."""

import os
from collections.abc import Callable, Generator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mlx_engines.audio.chunks import checked_samples
from mlx_engines.audio.clip import Audio
from mlx_engines.audio.reader import read_audio, resample
from mlx_engines.contract.events import Chunk, Event
from mlx_engines.contract.job import Request, UtteranceState
from mlx_engines.errors import InputError
from mlx_engines.runtime import worker
from mlx_engines.synthesis.speech_options import Clip

if TYPE_CHECKING:
    from mlx_engines.synthesis.speaker import Speaker

_SILENT = 10 ** (-60 / 20)
LEAST_SECONDS = 0.1


def read_recording(source: Clip, max_seconds: float) -> Audio:
    """Untrimmed, so that times in it stay as the user knows them."""
    label = os.fspath(source) if isinstance(source, str | os.PathLike) else "the recording"
    if isinstance(source, Audio):
        audio = Audio(checked_samples(source, None), source.sample_rate)
        if audio.duration > max_seconds:
            raise InputError(f"{label} is longer than {max_seconds:g} s; cut it")
    else:
        audio = read_audio(source, max_seconds=max_seconds)
    if audio.duration < LEAST_SECONDS:
        raise InputError(f"{label} lasts {audio.duration:.2f} s, which is too short to hold a word")
    if np.ptp(audio.samples) < 2 * _SILENT:
        raise InputError(f"{label} is silent; choose another")
    return audio


def collect(
    speaker: "Speaker", start: Callable[[], Generator[Event, None, None]], request: Request, state: UtteranceState
) -> Audio:
    """Runs `start` and its events on the worker thread, a step at a time. After a cancel, it gives what was made."""
    chunks = [np.zeros(0, np.float32)]
    with speaker.resident():
        events = worker.run(start)
        try:
            while not state.is_cancelled() and (event := worker.run(partial(next, events, None))) is not None:
                if isinstance(event, Chunk):
                    chunks.append(event.samples)
        finally:
            worker.submit(events.close)
    audio = Audio(np.concatenate(chunks), speaker.bundle.manifest.sample_rate)
    if request.stretch != 1:
        from mlx_engines.audio.stretch import stretch

        audio = stretch(audio, request.stretch)
    return resample(audio, request.sample_rate or audio.sample_rate)
