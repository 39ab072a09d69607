"""Text to a file, the speakers and subtitles. Outputs appear whole or not at all."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlx_engines.audio import playback
from mlx_engines.audio.clip import Audio, Target
from mlx_engines.audio.destination import is_special
from mlx_engines.audio.overwriting import check_outputs
from mlx_engines.audio.writer import AudioWriter
from mlx_engines.errors import InputError, SpeechError
from mlx_engines.loading.resolve import PathLike
from mlx_engines.options import Option
from mlx_engines.synthesis.request import path_options
from mlx_engines.synthesis.script import rehearse
from mlx_engines.synthesis.text_input import Text
from mlx_engines.synthesis.tts import TTS
from mlx_engines.tasks.documents.document import Document
from mlx_engines.tasks.narration.audiobook import ChapterFolder, ChapterStarts, chapter_folder, single_file
from mlx_engines.tasks.narration.folders import made_folder
from mlx_engines.tasks.narration.keeping import Keeping
from mlx_engines.tasks.narration.labels import Labels
from mlx_engines.tasks.narration.language import load_for, spoken_language
from mlx_engines.tasks.narration.narrator import Narration, Narrator
from mlx_engines.tasks.narration.progress import Estimate, Progress, weigh
from mlx_engines.tasks.narration.source import open_source
from mlx_engines.tasks.narration.subtitle_file import subtitle_file
from mlx_engines.tasks.narration.timings_file import timings_file

if TYPE_CHECKING:
    from mlx_engines.audio.loudness import Leveller
    from mlx_engines.synthesis.utterance import Utterance
    from mlx_engines.tasks.dubbing.dub import Dub
    from mlx_engines.transcription.cues import CueLimits
    from mlx_engines.transcription.recognizer import Recognizer

_LOUDNESS = Option("loudness", float, "integrated loudness, in LUFS", -40, -14)


def narrate(
    tts: TTS | Callable[[], TTS] | Mapping[str, Any],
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
    input_format: str | None = None,
    chapters: str | Iterable[int] | None = None,
    split_chapters: bool = False,
    title: str | None = None,
    author: str | None = None,
    cover: PathLike | bytes | None = None,
    loudness: float | None = None,
    keep_segments: PathLike | None = None,
    prune_segments: bool = False,
    max_speed: float | None = None,
    **options: Any,
) -> Narration:
    """Speak text of any length in constant memory. A `Path` is a document; other options are those of `stream`.

    `tts` may be a function that loads the model, or the arguments for `load`. The model is then loaded once the text
    and outputs have been found good; with arguments that choose none, it is the one for the document's language.
    `check` has Whisper listen to each segment, and may name its model. `stream` asks for small chunks.
    `timings` names a JSON file for the words with their times; with True, they are in the report.
    `cue_limits` cuts and wraps the subtitles, at those times.
    `chapters` chooses some, as "2-5,8" or as numbers. With `split_chapters`, `output` is a folder with a file for each.
    `title`, `author` and `cover` replace the document's. `loudness` is a target in LUFS, for every voice.
    `keep_segments` names a folder of spoken segments, so that a later run speaks only those that changed;
    `prune_segments` then deletes those that this run had no use for.
    Subtitles are spoken at their times, up to `max_speed` times faster; the report lists the cues that still overrun.
    To a file, `batch_size` defaults to the model's unless there is a seed, and some engines join sentences.
    """
    given = {name: value for name, value in options.items() if value is not None}
    words_path = None if isinstance(timings, bool) else timings
    inputs, others = [cover, *_inputs(text, given)], [subtitles, words_path]
    check_outputs(inputs, [output, *others])
    _check_request(output, play, subtitles, cue_limits, check, given)
    if prune_segments and chapters is not None:
        raise InputError("pruning would delete the other chapters' segments; prune in a run of the whole document")
    leveller = _leveller(loudness)
    source = open_source(text, input_format, chapters)
    document = source if isinstance(source, Document) else None
    dub = _dub(document, max_speed, given)
    path = Path(output) if isinstance(output, str | os.PathLike) else None
    if path and is_special(path) and not split_chapters:
        path = None
    keeping = Keeping(path and (path / "chapters" if split_chapters else path), resume, keep_segments, prune_segments)
    labels, writer = Labels(title, author, cover), None
    if output is not None:
        writer = (chapter_folder if split_chapters else single_file)(output, format, document, labels)
    if isinstance(writer, ChapterFolder):
        check_outputs(inputs, [*writer.paths.values(), *others])
    report = Narration(overruns=dub.overruns if dub else [])
    with ExitStack() as stack:
        if isinstance(writer, ChapterFolder):
            stack.enter_context(made_folder(writer.folder))
        # Entered early and so left late: finished segments go only once the outputs are in place.
        keeping_stack = stack.enter_context(ExitStack())
        on_cue = stack.enter_context(subtitle_file(subtitles, cue_limits)) if subtitles is not None else None
        on_words = stack.enter_context(timings_file(words_path)) if words_path is not None else None
        if timings is True:
            on_words = report.words.extend
        if writer:
            stack.enter_context(writer)
        keeping_stack.enter_context(keeping.opened(from_a_file=isinstance(text, os.PathLike | Document)))
        if play:
            playback.check_device()
        language, live = document.language if document else None, stream or play
        model = tts if isinstance(tts, TTS) else load_for(language, tts) if isinstance(tts, Mapping) else tts()
        defaults = _defaults_for_a_file(model, given, has_cues=subtitles is not None) if path and not live else {}
        defaults |= {"language": spoken_language(language, model, given)} | keeping.resumed_options()
        timed = on_words is not None or cue_limits is not None
        utterance = model._begin(defaults | given | {"timings": timed}, in_blocks=not live)
        weight = _weight(source, utterance) if progress or not live else None
        narrator = Narrator(
            reading=keeping.begin(utterance, _recognizer(check), has_seed="seed" in given),
            report=report,
            estimate=Estimate(weight),
            leveller=leveller,
            dub=dub,
            on_line=ChapterStarts(document, writer) if document and writer else None,
            on_cue=on_cue,
            on_words=on_words,
            on_progress=progress,
        )
        chunks = _written(stack.enter_context(closing(narrator.chunks(source))), writer)
        if play:
            playback.play(chunks, cancel=utterance.state.cancel)
        else:
            for _ in chunks:
                pass
        if utterance.state.is_cancelled():
            raise SpeechError("the narration was cancelled, so no file was written")
    return report


def _inputs(text: object, given: dict[str, Any]) -> Iterator[object]:
    """All that may name a file which is read."""
    if not isinstance(text, str):
        yield text.path if isinstance(text, Document) else text
    for name in path_options():
        yield from given[name] if isinstance(given.get(name), list | tuple) else [given.get(name)]
    if "cast" in given:
        from mlx_engines.synthesis.cast_file import files_of

        yield from files_of(given["cast"])


def _check_request(
    output: object, play: bool, subtitles: object, cue_limits: object, check: object, given: dict[str, Any]
) -> None:
    if output is None and not play:
        raise InputError("there is nowhere to put the speech; give an output, or play it")
    if check and given.get("prephonemized"):
        raise InputError("Whisper cannot check prephonemized text; leave one of them out")
    if cue_limits is not None:
        from mlx_engines.transcription.cues import CueLimits

        if subtitles is None or not isinstance(cue_limits, CueLimits):
            raise InputError("limits for cues are a CueLimits, and go with a file of subtitles")


def _defaults_for_a_file(tts: TTS, given: dict[str, Any], *, has_cues: bool) -> dict[str, Any]:
    # Cues, a chosen pause and a limit on tokens are all meant for single sentences.
    by_sentence = has_cues or given.get("prephonemized") or "pause" in given or "max_tokens" in given
    return {
        "batch_size": 1 if "seed" in given else tts.batch_size,
        "join_sentences": tts._spec.joins_sentences and not by_sentence,
    }


def _weight(text: Text, utterance: "Utterance") -> int | None:
    """None for what can be read only once. Unless a listener waits, a rehearsal also finds faults in the direction."""
    if not isinstance(text, str | Document):
        return None
    if utterance.live:
        return weigh(
            [text] if isinstance(text, str) else (each if isinstance(each, str) else each.text for each in text)
        )
    return weigh(takewhile(lambda _: not utterance.state.is_cancelled(), rehearse(utterance.script.casting, text)))


def _leveller(loudness: float | None) -> "Leveller | None":
    if loudness is None:
        return None
    from mlx_engines.audio.loudness import Leveller

    return Leveller(_LOUDNESS.parse(loudness))


def _dub(document: Document | None, max_speed: float | None, given: dict[str, Any]) -> "Dub | None":
    if not (document and document.cues):
        if max_speed is not None:
            raise InputError("a greatest speed is for subtitles; give an SRT or WebVTT file, or leave it out")
        return None
    if "duration" in given:
        raise InputError("subtitles have times of their own; leave out the duration")
    from mlx_engines.tasks.dubbing.dub import Dub

    return Dub(document.cues, max_speed)


def _recognizer(check: bool | str) -> "Recognizer | None":
    if not check:
        return None
    from mlx_engines.transcription.recognizer import load_recognizer

    return load_recognizer(check if isinstance(check, str) else None)


def _written(chunks: Iterable[Audio], writer: AudioWriter | ChapterFolder | None) -> Iterator[Audio]:
    for chunk in chunks:
        if writer:
            writer.write(chunk)
        yield chunk
