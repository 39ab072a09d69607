"""Whether all of a file was decoded. FFmpeg reads what it can, and mentions the rest only in a process-wide log."""

import os
from typing import Any, BinaryIO

import av
from av.container import InputContainer

_TAGS = (b"ID3", b"TAG", b"APETAGEX")
_MAX_OGG_PAGE = 65_307
_UNKNOWN_RIFF_SIZE = 0x7FFF0000  # writers to a pipe put 0, or about 2 or 4 GiB
_SAMPLE_EXACT = ("flac", "aiff", "au", "wv")
# Other formats' lengths are worked out from the file's size, or guessed from a bit rate.
_STATE_A_LENGTH = (*_SAMPLE_EXACT, "ogg", "matroska,webm", "mov,mp4,m4a,3gp,3g2,mj2")


def padding_seconds(container: Any) -> float:
    """How much longer than its samples a header or the sum of its packets may be, for the codec's delay."""
    return 0.001 if container.format.name in _SAMPLE_EXACT else 0.6


class Losses:
    """Told of each packet of one pass over a file."""

    def __init__(self, file: BinaryIO) -> None:
        self.seconds = 0.0  # decoded
        self.damaged = False
        self._descriptor = file.fileno()
        self._size = os.fstat(self._descriptor).st_size
        self._read_to = 0
        self._short_packet = False
        self._unread = 0

    def note_read(self, packet: "av.Packet[Any]") -> None:
        self._read_to = max(self._read_to, packet.pos or 0) + packet.size
        self._short_packet |= packet.is_corrupt

    def note_undecoded(self, packet: "av.Packet[Any]") -> None:
        self.damaged |= not bytes(packet).startswith(_TAGS)  # joined MP3s have a tag between them

    def note_end(self, container: InputContainer) -> None:
        name = container.format.name
        self.damaged |= self._riff_is_cut() if name == "wav" else self._short_packet
        self.damaged |= name == "ogg" and self._ogg_is_cut()
        self.damaged |= self.seconds + padding_seconds(container) < _stated_seconds(container, self._size)
        unread = self._size - self._read_to
        # Less may be tags or an index, and a second stream is a picture or a film.
        if len(container.streams) == 1 and unread > max(2**14, self._size // 4):
            self._unread = unread

    def describe(self) -> str | None:
        if self.damaged:
            return f"is cut short or damaged; using the {self.seconds:.1f} s that could be read"
        if self._unread:
            return f"has {self._unread:,} bytes past the end in its header; using the first {self.seconds:.1f} s"
        return None

    def _riff_is_cut(self) -> bool:
        head = os.pread(self._descriptor, 28, 0)
        if head.startswith(b"RF64"):
            return self._size < int.from_bytes(head[20:28], "little") < 2**62
        stated = int.from_bytes(head[4:8], "big" if head.startswith(b"RIFX") else "little")
        return self._size < stated < _UNKNOWN_RIFF_SIZE and self._read_to >= self._size - 1

    def _ogg_is_cut(self) -> bool:
        """A whole stream ends in a whole page that has the end-of-stream flag."""
        tail = os.pread(self._descriptor, _MAX_OGG_PAGE, max(0, self._size - _MAX_OGG_PAGE))
        page = tail[tail.rfind(b"OggS\0") :]
        if len(page) < 27 or not page[5] & 4:
            return True
        body = 27 + page[26]
        return len(page) < body + sum(page[27:body])


def _stated_seconds(container: InputContainer, size: int) -> float:
    stream = container.streams.audio[0]
    # An MP3's length is stated, and no guess, if it takes more bytes than there are.
    implied_bytes = (container.duration or 0) / av.time_base * (stream.bit_rate or 0) / 8
    stated_in_mp3 = container.format.name == "mp3" and implied_bytes > 1.001 * size
    if container.format.name not in _STATE_A_LENGTH and not stated_in_mp3:
        return 0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0
