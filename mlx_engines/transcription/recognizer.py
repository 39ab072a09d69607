"""Audio of any length to timed text, one window at a time."""

import itertools
import threading
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar, Unpack

import numpy as np

from mlx_engines.audio.clip import Samples, Target
from mlx_engines.audio.destination import open_destination
from mlx_engines.audio.overwriting import check_outputs
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.dsp.alignment import Scores
from mlx_engines.errors import InputError
from mlx_engines.loading.cache import open_bundle
from mlx_engines.loading.resolve import PathLike
from mlx_engines.models.whisper.tokens import RATE, TICK, WINDOW, Reading, Task, spans
from mlx_engines.notices import warn
from mlx_engines.options import check_device_name, dtype_name
from mlx_engines.runtime import worker
from mlx_engines.transcription.aligning import align_words
from mlx_engines.transcription.cues import CueLimits
from mlx_engines.transcription.options import Decoding, DecodingOptions, checked
from mlx_engines.transcription.silence import FRAME, sounding
from mlx_engines.transcription.source import Input, Tape
from mlx_engines.transcription.transcript import Segment, Transcript, check_cue_limits, choose_format, render_segments
from mlx_engines.transcription.words import timed_words

if TYPE_CHECKING:
    from mlx_engines.loading.build import Loaded
    from mlx_engines.models.whisper.generate import WhisperEngine

T = TypeVar("T")

CPU_MODEL = "whisper-small"  # the catalog's default has seven times its encoder, too much without a GPU
TRANSLATING_MODEL = "whisper-large-v3"  # on a GPU; turbo was not trained to translate
_WHISPERS_TAGS = {"cmn": "zh", "fil": "tl", "iw": "he", "jv": "jw", "nb": "no"}
_LEAD_IN = 5  # frames of silence left before speech; Whisper's first timestamp must fall within a second
_TAIL = 3  # frames
_LEAST_STEP = RATE // 5
_SHORTEST_RETRY = 4 * RATE


