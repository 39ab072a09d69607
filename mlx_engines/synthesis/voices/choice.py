"""Which clips an utterance clones, from its options."""

import hashlib
from dataclasses import replace
from typing import Any

from mlx_engines.audio.clip import Audio
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.voices import SavedVoice
from mlx_engines.contract.job import Voice
from mlx_engines.contract.spec import Cloning
from mlx_engines.errors import InputError
from mlx_engines.synthesis.voices.clips import check_limits, read_references
from mlx_engines.synthesis.voices.library import references_of


def with_references(
    voice: Voice, bundle: Bundle, limits: Cloning, saved: SavedVoice | None, samples: Any, texts: Any
) -> Voice:
    model = bundle.manifest.variant
    if limits.transcript == "unused" and texts is not None:
        raise InputError(f"{model} clones from the sound alone; leave voice_text out")
    if saved is None:
        references = read_references(samples, texts)
    else:
        references = references_of(saved, bundle.manifest.engine, limits.max_clips)
    check_limits(references, limits, model)
    if limits.transcript == "unused":
        references = [replace(reference, text=None) for reference in references]
    digest = hashlib.sha256(bundle.manifest.to_json())
    for reference in references:
        digest.update(ascii((reference.audio.sample_rate, len(reference.audio.samples), reference.text)).encode())
        digest.update(reference.audio.samples.tobytes())
        if reference.codes is not None:
            digest.update(reference.codes.tobytes())
    return replace(
        voice,
        references=tuple(references),
        key=digest.hexdigest(),
        folder=saved.derived if saved else None,
        transcriber=(voice.transcriber or _whisper) if limits.transcript == "required" else None,
    )


def _whisper(audio: Audio) -> str:
    from mlx_engines.transcription.recognizer import transcribe

    return transcribe(audio).text
