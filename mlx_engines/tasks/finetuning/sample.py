"""A sentence in the tuned voice, spoken by the bundle as it was written."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.spec import EngineSpec
from mlx_engines.errors import InputError, SpeechError
from mlx_engines.notices import warn
from mlx_engines.synthesis.request import resolve
from mlx_engines.synthesis.tts import load_bundle
from mlx_engines.tasks.finetuning.examples import Dataset

_BEST_SECONDS = 6  # of a clip to clone


def write_sample(
    spec: EngineSpec, bundle: Bundle, data: Dataset, text: str | None, device: str | None, path: Path
) -> Path | None:
    """By default it says what a held-out clip does, so that the two can be compared. A failure loses no training."""
    spoken = min(data.held_out or data.training, key=lambda example: example.seconds).entry
    try:
        voice = _voice(spec, bundle, data)
        tts = load_bundle(spec, bundle, None, device)
        tts.synthesize(text or spoken.text, language=spoken.language, seed=0, **voice).save(path)
    except SpeechError as error:
        warn(f"the bundle is written, but no sample could be spoken: {error}")
        return None
    return path


def _voice(spec: EngineSpec, bundle: Bundle, data: Dataset) -> dict[str, Any]:
    """The model's own where it has one, since a clone would sound like the clips even if training had done nothing."""
    with suppress(InputError):
        request, voice, _ = resolve(spec, bundle, {})
        spec.check(bundle, request, voice)
        return {}
    assert spec.cloning is not None
    limits = spec.cloning(bundle)
    fitting = [example for example in data.training if limits.min_seconds <= example.seconds <= limits.max_seconds]
    if not fitting:
        raise InputError(f"no clip has the {limits.min_seconds:g} to {limits.max_seconds:g} s that cloning needs")
    entry = min(fitting, key=lambda example: abs(example.seconds - _BEST_SECONDS)).entry
    return {"voice_sample": entry.path, "voice_text": None if limits.transcript == "unused" else entry.text}
