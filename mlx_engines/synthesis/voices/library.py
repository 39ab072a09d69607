"""The voice library, which every cloning engine shares."""

import io
from dataclasses import dataclass
from typing import Any

from mlx_engines.audio.reader import read_audio
from mlx_engines.bundles import voices
from mlx_engines.bundles.voices import SavedVoice
from mlx_engines.contract.job import Reference
from mlx_engines.errors import BundleError, InputError
from mlx_engines.notices import warn
from mlx_engines.options import suggest
from mlx_engines.synthesis.voices.clips import read_references


@dataclass(frozen=True)
class VoiceInfo:
    name: str
    seconds: tuple[float, ...]  # of each clip
    texts: tuple[str | None, ...]


def add_voice(name: str, sample: Any, *, text: Any = None, replace: bool = False) -> VoiceInfo:
    """Save a clip, or a list of clips, to be used as `voice=name`. `text` is what is said in it, or a list."""
    if not replace and voices.folder_for(name).name in voices.names():
        raise InputError(f"there is a voice {name!r} already; choose another name, or replace it with --replace")
    clips = [
        (_as_wav(reference), reference.audio.duration, reference.text) for reference in read_references(sample, text)
    ]
    return _describe(voices.save(name, clips))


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
    saved = voices.names()
    if voices.folder_for(name).name not in saved:
        raise InputError(f"there is no saved voice {name!r}; {suggest(name, saved) if saved else 'there are none'}")
    voices.remove(name)


def references_of(voice: SavedVoice) -> list[Reference]:
    return [Reference(read_audio(io.BytesIO(voice.read(clip))), clip.text) for clip in voice.clips]


def _as_wav(reference: Reference) -> bytes:
    """Floats, so that the saved voice is exactly the clip."""
    import soundfile

    file = io.BytesIO()
    soundfile.write(file, reference.audio.samples, reference.audio.sample_rate, "FLOAT", format="WAV")
    return file.getvalue()


def _describe(voice: SavedVoice) -> VoiceInfo:
    return VoiceInfo(voice.name, tuple(clip.seconds for clip in voice.clips), tuple(clip.text for clip in voice.clips))
