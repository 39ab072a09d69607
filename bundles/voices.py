"""Saved voices: a folder each, with the clips, their transcripts and what engines have derived from them."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlx_engines.bundles.home import home
from mlx_engines.bundles.staging import recover, remove_folder, staged_folder
from mlx_engines.errors import BundleError, InputError, OutputError

FORMAT_VERSION = 1
RECORD = "voice.json"
_MAX_NAME_BYTES = 96


@dataclass(frozen=True)
class Codes:
    """One engine's own tokens for a clip, which that engine uses in place of the sound."""

    engine: str
    frames: list[list[int]]
    text: str | None  # with that engine's tags


@dataclass(frozen=True)
class Clip:
    wav: bytes
    seconds: float
    text: str | None
    codes: Codes | None = None


@dataclass(frozen=True)
class SavedClip:
    path: Path
    sha256: str
    seconds: float
    text: str | None
    codes: Codes | None

    def matches(self, wav: bytes) -> bool:
        return hashlib.sha256(wav).hexdigest() == self.sha256


@dataclass(frozen=True)
class SavedVoice:
    name: str
    folder: Path
    clips: tuple[SavedClip, ...]

    @property
    def derived(self) -> Path:
        """Engines' conditioning. It is inside the voice's folder, so that removing the voice removes it too."""
        return self.folder / "derived"

    def read(self, clip: SavedClip) -> bytes:
        try:
            data = clip.path.read_bytes()
        except OSError as error:
            raise _damaged(self.folder, f"{clip.path.name}: {error.strerror}") from error
        if not clip.matches(data):
            raise _damaged(self.folder, f"{clip.path.name} does not match its SHA-256")
        return data


def folder_for(name: str) -> Path:
    """Case is folded, as a Mac's disk would."""
    if not _is_valid(name):
        raise InputError(
            f"{name!r:.80} cannot name a voice; start with a letter or digit, go on with those, spaces, '-', '_' "
            f"and '.', and keep within {_MAX_NAME_BYTES} bytes"
        )
    return _root() / unicodedata.normalize("NFC", name.casefold())


def find(name: str) -> SavedVoice | None:
    if not _is_valid(name):
        return None
    folder = folder_for(name)
    if not folder.exists():
        recover(folder)
    return _open(folder) if folder.exists() else None


def names() -> list[str]:
    """The folders' names, which `find` accepts."""
    hidden = (re.fullmatch(r"\.(.+)\.partial-\w+", path.name) for path in _root().glob(".*"))
    for match in filter(None, hidden):
        recover(_root() / match[1])
    return sorted(path.name for path in _root().glob("[!.]*") if path.is_dir() and _is_valid(path.name))


def save(name: str, clips: Sequence[Clip]) -> SavedVoice:
    """Replaces a voice of that name, atomically."""
    target = folder_for(name)
    with staged_folder(target) as folder:
        for number, clip in enumerate(clips, 1):
            (folder / f"clip-{number}.wav").write_bytes(clip.wav)
        (folder / RECORD).write_text(record_of(name, clips))
    return _open(target)


def record_of(name: str, clips: Sequence[Clip]) -> str:
    listed = [
        {"sha256": hashlib.sha256(clip.wav).hexdigest(), "seconds": clip.seconds, "text": clip.text}
        | ({"codes": vars(clip.codes)} if clip.codes else {})
        for clip in clips
    ]
    return json.dumps({"format_version": FORMAT_VERSION, "name": name, "clips": listed}, indent=1)


def parse_record(data: bytes, folder: Path) -> tuple[str, tuple[SavedClip, ...]]:
    """The voice's name and clips. A damaged record raises `ValueError`."""
    try:
        record = json.loads(data)
        if record["format_version"] > FORMAT_VERSION:
            label = record.get("name", folder.name)
            raise BundleError(f"the voice {label!r:.100} was saved by a newer mlx-engines; upgrade to use it")
        clips = tuple(
            SavedClip(folder / f"clip-{n}.wav", clip["sha256"], float(clip["seconds"]), clip["text"], _codes(clip))
            for n, clip in enumerate(record["clips"], 1)
        )
        if not clips or not all(isinstance(clip.text, str | None) for clip in clips):
            raise ValueError
        return str(record["name"]), clips
    except (KeyError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError from error


def remove(name: str) -> None:
    try:
        remove_folder(folder_for(name))
    except OSError as error:
        raise OutputError(f"cannot remove the voice {name!r}: {error.strerror}") from error


def _root() -> Path:
    return home("voices", precious=True)


def _is_valid(name: str) -> bool:
    def allowed(char: str) -> bool:
        return unicodedata.category(char)[0] in "LMN" or char in " -_."

    return name[:1].isalnum() and all(map(allowed, name)) and len(name.casefold().encode()) <= _MAX_NAME_BYTES


def _open(folder: Path) -> SavedVoice:
    try:
        name, clips = parse_record((folder / RECORD).read_bytes(), folder)
    except (OSError, ValueError) as error:
        raise _damaged(folder, f"{RECORD} cannot be read") from error
    return SavedVoice(name, folder, clips)


def _codes(clip: Any) -> Codes | None:
    if "codes" not in clip:
        return None
    import msgspec

    codes = msgspec.convert(clip["codes"], Codes)
    is_table = len(set(map(len, codes.frames))) == 1 and codes.frames[0]
    if not is_table or not all(0 <= code < 2**31 for frame in codes.frames for code in frame):
        raise ValueError
    return codes


def _damaged(folder: Path, cause: str) -> BundleError:
    return BundleError(f"the voice in {folder} is damaged: {cause}; add it again with --replace")
