"""Cuts a normalised sentence to length, keeping each piece with the text that it came from."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import regex

from mlx_engines.g2p.text.characters import graphemes, has_speech
from mlx_engines.g2p.text.located import Located
from mlx_engines.g2p.text.units import Unit, by_word
from mlx_engines.g2p.types import Break, Part, Phonemes, Segment, Word

CLAUSE_MARKS = ",;:—–…，、；：،؛.!?"
_CLOSERS = "\"'”’»)]）」』"
_SPACES = regex.compile(" {2,}")


def pieces(units: Sequence[Unit], sentence: Located, max_chars: int) -> Iterator[Segment]:
    if sum(len(unit.spoken) for unit in units) > max_chars:
        units = [small for unit in units for small in _divide(unit, max_chars)]
    start = offset = 0
    before = Break.NONE
    while start < len(units):
        end, after = _cut(units, start, max_chars)
        segment = _segment(units[start:end], before, sentence, offset)
        if segment.source or segment.parts:
            yield segment
            before = after
        offset += sum(len(unit.source) for unit in units[start:end])
        start = end


def _divide(unit: Unit, max_chars: int) -> list[Unit]:
    """Breaks up a unit that fits no segment, and shares its source out in proportion."""
    if len(unit.spoken) <= max_chars:
        return [unit]
    letters = [char for letter in graphemes(unit.spoken) for char in (letter if len(letter) > max_chars else [letter])]
    edges = [-(-len(unit.source) * index // len(letters)) for index in range(len(letters) + 1)]
    return [
        Unit(unit.source[edges[i] : edges[i + 1]], letter, unit.phonemic, continues=i > 0)
        for i, letter in enumerate(letters)
    ]


def _cut(units: Sequence[Unit], start: int, max_chars: int) -> tuple[int, Break]:
    """The end of the piece that begins at `start`: at the last clause that fits, else the last space, else anywhere."""
    size = clause = space = letter = 0
    last = ""  # the last character spoken, closing quotes aside
    for index in range(start, len(units)):
        spoken = units[index].spoken
        if not size and not spoken.strip():
            continue
        if size and spoken:
            if spoken[0] == " " or units[index - 1].spoken[-1:] == " ":
                space = index
            elif has_speech(spoken):
                letter = index
            open_gap = space == index or (letter == index and not last.isascii())
            if last and last in CLAUSE_MARKS and open_gap and size > max_chars // 5:
                clause = index
        size += len(spoken)
        if size > max_chars and spoken.strip():
            if clause:
                return clause, Break.CLAUSE
            # In Chinese, a space beside an English word is no better a place than any other.
            if space and (units[index].spoken.isascii() or space - start > (index - start) // 5):
                return space, Break.NONE
            return letter or space or index, Break.NONE
        last = (spoken.rstrip(" ") or spoken).rstrip(_CLOSERS)[-1:] or last
    return len(units), Break.NONE


def _segment(units: Sequence[Unit], before: Break, sentence: Located, offset: int) -> Segment:
    """`offset` is where the units begin in `sentence`."""
    parts = _parts(units)
    if not any(map(_speaks, parts)):
        parts = ()
    words = tuple(_words(units, sentence, offset))
    return Segment(
        parts,
        "".join(unit.source for unit in units).strip(" "),
        before,
        unspoken=tuple(dict.fromkeys(unit.unspoken for unit in units if unit.unspoken)),
        span=(words[0].span[0], words[-1].span[1]),
        words=words if parts else (),
    )


def _words(units: Sequence[Unit], sentence: Located, offset: int) -> Iterator[Word]:
    for word in by_word(units):
        source = "".join(unit.source for unit in word)
        yield Word(_parts(word), source.strip(" "), sentence.locate(offset, offset + len(source)))
        offset += len(source)


def _parts(units: Sequence[Unit]) -> tuple[Part, ...]:
    runs = [
        (phonemic, _SPACES.sub(" ", "".join(unit.spoken for unit in run)))
        for phonemic, run in groupby(units, key=lambda unit: unit.phonemic)
    ]
    runs[0] = runs[0][0], runs[0][1].lstrip(" ")
    runs[-1] = runs[-1][0], runs[-1][1].rstrip(" ")
    return tuple(Phonemes(text) if phonemic else text for phonemic, text in runs if text)


def _speaks(part: Part) -> bool:
    return bool(part.symbols.strip(CLAUSE_MARKS + _CLOSERS + " ") if isinstance(part, Phonemes) else has_speech(part))
