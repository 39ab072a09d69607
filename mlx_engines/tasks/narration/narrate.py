"""Text to a file, the speakers and subtitles. Outputs appear whole or not at all."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlx_engines.audio import playback
from mlx_engines.audio.clip import Audio, Target
from mlx_engines.audio.destination import is_special, open_destination
from mlx_engines.audio.overwriting import check_outputs
from mlx_engines.audio.words import Word
from mlx_engines.audio.writer import AudioWriter
from mlx_engines.errors import InputError, SpeechError
from mlx_engines.loading import registry
from mlx_engines.loading.resolve import PathLike
from mlx_engines.notices import warn
from mlx_engines.synthesis.text_input import Text, read_text
from mlx_engines.synthesis.tts import TTS
from mlx_engines.synthesis.utterance import Utterance
from mlx_engines.tasks.narration.journal import Journal, open_journal
from mlx_engines.tasks.narration.narrator import Narration, Narrator
from mlx_engines.tasks.narration.progress import Estimate, Progress, weigh
from mlx_engines.tasks.narration.timings_file import timings_file
from mlx_engines.transcription.subtitles import FORMATS, Cue, Subtitles

if TYPE_CHECKING:
    from mlx_engines.transcription.cues import CueLimits
    from mlx_engines.transcription.recognizer import Recognizer

_JOINING = "joining of sentences"


def narrate(
    tts: TTS | Callable[[], TTS],
    text: Text | os.PathLike[str],
    output: Target | None = None,
    *,
    format: str | None = None,
    play: bool = False,
    stream: bool = False,
    subtitles: PathLike | None = None,
    cue_limits: "CueLimits | None" = None,
    timings: PathLike | bool | None = None,
    resume: bool = False,
    check: bool | str = False,
    progress: Callable[[Progress], None] | None = None,
    **options: Any,
) -> Narration:
    """Speak text of any length in constant memory. A `Path` is a file to read; other options are those of `stream`.

    `tts` may be a function that loads the model, which is then called once the text and outputs have been found
    good. `check` has Whisper listen to each segment, and may name its model. `stream` asks for small chunks.
    `timings` names a JSON file for the words with their times; with True, they are in the report.
    `cue_limits` cuts and wraps the subtitles, at those times.
    To a file, `batch_size` defaults to the model's unless there is a seed, and some engines join sentences.
    """
    words_path = None if isinstance(timings, bool) else timings
    _check_request(text, output, play, [subtitles, words_path], check, options)
    path = Path(output) if isinstance(output, str | os.PathLike) and not is_special(output) else None
    if resume and path is None:
        raise InputError("only a narration to a file can be resumed; name the output file")
    if cue_limits is not None:
        from mlx_engines.transcription.cues import CueLimits

        if subtitles is None or not isinstance(cue_limits, CueLimits):
            raise InputError("limits for cues are a CueLimits, and go with a file of subtitles")
    fragments = read_text(text) if isinstance(text, os.PathLike) else text
    total = _weight(text) if progress else None
    report = Narration()
    with ExitStack() as stack:
        # Entered first and so left last: the journal goes only once the outputs are in place.
        journal_stack = stack.enter_context(ExitStack())
        on_cue = stack.enter_context(_subtitle_file(subtitles, cue_limits)) if subtitles is not None else None
        on_words = stack.enter_context(timings_file(words_path)) if words_path is not None else None
        if timings is True:
            on_words = report.words.extend
        writer = None if output is None else stack.enter_context(AudioWriter(output, format))
        journal = None
        if path and (resume or isinstance(text, os.PathLike)):
            journal = journal_stack.enter_context(open_journal(path, resume))
        if play:
            playback.check_device()
        model, live = tts if isinstance(tts, TTS) else tts(), stream or play
        given = {name: value for name, value in options.items() if value is not None}
        defaults = _defaults_for_a_file(model, given, has_cues=subtitles is not None) if path and not live else {}
        if resume and journal and journal.settings:
            defaults |= {"seed": journal.settings.get("seed"), "join_sentences": journal.settings.get(_JOINING)}
        timed = on_words is not None or cue_limits is not None
        utterance = model._begin(defaults | given | {"timings": timed}, in_blocks=not live)
        recognizer = _recognizer(check, utterance)
        if journal:
            _begin(journal, utterance, recognizer, resume)
        narrator = Narrator(utterance, report, Estimate(total), journal, recognizer, on_cue, on_words, progress)
        chunks = _written(stack.enter_context(closing(narrator.chunks(fragments))), writer)
        if play:
            playback.play(chunks, cancel=utterance.state.cancel)
        else:
            for _ in chunks:
                pass
        if utterance.state.is_cancelled():
            raise SpeechError("the narration was cancelled, so no file was written")
    return report


def _check_request(
    text: object, output: object, play: bool, others: list[Any], check: object, options: dict[str, Any]
) -> None:
    if output is None and not play:
        raise InputError("there is nowhere to put the speech; give an output, or play it")
    if check and options.get("prephonemized"):
        raise InputError("Whisper cannot check prephonemized text; leave one of them out")
    inputs: list[object] = [] if isinstance(text, str) else [text]
    clips = {option.name for engine in registry.engines() for option in engine.options if option.is_clip}
    for name in ("lexicon", "voice_sample", *clips):
        inputs += options[name] if isinstance(options.get(name), list | tuple) else [options.get(name)]
    check_outputs(inputs, [output, *others])


def _defaults_for_a_file(tts: TTS, given: dict[str, Any], *, has_cues: bool) -> dict[str, Any]:
    # Cues, a chosen pause and a limit on tokens are all meant for single sentences.
    by_sentence = has_cues or given.get("prephonemized") or "pause" in given or "max_tokens" in given
    return {
        "batch_size": 1 if "seed" in given else tts.batch_size,
        "join_sentences": tts._spec.joins_sentences and not by_sentence,
    }


def _weight(text: Text | os.PathLike[str]) -> int | None:
    """None for what can be read only once."""
    if isinstance(text, os.PathLike):
        return None if is_special(text) else weigh(read_text(text))
    return weigh([text]) if isinstance(text, str) else None


@contextmanager
def _subtitle_file(path: PathLike, limits: "CueLimits | None") -> Iterator[Callable[[Cue, Sequence[Word]], None]]:
    from mlx_engines.transcription.cues import cut_cue

    format = Path(path).suffix.lower()[1:]
    if format not in FORMATS:
        raise InputError(f"cannot tell the subtitle format of {os.fspath(path)!r}; end the name in .srt or .vtt")
    subtitles = Subtitles(format)
    with open_destination(path) as file:

        def write(whole: Cue, words: Sequence[Word]) -> None:
            for cue in cut_cue(whole, words, limits) if limits else [whole]:
                file.write(file.size, subtitles.cue(cue.start, cue.end, cue.text).encode())

        file.write(0, subtitles.header.encode())
        yield write


def _recognizer(check: bool | str, utterance: Utterance) -> "Recognizer | None":
    if not check:
        return None
    from mlx_engines.transcription.recognizer import load_recognizer

    return load_recognizer(check if isinstance(check, str) else None)


def _begin(journal: Journal, utterance: Utterance, recognizer: "Recognizer | None", resume: bool) -> None:
    request, voice = utterance.request, utterance.voice
    if resume and journal.settings is None:
        warn("there is no unfinished narration of that name, so it starts from the beginning")
    sound = {
        "model": hashlib.sha256(utterance.speaker.bundle.manifest.to_json()).hexdigest(),
        "voice": voice.key or [list(share) for share in voice.blend] or voice.speaker,
        "language": request.language,
        "seed": request.seed,
        "sample rate": utterance.sample_rate,
        "engine option": {name: _recorded(value) for name, value in request.options.items()},
        "check": recognizer and recognizer.name,
        "choice of timings": request.timings or None,
        _JOINING: request.join_sentences or None,  # a journal without the key did not join
    }
    journal.begin(sound, resume)


def _recorded(value: Any) -> Any:
    return hashlib.sha256(value.samples.tobytes()).hexdigest() if isinstance(value, Audio) else value


def _written(chunks: Iterable[Audio], writer: AudioWriter | None) -> Iterator[Audio]:
    for chunk in chunks:
        if writer:
            writer.write(chunk)
        yield chunk
