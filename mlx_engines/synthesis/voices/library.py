"""The voice library, which every cloning engine shares."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from mlx_engines.audio.reader import read_audio
from mlx_engines.bundles import voices
from mlx_engines.bundles.voices import Clip, SavedVoice
from mlx_engines.contract.job import Reference
from mlx_engines.errors import BundleError, InputError
from mlx_engines.notices import warn
from mlx_engines.options import suggest
from mlx_engines.synthesis.voices.clips import read_references

USABLE_SECONDS = (1, 60)  # the shortest and the longest clip that any engine takes


@dataclass(frozen=True)
class VoiceInfo:
    name: str
    seconds: tuple[float, ...]  # of each clip
    texts: tuple[str | None, ...]


def add_voice(name: str, sample: Any, *, text: Any = None, span: Any = None, replace: bool = False) -> VoiceInfo:
    """Save a clip, or a list of clips, to be used as `voice=name`. `text` is what is said in it, or a list.

    `span` is the start and the end, in seconds, of the part to take from a longer recording; or a list of such pairs.
    """
    check_name(name, replace)
    return save_clips(name, [clip_of(reference) for reference in read_references(sample, text, span)])


def check_name(name: str, replace: bool) -> None:
    if voices.folder_for(name).name in voices.names() and not replace:
        raise InputError(f"there is a voice {name!r} already; choose another name, or replace it with --replace")


def save_clips(name: str, clips: Sequence[Clip]) -> VoiceInfo:
    saved = voices.save(name, clips)
    shortest, longest = USABLE_SECONDS
    for clip in clips:
        if not shortest <= clip.seconds <= longest:
            who = f"only {clip.codes.engine}" if clip.codes else "no engine"
            way_out = "record a longer one" if clip.seconds < shortest else "add 5 to 10 s of the recording with --span"
            warn(
                f"{name!r} is saved, but {who} takes its clip of {clip.seconds:.1f} s, which is outside {shortest} to "
                f"{longest} s; {way_out}"
            )
    return _describe(saved)


def list_voices() -> list[VoiceInfo]:
    found = []
    for name in voices.names():
        try:
            found.append(voices.find(name))
        except BundleError as error:
            warn(str(error))
    return [_describe(voice) for voice in found if voice]


def remove_voice(name: str) -> None:
    """Delete a voice: its clips, and all that engines derived from them."""
    _check_saved(name)
    voices.remove(name)


def saved_voice(name: str) -> SavedVoice:
    _check_saved(name)
    return cast(SavedVoice, voices.find(name))


def _check_saved(name: str) -> None:
    saved = voices.names()
    if voices.folder_for(name).name not in saved:
        raise InputError(f"there is no saved voice {name!r}; {suggest(name, saved) if saved else 'there are none'}")


def references_of(voice: SavedVoice, engine: str, count: int) -> list[Reference]:
    """The first `count` clips. One that came as this engine's codes has them."""
    references = []
    for clip in voice.clips[:count]:
        audio = read_audio(io.BytesIO(voice.read(clip)))
        if clip.codes and clip.codes.engine == engine:
            references.append(Reference(audio, clip.codes.text, codes=np.array(clip.codes.frames, np.int32)))
        else:
            references.append(Reference(audio, clip.text))
    return references


def clip_of(reference: Reference) -> Clip:
    """In floats, so that the saved voice is exactly the clip."""
    import soundfile

    file = io.BytesIO()
    soundfile.write(file, reference.audio.samples, reference.audio.sample_rate, "FLOAT", format="WAV")
    return Clip(file.getvalue(), reference.audio.duration, reference.text)


def _describe(voice: SavedVoice) -> VoiceInfo:
    return VoiceInfo(voice.name, tuple(clip.seconds for clip in voice.clips), tuple(clip.text for clip in voice.clips))