class Recognizer:
    """A loaded Whisper; `load_recognizer` makes one. It holds weights only, so any number of threads may share it."""

    def __init__(self, bundle: Bundle, model: "Loaded[WhisperEngine]") -> None:
        self.name = bundle.manifest.variant
        self.languages = bundle.manifest.languages
        self._model = model
        self._config = model.engine.config
        self._subwords = model.engine.subwords

    def transcribe(
        self,
        audio: Input,
        *,
        language: str | None = None,
        max_seconds: float | None = None,
        cancel: threading.Event | None = None,
        **options: Unpack[DecodingOptions],
    ) -> Transcript:
        """`audio` is a path, a binary file, `Audio` or a stream of it. Without `language`, the first speech decides.

        Once `cancel` is set, `SpeechError` is raised within one token or one layer of the encoder.
        """
        tag, tape = self._tag(language), Tape(audio, max_seconds, cancel)
        return _transcript(self._listen(tape, tag, checked(options)), tag, tape)

    def stream(
        self,
        audio: Input,
        *,
        language: str | None = None,
        max_seconds: float | None = None,
        cancel: threading.Event | None = None,
        **options: Unpack[DecodingOptions],
    ) -> Generator[Segment, None, float]:
        """The segments of `transcribe`, as they are heard. The generator returns the audio's length in seconds."""
        return self._listen(Tape(audio, max_seconds, cancel), self._tag(language), checked(options))

    def align(
        self,
        audio: Input,
        words: Sequence[str],
        language: str | None = None,
        *,
        cancel: threading.Event | None = None,
    ) -> list[tuple[float, float]]:
        """When each of the words that are known to be said starts and ends, in seconds. They never overlap.

        For a `language` that Whisper lacks, or none, it takes the one that it hears.
        """
        if isinstance(words, str) or not isinstance(words, Sequence) or not all(isinstance(w, str) for w in words):
            raise InputError("words must be a list of strings, such as text.split()")
        tag, engine = _whispers_tag(language), self._model.engine

        def attend(window: Samples, text: list[int]) -> Scores:
            return self._last(engine.attend(window, tag if tag in self.languages else None, text), tape)

        with closing(Tape(audio, None, cancel)) as tape:
            times = align_words(tape.whole(), words, self._subwords.ids, attend, engine.max_known_text)
        return [(min(start, tape.duration), min(end, tape.duration)) for start, end in times]

    def _tag(self, language: str | None) -> str | None:
        if language is None:
            return None
        tag = _whispers_tag(language)
        if tag not in self.languages:
            raise InputError(f"{self.name} has no language {language!r:.40}; give a tag such as en, or leave it out")
        return tag

    def _listen(self, tape: Tape, language: str | None, decoding: Decoding) -> Generator[Segment, None, float]:
        """It refuses at once what this model cannot do."""
        if decoding.translates and self._config.translate is None:
            raise InputError(f"this {self.name} knows only English; translate with a multilingual model")
        if decoding.translates and self.name.endswith("turbo"):
            warn(f"{self.name} was not trained to translate, and may only transcribe; use {TRANSLATING_MODEL}")
        prompt = self._subwords.ids(f" {decoding.prompt}") if decoding.prompt else []
        if len(prompt) > (most := self._model.engine.max_prompt):
            warn(f"the prompt has {len(prompt)} tokens, and only its last {most} are used")
        task = Task(
            prompt=tuple(prompt[-most:]),
            translates=decoding.translates,
            temperatures=decoding.temperatures,
            is_timed=decoding.is_timed,
        )
        return self._windows(tape, language, task, task if decoding.carries_prompt else replace(task, prompt=()))

    def _windows(self, tape: Tape, language: str | None, task: Task, later: Task) -> Generator[Segment, None, float]:
        with closing(tape):
            while len(ahead := tape.ahead()):
                window = ahead[:WINDOW]
                sounds = np.flatnonzero(sounding(window))
                if len(sounds) == 0 and len(ahead) <= WINDOW:
                    break
                first = int(sounds[0]) if len(sounds) else WINDOW // FRAME
                if first > 2 * _LEAD_IN:
                    tape.advance((first - _LEAD_IN) * FRAME)
                    continue
                reading, size = self._read(tape, window, language, task)
                segments, used = self._segments(reading, window[:size], tape.position, is_last=size == len(ahead))
                if segments:
                    language, task = reading.language, later
                yield from segments
                tape.advance(used)
        return tape.duration

    def _last(self, work: Generator[T, None, None], tape: Tape) -> T:
        with closing(worker.iterate(self._model.run(work))) as steps:
            for result in steps:  # noqa: B007 (the last one counts)
                tape.check_cancelled()
        return result

    def _read(self, tape: Tape, window: Samples, language: str | None, task: Task) -> tuple[Reading, int]:
        """A reading, and how much of the window it is of: a decoder stuck from the start is given half as much."""
        while True:
            reading = self._last(self._model.engine.read(window, language, None, task), tape)
            if reading.complete or not reading.is_speech:
                return reading, len(window)
            if len(spans(reading.tokens, self._config.first_timestamp)) > 1:
                return reading, len(window)
            if len(window) < 2 * _SHORTEST_RETRY:
                warn(f"Whisper got stuck at {tape.position / RATE:.0f} s; its repeats were cut, so words may be lost")
                return reading, len(window)
            window = window[: len(window) // 2]

    def _segments(self, reading: Reading, window: Samples, offset: int, *, is_last: bool) -> tuple[list[Segment], int]:
        """A window's segments, and how many of its samples they account for."""
        found = spans(reading.tokens, self._config.first_timestamp) if reading.is_speech else []
        size = used = len(window)
        ended = [span for span in found if span.end is not None]
        # What follows the last whole segment is heard again, at the start of the next window.
        if ended and (last_end := ended[-1].end or 0) < size:
            unfinished = found[-1].end is None and (not reading.complete or size - last_end > RATE)
            if unfinished or not is_last:
                found, used = ended, min(size, max(last_end, _LEAST_STEP))
        sounds, segments = sounding(window), []
        # A timestamp may come just before its word dies away, and that tail, heard alone, would be given words.
        tail = np.flatnonzero(~np.append(sounds, not is_last)[used // FRAME :][: _TAIL + 1])
        if len(tail):
            used = min(size, max(used, (used // FRAME + int(tail[0])) * FRAME))
        about = reading.mean_log_probability, reading.no_speech, reading.temperature
        token_ends = [round((offset + min(tick * TICK, used)) / RATE, 3) for tick in reading.ends]
        for span in found:
            end = min(span.end or size, size)
            heard = np.flatnonzero(sounds[span.start // FRAME : -(-end // FRAME)]) + span.start // FRAME
            text = self._subwords.text(span.words).strip()
            if span.start < end and len(heard) and any(map(str.isalnum, text)):
                # Whisper tends to stretch a segment over the pauses around it.
                times = max(span.start, (int(heard[0]) - 1) * FRAME), min(end, (int(heard[-1]) + 2) * FRAME)
                start, stop = (round((offset + time) / RATE, 3) for time in times)
                words = timed_words(span.words, token_ends[span.place :], self._subwords) if token_ends else ()
                segments.append(Segment(start, stop, text, reading.language, tuple(span.words), *about, words))
        return segments, used


def _whispers_tag(language: str | None) -> str:
    tag = str(language).lower().replace("_", "-").partition("-")[0]
    return _WHISPERS_TAGS.get(tag, tag)


def _is_on_cpu(device: str | None) -> bool:
    def ask() -> bool:
        import mlx.core as mx

        from mlx_engines.runtime.device import choose

        return bool(choose(device).type == mx.cpu)

    check_device_name(device)
    return worker.run(ask)


def load_recognizer(
    model: PathLike | None = None,
    *,
    quantize: str | None = None,
    device: str | None = None,
    packed: bool | None = None,
    dtype: str | None = None,
) -> Recognizer:
    """Like `load`, for Whisper. The default is whisper-large-v3-turbo on a GPU, and whisper-small on a CPU."""
    dtype = dtype_name(dtype)
    if _is_on_cpu(device) and model is None:
        model = CPU_MODEL
    family, bundle = open_bundle("whisper", model, quantize)

    def build() -> "Loaded[WhisperEngine]":
        from mlx_engines.loading.build import Loaded

        return Loaded(family, bundle, device, {"packed": packed}, dtype=dtype)

    return Recognizer(bundle, worker.run(build))


def transcribe(
    audio: Input,
    *,
    model: PathLike | None = None,
    language: str | None = None,
    quantize: str | None = None,
    device: str | None = None,
    output: Target | None = None,
    format: str | None = None,
    dtype: str | None = None,
    cue_limits: CueLimits | None = None,
    **options: Unpack[DecodingOptions],
) -> Transcript:
    """Load Whisper and transcribe. For more than one recording, keep what `load_recognizer` returns.

    `output`, a path or a binary stream, is written as segments are heard: in `format`, or else by its extension.
    Subtitles have a cue for each segment, unless `cue_limits` cuts them. The other options are `DecodingOptions`.
    """
    check_outputs([audio], [output])
    format = choose_format(output, format)
    check_cue_limits(cue_limits, format)
    decoding = checked(options)
    if cue_limits is not None:
        decoding = replace(decoding, is_timed=True)
    with ExitStack() as stack:
        # Bad audio and a bad output are refused before a model is fetched.
        tape = stack.enter_context(closing(Tape(audio, None, None)))
        tape.ahead()
        destination = None if output is None else stack.enter_context(open_destination(output))

        def write(text: str) -> None:
            if destination is not None:
                destination.write(destination.size, text.encode())
                destination.flush()

        if model is None and decoding.translates and not _is_on_cpu(device):
            model = TRANSLATING_MODEL
        recognizer = load_recognizer(model, quantize=quantize, device=device, dtype=dtype)
        tag = recognizer._tag(language)
        shown, kept = itertools.tee(recognizer._listen(tape, tag, decoding))
        if format != "json":
            for piece in render_segments(shown, format, cue_limits):
                write(piece)
        transcript = _transcript(kept, tag, tape)
        if format == "json":
            write(transcript.render(format))
        return transcript


def _transcript(heard: Iterable[Segment], language: str | None, tape: Tape) -> Transcript:
    segments = tuple(heard)
    return Transcript(segments, segments[0].language if segments else language, tape.duration)
