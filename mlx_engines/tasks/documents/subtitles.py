"""SRT and WebVTT, read as players read them, but for this: a timing that cannot be read is refused, not skipped."""

import html
from collections.abc import Iterator

import regex

from mlx_engines.errors import InputError
from mlx_engines.g2p.types import Block
from mlx_engines.tasks.documents.document import SubtitleCue
from mlx_engines.tasks.documents.items import Item, Source

MAX_CHARACTERS = 20_000_000  # cues are sorted, so all are held

_TIME = r"(?:(\d{1,4}):)?([0-5]?\d):([0-5]?\d)(?:[,.:](\d{1,6}))?"
_TIMING = regex.compile(rf"{_TIME}\s*(?:-+|[–—]) ?>\s*{_TIME}(?:\s.*)?")  # a position may follow
_LIKE_TIMING = regex.compile(r"-?\d+:\w+[:.,].{0,30}>|.{0,30}-->\s*\d+:|\d+:\d+:\d+[,.]\d+\W+\d+:\d+")
_NOT_A_CUE = regex.compile(r"(?:NOTE|STYLE|REGION|WEBVTT)(?:\s|$)")
_MARKUP = regex.compile(
    r"(?i)<rt>[^<]*|</?(?:[ibusc]|ruby|rt)(?:\.[^<>\s]*)?\s*>|</?(?:v|lang|font|span)(?:[.\s][^<>]*)?>|<[\d:.]{9,}>"
    r"|\{\\[^{}]*\}|\{(?:/?[ibu]|[a-z]:[^{}]*)\}|[♪♫]"
)
_LINE_BREAK = regex.compile(r"(?i:<br ?/?>)|\\N|\n")
_ENTITY = regex.compile(r"&#?\w+;")
_SPEAKER_DASH = regex.compile(r"^(?:[-–—](?!\d)|>>)\s*")


def read(source: Source) -> Iterator[Item]:
    source.metadata.cues = tuple(_cues(source))
    yield from (Block("paragraph", cue.text) for cue in source.metadata.cues)


def _cues(source: Source) -> list[SubtitleCue]:
    """In the order of their starts, less those with no text."""
    lines = _lines(source)
    is_vtt = next(filter(None, lines), "").startswith("WEBVTT")
    cues: list[tuple[float, float, list[str]]] = []
    in_cue = False
    for index, line in enumerate(lines):
        opens_block = index == 0 or not lines[index - 1]
        if timing := _TIMING.fullmatch(line):
            start, end = _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])
            if end < start:
                raise InputError(f"the cue at line {index + 1} of {source.name} ends before it starts; mend its times")
            cues.append((start, end, []))
            in_cue = True
        elif is_vtt and opens_block and _NOT_A_CUE.match(line):
            in_cue = False
        elif _LIKE_TIMING.match(line) and (in_cue or "-->" in line or not is_vtt):
            example = "00:01:02.500 --> 00:01:04.000".replace(".", "." if is_vtt else ",")
            raise InputError(
                f"line {index + 1} of {source.name} has no times that can be read; write them as {example}"
            )
        elif in_cue and not _names_cue(lines, index, is_vtt=is_vtt):
            cues[-1][2].append(line)
    if not cues:
        raise InputError(f"{source.name} has no cues; give SRT or WebVTT, or name another --input-format")
    found = (SubtitleCue(number, start, end, _plain(text)) for number, (start, end, text) in enumerate(cues, 1))
    # Subtitles that were made from layered styles repeat a cue for each layer.
    distinct = {(cue.start, cue.end, cue.text): cue for cue in found if cue.text}
    return sorted(distinct.values(), key=lambda cue: (cue.start, cue.number))


def _lines(source: Source) -> list[str]:
    text = ""
    for fragment in source.decoded():
        if len(text := text + fragment) > MAX_CHARACTERS:
            raise InputError(f"{source.name} has more than {MAX_CHARACTERS:,} characters; split it")
    return [line.strip() for line in regex.split(r"\r*\n|\r", text.replace("\ufeff", ""))]


def _names_cue(lines: list[str], index: int, *, is_vtt: bool) -> bool:
    """Whether a line is the next cue's number or name. A cue's own text may be a number too."""
    after = [*lines[index + 1 : index + 3], "", ""]
    stands_apart = not lines[index - 1]
    if not lines[index].isdecimal():
        return is_vtt and stands_apart and bool(_TIMING.fullmatch(after[0]))
    return bool(_TIMING.fullmatch(after[0] or (after[1] if stands_apart else "")))


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return int(hours or 0) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction or 0}")


def _plain(lines: list[str]) -> str:
    bare = _LINE_BREAK.split(_MARKUP.sub("", "\n".join(lines)))
    shown = (_ENTITY.sub(lambda entity: html.unescape(entity[0]), line) for line in bare)
    text = " ".join(_SPEAKER_DASH.sub("", line.strip()) for line in shown)
    return " ".join(text.replace("\\h", " ").replace("\u2060", "").split())  # a word joiner only escapes markup
