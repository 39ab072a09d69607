"""Bytes to text, from a file or a pipe."""

import codecs
import os
import stat
import warnings
from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from pathlib import Path

import regex

from mlx_engines.errors import InputError, SpeechWarning
from mlx_engines.g2p.text.encoding import guess

_BLOCK = 1 << 16
_SAMPLE = 256  # bytes to wait for, at most
_ADVICE = "save it as plain text in UTF-8 (or, for the text to speak, give --encoding)"
# Formats that can pass for text at their start.
_FORMATS = {b"%PDF-": "a PDF", b"{\\rtf": "an RTF document", b"PK\x03\x04": "a zip archive or an office document"}
# Bell, backspace, escape and the like turn up in terminal output; the front end reports them.
_CONTROLS = regex.compile("[\x00-\x06\x0e-\x19]")
_NOT_ASCII = regex.compile(b"[\x00-\x06\x0e-\x19\x80-\xff]")
_ASCII_WORD = regex.compile(rb"\w\w |[.!?][ \r]|.\n", regex.DOTALL)
_SENTENCE_END = regex.compile(r"[.!?…]\S*\s|\n$|[^\P{Sentence_Terminal}.!?]")


def decode_stream(
    blocks: Iterable[bytes], name: str, encoding: str | None = None, *, quiet: bool = False
) -> Generator[str, None, None]:
    """Yields text as soon as its bytes are in. `name` is for messages, and `quiet` leaves out a doubt's warning."""
    blocks = iter(blocks)
    held, line, has_begun, is_whole = b"", 1, False, False
    # ASCII reads the same in every candidate but UTF-16, so it is passed on, and the guess waits for what is not.
    for block in blocks:
        held += block
        if not has_begun:
            _refuse_documents(held, name)
        other = _NOT_ASCII.search(held)
        if encoding or (other and _is_enough(held, other.start())):
            break
        if not other and (has_begun or len(held) >= _SAMPLE or _ASCII_WORD.search(held)):
            yield held.decode("ascii")
            held, line, has_begun = b"", line + held.count(b"\n"), True
    else:
        is_whole = True
    if not encoding:
        encoding, doubt = guess(held, is_whole=is_whole)
        if not encoding or (has_begun and encoding.startswith(("utf-16", "utf-32"))):
            raise InputError(f"{name} is not text in a known encoding; {_ADVICE}")
        if doubt and not quiet:
            warnings.warn(f"{name} is read as {encoding}, but {doubt}; if that is wrong, {_ADVICE}", SpeechWarning, 1)
    yield from _decode(chain([held], blocks), encoding, name, line)


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> Iterator[str]:
    """Checks the whole file now, and returns its text in blocks. A named pipe is checked as it is read."""
    file = Path(path)
    try:
        mode = file.stat().st_mode
    except (OSError, ValueError) as error:
        raise _unreadable(file, error) from None
    if stat.S_ISDIR(mode):
        raise InputError(f"{file} is a folder; give the path of a text file")
    if stat.S_ISREG(mode):
        for _ in decode_stream(_blocks(file), str(file), encoding, quiet=True):
            pass
    return decode_stream(_blocks(file), str(file), encoding)


def check_encoding(encoding: str | None) -> None:
    try:
        if encoding is not None:
            "a".encode(encoding)
    except (LookupError, TypeError, ValueError):
        raise InputError(f"{encoding!r:.40} is not a text encoding; use one such as utf-8, cp1250 or gbk") from None


def _blocks(file: Path) -> Iterator[bytes]:
    try:
        with file.open("rb", buffering=0) as stream:
            while block := stream.read(_BLOCK):
                yield block
    except OSError as error:
        raise _unreadable(file, error) from None


def _unreadable(file: Path, error: Exception) -> InputError:
    return InputError(f"cannot read {file}: {getattr(error, 'strerror', error)}; check the path")


def _refuse_documents(head: bytes, name: str) -> None:
    for start, kind in _FORMATS.items():
        if head.startswith(start):
            raise InputError(f"{name} is {kind}, not plain text; save it as plain text in UTF-8")


def _is_enough(held: bytes, first: int) -> bool:
    """`first` is the first byte that is not ASCII. Speech waits for a sentence's end, so waiting for one is free."""
    if len(held) - first >= _SAMPLE or (len(held) >= 4 and held.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))):
        return True
    if _CONTROLS.search(held.decode("latin-1")):  # UTF-16, if it is text at all
        readings = (held.decode(encoding, "replace") for encoding in ("utf-16-le", "utf-16-be"))
        return len(held) > 4 and any(map(_SENTENCE_END.search, readings))
    return bool(_SENTENCE_END.search(held[first:].decode("utf-8", "replace")))


def _decode(blocks: Iterable[bytes], encoding: str, name: str, line: int) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)()
    for block in chain(filter(None, blocks), [b""]):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].decode(encoding, "replace").count("\n")
            raise InputError(f"{name} is not {encoding} text at line {line}; {_ADVICE}") from None
        if control := _CONTROLS.search(text):
            line += text.count("\n", 0, control.start())
            raise InputError(f"{name} is binary, not {encoding} text, at line {line}; {_ADVICE}")
        line += text.count("\n")
        if text:
            yield text
