"""What a player shows of a file: its tags and its cover."""

import os
import re
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

from mlx_engines.errors import InputError

MAX_COVER_BYTES = 16_000_000
_SIGNATURES = {b"\xff\xd8\xff": ("jpeg_pipe", "mjpeg"), b"\x89PNG\r\n\x1a\n": ("png_pipe", "png")}
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class Cover:
    data: bytes = field(repr=False)
    codec: str  # FFmpeg's name
    width: int
    height: int


@dataclass(frozen=True)
class Tags:
    title: str | None = None
    artist: str | None = None
    album: str | None = None
    track: int | None = None
    cover: Cover | None = None

    def texts(self) -> dict[str, str]:
        """Those that are set, by FFmpeg's names."""
        texts = {"title": self.title, "artist": self.artist, "album": self.album, "track": self.track}
        return {name: one_line(str(text)) for name, text in texts.items() if text}


def one_line(text: str) -> str:
    """Without the control characters that would end a tag early, or that no encoding has."""
    return " ".join(_NOT_TEXT.sub(" ", text).split())


def read_cover(source: bytes | str | os.PathLike[str]) -> Cover:
    """A JPEG or PNG picture, which goes into the file unchanged."""
    import av

    name, data = "the cover", source
    if not isinstance(data, bytes):
        name = f"the cover {os.fspath(data)!r}"
        try:
            with Path(data).expanduser().open("rb") as file:
                data = file.read(MAX_COVER_BYTES + 1)
        except OSError as error:
            raise InputError(f"cannot read {name}: {error.strerror}") from error
    if len(data) > MAX_COVER_BYTES:
        raise InputError(f"{name} is over {MAX_COVER_BYTES // 10**6} MB; use a smaller picture")
    kind = next((kind for signature, kind in _SIGNATURES.items() if data.startswith(signature)), None)
    if kind is None:
        raise InputError(f"{name} is not a JPEG or PNG picture; convert it to one")
    format, codec = kind
    try:
        with av.open(BytesIO(data), "r", format, options={"max_pixels": str(8192 * 8192)}) as picture:
            frame = next(picture.decode(video=0))
    except (av.FFmpegError, StopIteration) as error:
        raise InputError(f"{name} is damaged, or over 8192 by 8192 pixels; use another picture") from error
    return Cover(data, codec, frame.width, frame.height)
