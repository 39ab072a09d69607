"""Reference clips as people have them, made fit for an engine or refused with the reason."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlx_engines.audio.chunks import checked_samples
from mlx_engines.audio.clip import Audio
from mlx_engines.audio.reader import read_audio
from mlx_engines.contract.job import Reference
from mlx_engines.contract.spec import Cloning
from mlx_engines.errors import InputError
from mlx_engines.notices import warn
from mlx_engines.synthesis.voices.spans import checked_spans, cut

MAX_SECONDS = 120  # for any engine; each has its own limit below this
_FRAME_SECONDS = 0.02
_MARGIN_FRAMES = 12  # of silence left at each end
_SILENT = 10 ** (-60 / 20)
_BELOW_LOUDEST = 10 ** (-40 / 20)
# A word, or one character of a script without spaces.
_UNIT = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\s\u0e00-\u0eff\u3040-\u9fff]*[^\W\u0e00-\u0eff\u3040-\u9fff]")


def read_references(samples: Any, texts: Any, spans: Any = None) -> list[Reference]:
    """From one clip or several (paths, binary files or `Audio`), with no transcript or one each; so too spans."""
    samples, texts = (list(given) if isinstance(given, list | tuple) else [given] for given in (samples, texts))
    texts = [None] * len(samples) if texts in ([], [None]) else texts
    if not samples or len(texts) != len(samples):
        raise InputError(f"there are {len(samples)} voice samples and {len(texts)} transcripts; give one for each")
    spans = checked_spans(spans, len(samples), MAX_SECONDS)
    labels = [_label(sample, "the voice sample") for sample in samples]
    clips = (
        cut(sample, span, label) if span else sample for sample, span, label in zip(samples, spans, labels, strict=True)
    )
    return [read_reference(*parts) for parts in zip(clips, texts, labels, strict=True)]


def check_limits(references: Sequence[Reference], limits: Cloning, model: str) -> None:
    if len(references) > limits.max_clips:
        raise InputError(f"{model} takes at most {limits.max_clips} voice sample(s), not {len(references)}")
    for reference in references:
        seconds = reference.audio.duration
        if reference.codes is None and not limits.min_seconds <= seconds <= limits.max_seconds:
            way_out = "record a longer one" if seconds < limits.min_seconds else "cut it, and any transcript to match"
            raise InputError(
                f"the voice sample has {seconds:.1f} s of sound, and {model} needs {limits.min_seconds:g} to "
                f"{limits.max_seconds:g} s; {way_out}"
            )


def read_clip(sample: Any, role: str) -> Audio:
    """Without the silence at its ends. `role` names a clip that has no path."""
    label = _label(sample, role)
    if isinstance(sample, Audio):
        audio = Audio(checked_samples(sample, None), sample.sample_rate)
        if audio.duration > MAX_SECONDS:
            raise InputError(f"{label} is longer than {MAX_SECONDS} s; cut it, and any transcript to match")
    else:
        audio = read_audio(sample, max_seconds=MAX_SECONDS)
    return _trimmed(audio, label)


def _label(sample: Any, role: str) -> str:
    return os.fspath(sample) if isinstance(sample, str | os.PathLike) else role


def read_reference(sample: Any, text: Any, label: str) -> Reference:
    audio = read_clip(sample, label)
    if text is not None:
        if not isinstance(text, str) or not any(char.isalnum() for char in text):
            raise InputError(f"the transcript of {label} has no words; write what is said, or leave it out")
        text = " ".join(text.split())
        _check_pace(text, audio.duration, label)
    return Reference(audio, text)


def _trimmed(audio: Audio, label: str) -> Audio:
    frame = round(_FRAME_SECONDS * audio.sample_rate)
    frames = audio.samples[: len(audio.samples) // frame * frame].reshape(-1, frame)
    levels = frames.std(axis=1)  # an offset is no sound
    if len(levels) == 0 or levels.max() < _SILENT:
        raise InputError(f"{label} is silent; check the microphone, or choose another clip")
    first, last = np.flatnonzero(levels > levels.max() * _BELOW_LOUDEST)[[0, -1]]
    start, end = max(0, first - _MARGIN_FRAMES) * frame, (last + 1 + _MARGIN_FRAMES) * frame
    return Audio(audio.samples[start:end].clip(-1, 1), audio.sample_rate)


def _check_pace(text: str, seconds: float, label: str) -> None:
    """Models speak the words of a transcript that its clip lacks, before the text that was asked for."""
    units = _UNIT.findall(text[:20_000])
    # People reach five words or ten syllables a second.
    least_seconds = sum(1 / 7 if len(unit) > 1 else 1 / 14 for unit in units)
    if least_seconds > seconds or len(text) > 20_000:
        raise InputError(
            f"the transcript is too long for the {seconds:.1f} s of {label}; give only the words that are said in it"
        )
    if seconds > 3 + 2.5 * len(units):
        warn(f"the transcript seems too short for the {seconds:.1f} s of {label}; it should hold every word said")
