"""`export_voice` and `import_voice`: a saved voice as one file."""

import io
import os
import re
from dataclasses import replace
from pathlib import Path

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.destination import open_destination
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.sharing import cached_bundles
from mlx_engines.bundles.voice_files import Archive, S2Voice, archive_of, read_voice_file
from mlx_engines.bundles.voices import Clip, Codes
from mlx_engines.errors import InputError
from mlx_engines.loading.cache import open_bundle
from mlx_engines.loading.resolve import PathLike
from mlx_engines.runtime import worker
from mlx_engines.synthesis.voices import library
from mlx_engines.synthesis.voices.clips import MAX_SECONDS, read_reference
from mlx_engines.synthesis.voices.library import VoiceInfo

_S2_RATE, _S2_HOP = 44100, 2048
_SPEAKER = re.compile(r"<\|speaker:\d+\|>")


def export_voice(name: str, output: PathLike) -> None:
    """Write a saved voice, with its clips and transcripts, to one file that `import_voice` reads."""
    data = archive_of(library.saved_voice(name))
    with open_destination(os.path.expanduser(output)) as destination:  # noqa: PTH111 (pathlib raises on an unknown user)
        destination.write(0, data)


def import_voice(
    file: PathLike,
    *,
    name: str | None = None,
    replace: bool = False,
    model: PathLike | None = None,
    quantize: str | None = None,
    accept_license: bool = False,
) -> VoiceInfo:
    """Save the voice in an exported file, or in a `.s2voice` of s2.cpp's. By default it keeps its name.

    A `.s2voice` holds codes, which the codec of a Fish Speech `model` turns into a clip for the other engines.
    """
    path = Path(os.path.expanduser(file))  # noqa: PTH111
    found = read_voice_file(path)
    if name is None:
        name = found.name if isinstance(found, Archive) else path.stem
    library.check_name(name, replace)
    if isinstance(found, Archive):
        clips = [_checked(clip, f"clip {number} of {path}") for number, clip in enumerate(found.clips, 1)]
    else:
        if found.sample_rate != _S2_RATE or len(found.codes) * _S2_HOP > MAX_SECONDS * _S2_RATE:
            raise InputError(f"cannot import {path}: it is not at {_S2_RATE} Hz, or is longer than {MAX_SECONDS} s")
        clips = [_decoded(found, _fish_bundle(model, quantize, accept_license), str(path))]
    return library.save_clips(name, clips)


def _checked(clip: Clip, label: str) -> Clip:
    """Someone else's clip must pass all that one's own would."""
    reference = read_reference(io.BytesIO(clip.wav), clip.text, label)
    return replace(clip, seconds=reference.audio.duration, text=reference.text)


def _fish_bundle(model: PathLike | None, quantize: str | None, accept_license: bool) -> Bundle:
    """All of S2's models have one codec, so any that is cached saves a download."""
    cached = (bundle for bundle in cached_bundles() if bundle.manifest.engine == "fish")
    if model is None and (bundle := next(cached, None)):
        return bundle
    try:
        return open_bundle("fish", model, quantize, accept_license=accept_license)[1]
    except InputError as error:
        if model is not None:
            raise
        raise InputError(
            f"a .s2voice needs Fish Speech's codec: name your GGUF file with --model. Or: {error}"
        ) from error


def _decoded(voice: S2Voice, bundle: Bundle, label: str) -> Clip:
    def decode() -> Audio:
        from mlx_engines.models.fish.codes import sound_of

        return sound_of(voice.codes, bundle)

    # Only Fish Speech reads its speakers' tags.
    reference = read_reference(worker.run(decode), _SPEAKER.sub(" ", voice.text).strip() or None, label)
    codes = Codes("fish", voice.codes.tolist(), voice.text if reference.text else None)
    return replace(library.clip_of(reference), codes=codes)
