"""Audio of any length to timed text, one window at a time."""

import itertools
import threading
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

import numpy as np

from mlx_engines.audio.clip import Samples, Target
from mlx_engines.audio.destination import open_destination
from mlx_engines.audio.overwriting import check_outputs
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.errors import InputError
from mlx_engines.g2p.bpe import byte_level_text
from mlx_engines.loading.cache import open_bundle
from mlx_engines.loading.resolve import PathLike
from mlx_engines.models.whisper.tokens import RATE, WINDOW, Reading, spans
from mlx_engines.notices import warn
from mlx_engines.options import check_device_name, dtype_name
from mlx_engines.runtime import worker
from mlx_engines.transcription.silence import FRAME, sounding
from mlx_engines.transcription.source import Input, Tape
from mlx_engines.transcription.transcript import Segment, Transcript, choose_format, render_segments

if TYPE_CHECKING:
    from mlx_engines.loading.build import Loaded
    from mlx_engines.models.whisper.generate import WhisperEngine

CPU_MODEL = "whisper-small"  # the catalog's default has seven times its encoder, too much without a GPU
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
        self._vocabulary: list[str] = bundle.read_json("vocabulary.json")
        if len(self._vocabulary) != self._config.end:
            raise bundle.damaged("its vocabulary does not fit its config")

    def transcribe(
        self,
        audio: Input,
        *,
        language: str | None = None,
        max_seconds: float | None = None,
        cancel: threading.Event | None = None,
    ) -> Transcript:
        """`audio` is a path, a binary file, `Audio` or a stream of it. Without `language`, the first speech decides.

        Once `cancel` is set, `SpeechError` is raised within one token or one layer of the encoder.
        """
        tag, tape = self._tag(language), Tape(audio, max_seconds, cancel)
        return _transcript(self._listen(tape, tag), tag, tape)

    def stream(
        self,
        audio: Input,
        *,
        language: str | None = None,
        max_seconds: float | None = None,
        cancel: threading.Event | None = None,
    ) -> Generator[Segment, None, None]:
        """The segments of `transcribe`, as they are heard."""
        return self._listen(Tape(audio, max_seconds, cancel), self._tag(language))

    def _tag(self, language: str | None) -> str | None:
        if language is None:
            return None
        tag = str(language).lower().replace("_", "-").partition("-")[0]
        tag = _WHISPERS_TAGS.get(tag, tag)
        if tag not in self.languages:
            raise InputError(f"{self.name} has no language {language!r:.40}; give a tag such as en, or leave it out")
        return tag

    def _listen(self, tape: Tape, language: str | None) -> Generator[Segment, None, None]:
        with closing(tape):
            while len(ahead := tape.ahead()):
                window = ahead[:WINDOW]
                sounds = np.flatnonzero(sounding(window))
                if len(sounds) == 0 and len(ahead) <= WINDOW:
                    return
                first = int(sounds[0]) if len(sounds) else WINDOW // FRAME
                if first > 2 * _LEAD_IN:
                    tape.advance((first - _LEAD_IN) * FRAME)
                    continue
                reading, size = self._read(tape, window, language)
                segments, used = self._segments(reading, window[:size], tape.position, is_last=size == len(ahead))
                language = reading.language if segments else language
                yield from segments
                tape.advance(used)

    def _read(self, tape: Tape, window: Samples, language: str | None) -> tuple[Reading, int]:
        """A reading, and how much of the window it is of: a decoder stuck from the start is given half as much."""
        while True:
            with closing(worker.iterate(self._model.run(self._model.engine.read(window, language)))) as steps:
                for reading in steps:  # noqa: B007 (the last one counts)
                    tape.check_cancelled()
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
        confidence = reading.log_probability / (len(reading.tokens) + 1)
        for span in found:
            end = min(span.end or size, size)
            heard = np.flatnonzero(sounds[span.start // FRAME : -(-end // FRAME)]) + span.start // FRAME
            text = byte_level_text(self._vocabulary[word] for word in span.words).strip()
            if span.start < end and len(heard) and any(map(str.isalnum, text)):
                # Whisper tends to stretch a segment over the pauses around it.
                times = max(span.start, (int(heard[0]) - 1) * FRAME), min(end, (int(heard[-1]) + 2) * FRAME)
                start, stop = (round((offset + time) / RATE, 3) for time in times)
                segments.append(
                    Segment(start, stop, text, reading.language, tuple(span.words), confidence, reading.no_speech)
                )
        return segments, used


def load_recognizer(
    model: PathLike | None = None,
    *,
    quantize: str | None = None,
    device: str | None = None,
    packed: bool | None = None,
    dtype: str | None = None,
) -> Recognizer:
    """Like `load`, for Whisper. The default is whisper-large-v3-turbo on a GPU, and whisper-small on a CPU."""
    check_device_name(device)
    dtype = dtype_name(dtype)

    def on_cpu() -> bool:
        import mlx.core as mx

        from mlx_engines.runtime.device import choose

        return bool(choose(device).type == mx.cpu)

    if worker.run(on_cpu) and model is None:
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
) -> Transcript:
    """Load Whisper and transcribe. For more than one recording, keep what `load_recognizer` returns.

    `output`, a path or a binary stream, is written as segments are heard: in `format`, or else by its extension.
    """
    check_outputs([audio], [output])
    format = choose_format(output, format)
    with ExitStack() as stack:
        # Bad audio and a bad output are refused before a model is fetched.
        tape = stack.enter_context(closing(Tape(audio, None, None)))
        tape.ahead()
        destination = None if output is None else stack.enter_context(open_destination(output))

        def write(text: str) -> None:
            if destination is not None:
                destination.write(destination.size, text.encode())
                destination.flush()

        recognizer = load_recognizer(model, quantize=quantize, device=device, dtype=dtype)
        tag = recognizer._tag(language)
        shown, kept = itertools.tee(recognizer._listen(tape, tag))
        if format != "json":
            for piece in render_segments(shown, format):
                write(piece)
        transcript = _transcript(kept, tag, tape)
        if format == "json":
            write(transcript.render(format))
        return transcript


def _transcript(heard: Iterable[Segment], language: str | None, tape: Tape) -> Transcript:
    segments = tuple(heard)
    return Transcript(segments, segments[0].language if segments else language, tape.duration)
