"""Bytes to text: UTF-8, UTF-16 and Windows-1252, from a file or a pipe."""

import codecs
import os
import re
import stat
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from mlx_engines.errors import InputError

_BLOCK = 1 << 16
_SAMPLE = 256  # bytes that may be examined to tell the encoding
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Formats that can pass for text at their start.
_FORMATS = {b"%PDF-": "a PDF", b"{\\rtf": "an RTF document", b"PK\x03\x04": "a zip archive or an office document"}
# Bell, backspace, escape and the like turn up in terminal output; the front end reports them.
_CONTROLS = re.compile("[\x00-\x06\x0e-\x19]")
_NOT_BYTE_TEXT = re.compile(b"[\x00-\x06\x0e-\x19]")
# Western text has accented letters here and there. A run of them is another code page, or no text at all.
_FOREIGN_RUN = re.compile("[À-ÿ]{5}|[^\x00-\x7f\xa0…—–•·]{8}")
# Han, kana and Hangul fill half of all 16-bit values, so only these more telling ones count.
_LIKELY_UTF16 = re.compile("[\t\n\r -~\u0400-\u06ff\u0900-\u0e7f\u3001\u3002\u3041-\u30ff，！？]")
_PLAUSIBLE_UTF16 = re.compile(
    "[\t\n\r\f -~\xa0-\u0e7f\u1e00-\u27bf"
    "\u3000-\u30ff\u4e00-\u9fff\uac00-\ud7a3\ufe0f\uff00-\uffef\U0001f000-\U0001faff]*"
)


def decode_stream(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    """Yields text as soon as its bytes are in. `name` is for messages."""
    blocks = iter(blocks)
    head = b""
    for block in blocks:
        head += block
        if _can_tell(head):
            break
    encoding, skip = _sniff(head, name)
    yield from _decode(chain([head[skip:]], blocks), encoding, name)


def read_text(path: str | os.PathLike[str]) -> Iterator[str]:
    """Checks the whole file now, and returns its text in blocks. A named pipe is checked as it is read."""
    file = Path(path)
    try:
        mode = file.stat().st_mode
    except (OSError, ValueError) as error:
        raise _unreadable(file, error) from None
    if stat.S_ISDIR(mode):
        raise InputError(f"{file} is a folder; give the path of a text file")
    if stat.S_ISREG(mode):
        for _ in decode_stream(_blocks(file), str(file)):
            pass
    return decode_stream(_blocks(file), str(file))


def _blocks(file: Path) -> Iterator[bytes]:
    try:
        with file.open("rb", buffering=0) as stream:
            while block := stream.read(_BLOCK):
                yield block
    except OSError as error:
        raise _unreadable(file, error) from None


def _unreadable(file: Path, error: Exception) -> InputError:
    return InputError(f"cannot read {file}: {getattr(error, 'strerror', error)}; check the path")


def _not_text(name: str) -> InputError:
    return InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252; save it as plain text in UTF-8")


def _can_tell(head: bytes) -> bool:
    if any(start.startswith(head) and start != head for start in chain(_MARKS, _FORMATS, [b"RIFF"])):
        return False
    if len(head) >= _SAMPLE or head.startswith(tuple(_MARKS)):
        return True
    if _NOT_BYTE_TEXT.search(head):
        is_latin = len(head) >= 4 and not (any(head[::2]) and any(head[1::2]))
        return len(head) % 2 == 0 and (is_latin or head.endswith((b"\n\0", b"\0\n")))
    # UTF-16 in Chinese or Japanese can go some way without a zero byte, but not without ceasing to look like this.
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(head)
    return len(head) > 1 and (bool(re.search(r"[.!?][ \r\n]|\w{2} |\n$", text)) or (len(text) > 3 and _is_clean(text)))


def _is_clean(text: str) -> bool:
    return (text.isprintable() and "\ufffd" not in text and not text.isascii()) or (text.isalpha() and len(text) > 7)


def _sniff(head: bytes, name: str) -> tuple[str | None, int]:
    """The encoding and its mark's length. None stands for UTF-8 or Windows-1252, which start alike."""
    for start, kind in _FORMATS.items():
        if head.startswith(start):
            raise InputError(f"{name} is {kind}, not plain text; save it as plain text in UTF-8")
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding, len(mark)
    sample = head[:_SAMPLE]
    controls = _NOT_BYTE_TEXT.search(sample)
    if not controls and "\ufffd" not in codecs.getincrementaldecoder("utf-8")("replace").decode(sample):
        return None, 0
    scores = {}
    for encoding in ("utf-16-le", "utf-16-be"):
        text = codecs.getincrementaldecoder(encoding)("replace").decode(sample)
        if text and _PLAUSIBLE_UTF16.fullmatch(text):
            likely = _LIKELY_UTF16.findall(text)
            if controls or sum(char >= "\u3001" for char in likely) * 5 > len(text) > 3:
                scores[encoding] = len(likely)
    if scores and max(scores.values()):
        return max(scores, key=scores.__getitem__), 0
    return None, 0


def _decode(blocks: Iterable[bytes], encoding: str | None, name: str) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
    recent = ""
    for block in chain(filter(None, blocks), [b""]):
        try:
            try:
                text = decoder.decode(block, final=not block)
            except UnicodeDecodeError as error:
                # The first byte past ASCII settles it: a file that mixes the two is damaged.
                if encoding or not error.object[: error.start].isascii():
                    raise
                encoding = "cp1252"
                decoder = codecs.getincrementaldecoder(encoding)()
                text = decoder.decode(error.object)
        except UnicodeDecodeError:
            raise _not_text(name) from None
        if _CONTROLS.search(text) or (encoding == "cp1252" and _FOREIGN_RUN.search(recent + text)):
            raise _not_text(name)
        recent = (recent + text)[-8:]
        if not encoding and not text.isascii():
            encoding = "utf-8"
        if text:
            yield text
