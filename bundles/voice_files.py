"""A voice as one file: our own archive, and s2.cpp's `.s2voice`."""

import io
import struct
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np

from mlx_engines.bundles.voices import RECORD, Clip, SavedVoice, parse_record, record_of
from mlx_engines.errors import InputError

MAX_BYTES = 2**28  # of a file, and of all that it unpacks to
_MAX_MEMBERS = 1000
_MAX_RECORD_BYTES = 2**22
_S2_MAGIC = b"S2VOICE\0"
# The version, codebooks, frames, sample rate and codebook size; then the bytes of the transcript and of the codes.
_S2_HEADER = struct.Struct("<8xI4i2Q")


@dataclass(frozen=True)
class Archive:
    name: str
    clips: list[Clip]


@dataclass(frozen=True)
class S2Voice:
    """It holds no sound, only Fish Speech's codes."""

    codes: np.ndarray  # (frames, codebooks)
    sample_rate: int
    text: str


def archive_of(voice: SavedVoice) -> bytes:
    """A ZIP file of the voice's folder, without what engines derived."""
    clips = [Clip(voice.read(clip), clip.seconds, clip.text, clip.codes) for clip in voice.clips]
    members = {RECORD: record_of(voice.name, clips).encode()}
    members |= {saved.path.name: clip.wav for saved, clip in zip(voice.clips, clips, strict=True)}
    if len(members) > _MAX_MEMBERS or sum(map(len, members.values())) > MAX_BYTES:
        raise InputError(f"the voice {voice.name!r} is too large for one file; copy its folder, {voice.folder}")
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def read_voice_file(path: Path) -> Archive | S2Voice:
    """Its content tells its kind. Nothing is unpacked to disk."""

    def refusal(cause: str) -> InputError:
        return InputError(f"cannot import {path}: {cause}")

    try:
        with path.open("rb") as file:
            data = file.read(len(_S2_MAGIC))
            is_known = data.startswith((_S2_MAGIC, b"PK"))
            data += file.read(MAX_BYTES if is_known else 0)
    except (OSError, ValueError) as error:
        raise refusal(str(getattr(error, "strerror", error))) from error
    if not is_known:
        raise refusal("it is neither an exported voice nor a .s2voice; to save a recording, use `voices add`")
    if len(data) > MAX_BYTES:
        raise refusal(f"it is larger than {MAX_BYTES >> 20} MiB")
    try:
        return (_read_s2voice if data.startswith(_S2_MAGIC) else _read_archive)(data, refusal)
    except InputError:  # which is a ValueError too
        raise
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, OverflowError, RuntimeError) as error:
        raise refusal("it is cut short or damaged; copy it again") from error


def _read_s2voice(data: bytes, refusal: Callable[[str], InputError]) -> S2Voice:
    version, books, frames, rate, _, text_size, codes_size = _S2_HEADER.unpack_from(data)
    if version != 1:
        raise refusal(f"it is a .s2voice of version {version}, and only 1 is known")
    start = _S2_HEADER.size + text_size
    if min(books, frames, text_size) < 1 or codes_size != 4 * books * frames or len(data) != start + codes_size:
        raise ValueError
    try:
        text = data[_S2_HEADER.size : start].partition(b"\0")[0].decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise refusal("its transcript is not UTF-8; save the voice again with one that is") from error
    return S2Voice(np.frombuffer(data, "<i4", offset=start).reshape(books, frames).T, rate, text)


def _read_archive(data: bytes, refusal: Callable[[str], InputError]) -> Archive:
    """A voice's folder that someone zipped is as good as an export."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = archive.infolist()
        if len(entries) > _MAX_MEMBERS or sum(entry.file_size for entry in entries) > MAX_BYTES:
            raise refusal(f"it unpacks to more than {_MAX_MEMBERS} files or {MAX_BYTES >> 20} MiB")
        for entry in entries:
            path = PureWindowsPath(entry.filename)  # which knows both kinds of slash
            if path.anchor or ".." in path.parts:
                raise refusal(f"it names a path outside its folder, {entry.filename!r:.80}")
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 1:
                raise refusal("it is encrypted, or compressed otherwise than by deflate")
        members = {PurePosixPath(entry.filename): entry for entry in entries}

        def read(name: PurePosixPath, limit: int = MAX_BYTES) -> bytes:
            if name not in members or members[name].file_size > limit:
                raise refusal(f"its {name.name} is missing or too large")
            with archive.open(members[name]) as file:
                return file.read(members[name].file_size + 1)  # a bare `read` would inflate past the stated size

        records = [name for name in members if name.name == RECORD]
        if len(records) != 1:
            raise refusal(f"it holds {len(records)} files named {RECORD}, and an exported voice has one")
        name, listed = parse_record(read(records[0], _MAX_RECORD_BYTES), Path())
        clips = [Clip(read(records[0].with_name(c.path.name)), c.seconds, c.text, c.codes) for c in listed]
    if not all(saved.matches(clip.wav) for saved, clip in zip(listed, clips, strict=True)):
        raise refusal("a clip does not match its SHA-256; export the voice again")
    return Archive(name, clips)
