"""`finetune`: a model and some speech, to a bundle. All that can be refused is refused before any work."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from mlx_engines.audio.reader import read_blocks
from mlx_engines.bundles import voices
from mlx_engines.contract.spec import Family
from mlx_engines.contract.training import Training
from mlx_engines.errors import InputError
from mlx_engines.loading import registry
from mlx_engines.loading.cache import open_bundle
from mlx_engines.loading.resolve import PathLike, find_source
from mlx_engines.options import check_device_name
from mlx_engines.runtime import worker
from mlx_engines.tasks.finetuning.base import Base
from mlx_engines.tasks.finetuning.clips import language_tag
from mlx_engines.tasks.finetuning.files import RunFiles
from mlx_engines.tasks.finetuning.recording import entries_of_recording
from mlx_engines.tasks.finetuning.report import TrainingPlan, TrainingProgress, TrainingReport
from mlx_engines.tasks.finetuning.settings import TrainingOptions, checked, choose_parts, part_names
from mlx_engines.tasks.finetuning.sources import Entry, is_recording, read_entries


def finetune(
    engine: str,
    data: PathLike,
    output: PathLike,
    *,
    model: PathLike | None = None,
    quantize: str | None = None,
    parts: str | Sequence[str] | None = None,
    language: str | None = None,
    voice_name: str = "custom",
    sample: bool | str = True,
    resume: bool = False,
    whisper: PathLike | None = None,
    device: str | None = None,
    accept_license: bool = False,
    on_start: Callable[[TrainingPlan], None] | None = None,
    progress: Callable[[TrainingProgress], None] | None = None,
    **options: Unpack[TrainingOptions],
) -> TrainingReport:
    """Train an engine's default model, or `model`, on transcribed speech, and write the result as a bundle.

    Args:
        data: A folder of clips with a `.txt` beside each, an LJSpeech `metadata.csv`, a GPT-SoVITS `.list`, or one
            long recording, which the model `whisper` transcribes.
        parts: The networks to train, where the recipe has several.
        language: That of the clips, unless the data names it.
        voice_name: Of the new preset, for an engine that gains one.
        sample: Whether to speak a sample with the result, or the text to speak.
        resume: Go on from the checkpoint of an earlier run with this output, if there is one.
        on_start: Called before the first step, with the data's report and the estimate of memory.
    """
    settings, progress = checked(options), progress or (lambda _: None)
    check_device_name(device)
    voices.folder_for(voice_name)  # it refuses a bad name
    family = registry.find(engine) if model is not None or engine in registry.FAMILIES else find_source(None, engine)[0]
    training = _training_of(family)
    wanted = part_names(parts, training)
    source, files = _path(data), RunFiles(_path(output).resolve())
    if not os.fspath(data) or not os.path.exists(source):  # noqa: PTH110 (Path.exists raises on an overlong name)
        raise InputError(f"there is no file or folder {os.fspath(data)!r:.200}")
    files.check_apart_from(source, "the data")
    files.check_writable()
    entries = [] if is_recording(source) else read_entries(source)
    if is_recording(source):
        next(read_blocks(source))  # what is not audio is refused before a model is fetched

    if model is None:
        model = training.model if engine == family.name else engine
    _, bundle = open_bundle(family.name, model, quantize, language, accept_license)
    files.check_apart_from(bundle.path, "the base model")
    language_tag(language, bundle)
    base = Base(family, bundle, training, choose_parts(wanted, training, bundle, settings), settings.full, device)

    from mlx_engines.tasks.finetuning.session import Session  # only now, since the worker must be first to load MLX

    with files.claimed():
        session = Session(base, settings, files, resume=resume)
        if is_recording(source):
            entries = entries_of_recording(
                source,
                files.work,
                max_seconds=training.max_seconds,
                language=language,
                whisper=whisper,
                device=device,
                progress=progress,
            )
        entries = [replace(x, language=x.language or language) if isinstance(x, Entry) else x for x in entries]
        return session.run(entries, voice_name, sample, on_start or (lambda _: None), progress)


def _training_of(family: Family) -> Training:
    if family.training is None:
        able = ", ".join(name for name, other in registry.FAMILIES.items() if other.training)
        raise InputError(f"{family.name} cannot be fine-tuned here; the engines that can are {able}")
    return worker.run(family.training.load)


def _path(given: PathLike) -> Path:
    return Path(os.path.expanduser(os.fspath(given)))  # noqa: PTH111 (pathlib raises on an unknown user)
