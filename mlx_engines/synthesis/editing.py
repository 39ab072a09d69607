"""Replacing words in a recording. What cannot be done is refused before any of the work."""

import math
from collections.abc import Generator, Iterable, Mapping, Sequence
from itertools import pairwise
from numbers import Real
from typing import TYPE_CHECKING, Any

from mlx_engines.audio.clip import Audio
from mlx_engines.contract.editing import EditJob, EditSpan
from mlx_engines.contract.events import Event
from mlx_engines.contract.spec import EngineSpec
from mlx_engines.errors import InputError
from mlx_engines.loading import registry
from mlx_engines.synthesis.recording import LEAST_SECONDS, collect, read_recording
from mlx_engines.synthesis.request import resolve
from mlx_engines.synthesis.speech_options import Clip

if TYPE_CHECKING:
    from mlx_engines.synthesis.speaker import Speaker

_INAPPLICABLE = {
    **dict.fromkeys(("voice", "voice_sample", "voice_text", "transcriber"), "the voice is the recording's"),
    **dict.fromkeys(("pause", "join_sentences", "batch_size", "first_chunk", "chunk"), "it is made in one piece"),
    "timings": "transcribe the result for those",
    "speed": "a span's third number sets its length",
}
_MOST_CHARS_PER_SECOND = 100
_OVERHANG = 0.05  # seconds that a span may pass the end, since tools round a recording's length


def edit(
    spec: EngineSpec,
    speaker: "Speaker",
    recording: Clip,
    text: str,
    spans: Iterable[Sequence[float]],
    options: Mapping[str, Any],
) -> Audio:
    limit = spec.max_edit_seconds
    if limit is None:
        able = ", ".join(other.name for other in registry.SPECS.values() if other.max_edit_seconds)
        raise InputError(f"{spec.name} cannot edit a recording; engines that can: {able}")
    for name, reason in _INAPPLICABLE.items():
        if options.get(name) is not None:
            raise InputError(f"{name} does not apply to an edit: {reason}")
    if not isinstance(text, str):
        raise InputError(f"the text must be a string, not {type(text).__name__}")
    if len(text) > _MOST_CHARS_PER_SECOND * limit:
        raise InputError(f"the text is too long for {limit:g} s of speech; give only the words of the result")
    in_blocks = {"first_chunk": spec.info.block, "chunk": spec.info.block}
    request, _, state = resolve(spec, speaker.bundle, {**options, **in_blocks})
    ordered = _ordered(spans)
    audio = read_recording(recording, limit)
    _check_fit(ordered, audio.duration, limit)

    def start() -> Generator[Event, None, None]:
        return speaker.edit(EditJob(audio, text, ordered, request, speaker.random_key([request.seed])))

    return collect(speaker, start, request, state)


def _ordered(spans: Iterable[Sequence[float]]) -> tuple[EditSpan, ...]:
    given = list(spans) if isinstance(spans, Iterable) and not isinstance(spans, str) else []
    if not given:
        raise InputError("spans must be a list with at least one (start, end), in seconds")
    # Stable, so that insertions at one time keep their order.
    ordered = tuple(sorted(map(_span, given), key=lambda span: (span.start, span.end)))
    for first, second in pairwise(ordered):
        if second.start < first.end:
            raise InputError(f"the spans {_named(first)} and {_named(second)} overlap; join them into one")
    return ordered


def _span(given: object) -> EditSpan:
    times = list(given) if isinstance(given, Iterable) else []
    if len(times) not in (2, 3) or not all(isinstance(time, Real) and 0 <= float(time) < math.inf for time in times):
        raise InputError(f"a span is (start, end) or (start, end, length), in seconds from 0, not {given!r:.60}")
    start, end, *length = map(float, times)
    span = EditSpan(start, end, length[0] if length else end - start)
    if end < start:
        raise InputError(f"the span {_named(span)} ends before it starts")
    if end == start and not span.length:
        raise InputError(f"the span {_named(span)} is empty; to insert words there, give their length too")
    return span


def _check_fit(spans: Sequence[EditSpan], seconds: float, limit: float) -> None:
    if spans[-1].end > seconds + _OVERHANG:
        raise InputError(f"the span {_named(spans[-1])} ends after the recording, which lasts {seconds:.2f} s")
    result = seconds + sum(span.length - (span.end - span.start) for span in spans)
    if result < LEAST_SECONDS:
        raise InputError("nothing would be left of the recording; give a span a length")
    if result > limit:
        raise InputError(f"the result would last {result:.1f} s, and this model edits at most {limit:g} s; cut it")


def _named(span: EditSpan) -> str:
    return f"{span.start:g}-{span.end:g}"
