"""Which of a document's headings start chapters, and how long each chapter is."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import regex

from mlx_engines.tasks.documents.document import Chapter
from mlx_engines.tasks.documents.items import Item, Metadata, Start, text_of
from mlx_engines.tasks.documents.labels import is_contents, label
from mlx_engines.tasks.documents.spool import Spool

_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
_SYLLABLES = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_LETTERS_PER_SYLLABLE, _LETTERS_PER_SECOND = 3, 12
_BYLINE = regex.compile(r"(?i:by)(?:$| (?!(?i:the|an?|and|way)\b)\p{Lu})")
# A chapter with more of the book than this, or more seconds, is cut at its sections.
_LARGEST_SHARE, _LONGEST = 0.8, 3 * 3600
_LEAST_ENTRIES, _LONGEST_ENTRY = 4, 300  # of a table of contents, and in letters


@dataclass
class _Section:
    title: str
    level: int
    start: int  # in the spool
    end: int
    characters: int = 0
    letters: int = 0
    is_aside: bool = False  # a byline, or part of a table of contents

    @property
    def is_bare(self) -> bool:
        """It has no words of its own. A chapter that the book itself lists may be only a heading."""
        return self.letters <= (_letters(self.title) if self.level else 0)


def collect_chapters(items: Iterable[Item], metadata: Metadata) -> tuple[Chapter, ...]:
    spool, sections = Spool(), [_Section("", 0, 0, 0)]
    for item in items:
        section = sections[-1]
        if isinstance(item, Start):
            title = " ".join(item.title.split())
            is_aside = bool(is_contents(title) or (len(sections) < 5 and _BYLINE.match(title)))
            sections.append(_Section(title, item.level, spool.size, spool.size, is_aside=is_aside))
            continue
        spool.add(item)
        section.end = spool.size
        section.characters += len(text_of(item))
        section.letters += _letters(text_of(item))
    return tuple(
        Chapter(
            number,
            title or (number == 1 and " ".join((metadata.title or "").split())) or f"Section {number}",
            sum(section.letters for section in group) / _LETTERS_PER_SECOND,
            sum(section.characters for section in group),
            partial(spool.read, group[0].start, group[-1].end),
        )
        for number, (title, group) in enumerate(_divide(sections), 1)
    )


def _letters(text: str) -> int:
    return len(_NOT_LETTERS.sub("", text)) + (_LETTERS_PER_SYLLABLE - 1) * len(_SYLLABLES.findall(text))


def _divide(sections: list[_Section]) -> list[tuple[str, list[_Section]]]:
    """At the outermost level of headings that holds the "Chapter N"s and leaves no chapter too large a share."""
    named = Counter(each.level for each in sections if (found := label(each.title)) and found["chapter"])
    least = min((level for level, count in named.items() if count > 1), default=0)
    for index in _listed(sections):
        sections[index].is_aside = True
    ways = [_cut(sections, level) for level in sorted({each.level for each in sections}) if level >= least]
    enough = min(_LARGEST_SHARE * sum(section.letters for section in sections), _LONGEST * _LETTERS_PER_SECOND)
    return min(ways, key=lambda way: max(enough, *(sum(each.letters for each in group) for _, group in way)))


def _listed(sections: list[_Section]) -> set[int]:
    """The places of labels that are only a table of contents: each comes again later, with far more under it."""
    labels = [found[0].casefold() if (found := label(each.title)) else "" for each in sections]
    last = {name: index for index, name in enumerate(labels)}
    listed: set[int] = set()
    run: dict[str, int] = {}
    for index, name in filter(lambda each: each[1], enumerate(labels)):
        letters = sections[index].letters
        is_ahead = last[name] > index and name not in run
        is_entry = is_ahead and letters < _LONGEST_ENTRY and 5 * letters < sections[last[name]].letters
        if is_ahead:  # the last entry has whatever follows the table under it
            run[name] = index
        if not is_entry:
            listed.update(run.values() if len(run) >= _LEAST_ENTRIES else ())
            run = {}
    return listed


def _cut(sections: list[_Section], depth: int) -> list[tuple[str, list[_Section]]]:
    """Headings with no text between them open one chapter together."""
    groups: list[list[_Section]] = [[]]
    openings: list[list[str]] = [[]]
    has_text = False
    for section in sections:
        if not section.level or (section.level <= depth and not section.is_aside):
            if has_text:
                groups.append([])
                openings.append([])
            openings[-1].append(section.title)
            has_text = False
        groups[-1].append(section)
        has_text |= not section.is_bare
    if len(groups) > 1 and not has_text:
        rest = groups.pop()
        groups[-1] += rest
    return [(_title(opening, group), group) for opening, group in zip(openings, groups, strict=False)]


def _title(opening: list[str], group: list[_Section]) -> str:
    """The last of the headings that open it, but of "Chapter 2" and its subtitle the first."""
    if titles := list(filter(None, opening)):
        return ([title for title in titles[-2:] if (found := label(title)) and found["chapter"]] or titles)[-1]
    return next(("" if each.is_aside else each.title for each in group if each.letters), "")
