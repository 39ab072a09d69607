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
from mlx_engines.contract.job import Reference, Voice
from mlx_engines.errors import DependencyError, InputError, OutputError
from mlx_engines.notices import warn
from mlx_engines.runtime import worker

if TYPE_CHECKING:
    import mlx.core as mx

    from mlx_engines.synthesis.speaker import Speaker

    Derived = tuple[list[str | None], dict[str, mx.array]]  # the transcripts that were used, and the arrays

_KEPT = 8
_REVISION = 1  # raise it when an engine's conditioning changes, so that saved voices are derived again


class Conditioner:
    def __init__(self, speaker: "Speaker") -> None:
        self._speaker = speaker
        self._recent: OrderedDict[str, Derived] = OrderedDict()
        self._lock = threading.Lock()

    def complete(self, voice: Voice) -> Voice:
        """The voice, with its conditioning and any transcript that Whisper had to supply."""
        assert voice.key is not None
        with self._lock:
            if voice.key not in self._recent:
                self._recent[voice.key] = self._derive(voice)
            self._recent.move_to_end(voice.key)
            texts, arrays = self._recent[voice.key]
            if len(self._recent) > _KEPT:
                self._recent.popitem(last=False)
        references = (replace(ref, text=text) for ref, text in zip(voice.references, texts, strict=True))
        return replace(voice, references=tuple(references), conditioning=arrays)

    def _derive(self, voice: Voice) -> "Derived":
        precision = "" if self._speaker.dtype == "float32" else f"-{self._speaker.dtype}"
        folder = voice.folder and voice.folder / f"{voice.key}-{_REVISION}{precision}"
        if folder and (stored := worker.run(lambda: _load(folder))):
            return stored
        references = list(voice.references)
        if voice.transcriber is not None:
            references = [ref if ref.text else _transcribed(ref, voice.transcriber) for ref in references]
        derived = [reference.text for reference in references], worker.run(lambda: self._speaker.condition(references))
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
    """None when it is missing, damaged or, in a forked process, unreadable. It is then derived again."""
    import mlx.core as mx

    from mlx_engines.runtime.tensor_files import load_tensors

    with suppress(OSError, ValueError, KeyError, TypeError, DependencyError):
        record, path = json.loads((folder / "record.json").read_bytes()), folder / "arrays.safetensors"
        if hashlib.sha256(path.read_bytes()).hexdigest() == record["sha256"]:
            arrays = load_tensors(path)
            mx.eval(arrays)
            return record["texts"], arrays
    return None
