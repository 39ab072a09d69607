"""What an engine derives from a voice, computed once: kept in memory, and for a saved voice on disk."""

import hashlib
import io
import json
import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mlx_engines.audio.clip import Audio
from mlx_engines.bundles.staging import staged_folder
from mlx_engines.contract.settings import Reference, Settings
from mlx_engines.errors import InputError, OutputError
from mlx_engines.notices import warn
from mlx_engines.runtime import worker

if TYPE_CHECKING:
    import mlx.core as mx

    from mlx_engines.synthesis.speaker import Model

    Derived = tuple[list[str | None], dict[str, mx.array]]  # the transcripts that were used, and the arrays

_KEPT = 8
_REVISION = 1  # raise it when an engine's conditioning changes, so that saved voices are derived again


class Conditioner:
    def __init__(self, model: "Model") -> None:
        self._model = model
        self._recent: OrderedDict[str, Derived] = OrderedDict()
        self._lock = threading.Lock()

    def complete(self, settings: Settings) -> Settings:
        """The settings, with their conditioning and any transcript that Whisper had to supply."""
        assert settings.voice_key is not None
        with self._lock:
            if settings.voice_key not in self._recent:
                self._recent[settings.voice_key] = self._derive(settings)
            self._recent.move_to_end(settings.voice_key)
            texts, arrays = self._recent[settings.voice_key]
            if len(self._recent) > _KEPT:
                self._recent.popitem(last=False)
        references = (replace(ref, text=text) for ref, text in zip(settings.references, texts, strict=True))
        return replace(settings, references=tuple(references), conditioning=arrays)

    def _derive(self, settings: Settings) -> "Derived":
        folder = settings.voice_folder and settings.voice_folder / f"{settings.voice_key}-{_REVISION}"
        if folder and (stored := worker.run(lambda: _load(folder))):
            return stored
        references = list(settings.references)
        if settings.transcriber is not None:
            references = [ref if ref.text else _transcribed(ref, settings.transcriber) for ref in references]
        derived = [reference.text for reference in references], worker.run(lambda: self._model.condition(references))
        if folder and folder.parents[1].exists():
            with suppress(OutputError):  # a library that cannot be written costs time only
                worker.run(lambda: _store(folder, derived))
        return derived


def _transcribed(reference: Reference, transcriber: Callable[[Audio], str]) -> Reference:
    text = transcriber(reference.audio).strip()
    if not text:
        raise InputError("Whisper hears no words in the voice sample; give its transcript, or choose another clip")
    warn(f"this model needs the sample's transcript, so Whisper's is used: {text!r}")
    return replace(reference, text=text)


def _store(folder: Path, derived: "Derived") -> None:
    import mlx.core as mx

    file = io.BytesIO()
    mx.save_safetensors(file, derived[1])
    with staged_folder(folder) as staged:
        (staged / "arrays.safetensors").write_bytes(file.getvalue())
        record = {"texts": derived[0], "sha256": hashlib.sha256(file.getvalue()).hexdigest()}
        (staged / "record.json").write_text(json.dumps(record))


def _load(folder: Path) -> "Derived | None":
    """None when it is missing or damaged; either way it is derived again."""
    import mlx.core as mx

    with suppress(OSError, ValueError, KeyError, TypeError):
        record, path = json.loads((folder / "record.json").read_bytes()), folder / "arrays.safetensors"
        if hashlib.sha256(path.read_bytes()).hexdigest() == record["sha256"]:
            arrays: dict[str, mx.array] = mx.load(str(path))  # type: ignore[assignment]
            mx.eval(arrays)
            return record["texts"], arrays
    return None
