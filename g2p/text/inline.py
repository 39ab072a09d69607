"""Markdown and HTML within a sentence."""

import html.entities
from functools import cache

import regex

from mlx_engines.g2p.text.characters import UNSPACED
from mlx_engines.g2p.text.formulas import FORMULA, may_hold_formula
from mlx_engines.g2p.text.located import Located

_TAGS = "a|b|big|center|code|del|em|font|i|img|ins|kbd|mark|s|small|span|strong|sub|sup|u"
_SPACING_TAGS = "blockquote|br|details|div|h[1-6]|hr|li|ol|p|pre|summary|table|tbody|td|th|thead|tr|ul"
_ATTRIBUTES = r"""(?: [\w-]+=(?:"[^"]*"|'[^']*'|[^ <>]+))* ?/?"""
_CITATION = r"(?:\[\[[1-9]\d{0,2}\]\]|\[[1-9]\d{0,2}(?:(?:, ?|[-–])[1-9]\d{0,2})*\])"
_INLINE = (
    r"\\(?<literal>[\\`*_~\[\]<>&|#$.!+{}()-])"
    r"|(?<ticks>`++)(?<literal>.{1,300}?)(?<!`)(?P=ticks)(?!`)"
    rf"|(?<citation> ?(?:{_CITATION}(?:\([^() ]*\))?+)++(?!\(|(?<=^\[\d+\]):))"
    r"| ?(?:\[(?:citation needed|note \d+)\](?!\()|【\d[\d:]*(?:†[^【】]{0,80})?】|\ue200[^\ue201]{0,200}\ue201)"
    r"|^\[!(?i:note|tip|important|warning|caution)\] ?"
    r"|(?<![\w\[])!?\[\[(?:[^\[\]|]{1,200}\|)?(?<label>\p{L}[^\[\]|]{0,200})\]\](?!\()"  # a wiki's link
    r"|<sup>(?<raised>-?\d{1,3})</sup>"
    r"|!?\[(?<label>(?:[^\[\]]|\[[^\[\]]*+\])*+)\]\((?:[^()]|\([^()]*+\))*+\)"
    r"|(?<![\w\]])\[(?<label>[^\[\]]*\p{L}[^\[\]]*)\]\[[^\[\]]*\]"
    r"|\]\((?:https?://|data:)[^() ]*\)"  # of a link whose text was several sentences
    r"|<(?<literal>https?://[^ <>]+|[^ <>@]+@[^ <>]+)>"
    r"|(?<entity>&#?\w{1,31};)"
    rf"|(?<space></?(?i:{_SPACING_TAGS}){_ATTRIBUTES}>)"
    rf"|</?(?i:{_TAGS}){_ATTRIBUTES}>|</think\w*>|\[\^\w+\]:?|`+|~~| #+$|^[|•⁃ ]+|(?<!\\)[| ]++$"
    r"|(?<cell>(?: \|)+ )"
    r"|(?<emphasis>\*+|_+)"
)
_HAS_MARKUP = regex.compile(r"[\\`*_~\[\]<&|#•⁃【\ue200]").search
_WORD = regex.compile(rf"(?![{UNSPACED}\p{{Hangul}}])[\p{{L}}\p{{M}}\p{{N}}]")
_CLOSED_IN_WORD = regex.compile(r"\p{L}{2,}\*")
_UNFINISHED = (
    r"(?r)(?<!\\)\[[^\[\]]{0,200}$|\]\((?:[^()]|\([^()]*\))*$"
    r"|<(?:img|a) [\w-]+=[^<>]{0,400}$|\\[(\[](?:(?!\\[)\]]).){0,200}$"
    r"|<[^<>|]{1,40}\|[^<>]{0,200}$"  # a word with its pronunciation
)
_FACTORIAL = r"(?r)\$[^$]{0,60}(?<!\p{L})[\p{L})]!$"
_TICKS = regex.compile(r"(?<!\\)`+")
# What numbers in brackets follow when they belong to the sentence: see [2], the list [1, 2], x[1].
_BEFORE_CONTENT = (
    r"(?:\b(?i:see|in|by|of|from|to|and|or|is|are|as|be|the|refs?\.?|references?|list|array|vector|interval|range"
    r"|returns?|gives?|prints?)|[=+∈]) $|(?:(?<!\d )\b[a-z]|\b(?:arr|argv|args|array|list|lst|nums|items)|_\w*|[\[(])$"
)
_RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def in_markup(text: str) -> bool:
    """Whether `text` ends inside a link, a tag, a formula or inline code. One left open for long was none of these."""
    if "`" in text and len(_TICKS.findall(text)) % 2 and "`" in text[-200:]:
        return True
    if "$" in text[-200:]:
        in_display = text.count("$$") % 2 and "\\" in text.rpartition("$$")[2]
        if in_display or (text.count("$") % 2 and regex.search(_FACTORIAL, text)):
            return True
    return ("[" in text or "<" in text or "\\(" in text) and bool(regex.search(_UNFINISHED, text[-400:]))


@cache
def _markup(tags: str | None, formulas: bool) -> regex.Pattern[str]:
    kept = [f"(?<literal>{pattern})" for pattern in (FORMULA if formulas else None, tags) if pattern]
    return regex.compile("|".join([*kept, _INLINE]))


class Inline:
    """Removes inline markup, a sentence at a time. Emphasis may stay open from one sentence to the next."""

    def __init__(self, tags: str | None = None) -> None:
        self.tags = tags
        self._open: set[str] = set()

    def end_block(self) -> None:
        self._open.clear()

    def strip(self, source: Located) -> Located:
        if not _HAS_MARKUP(source.text):
            return source
        kept, position = [], 0
        for match in _markup(self.tags, bool(may_hold_formula(source.text))).finditer(source.text):
            kept += [source[position : match.start()], self._replace(match, source)]
            position = match.end()
        return Located.join([*kept, source[position:]]) if kept else source

    def _replace(self, match: regex.Match[str], source: Located) -> Located:
        if match["literal"]:
            return source[match.start("literal") : match.end("literal")]
        if match["label"]:
            return self.strip(source[match.start("label") : match.end("label")])
        if match["raised"]:
            raised = source[match.start("raised") : match.end("raised")]
            return Located(raised.text.translate(_RAISED), raised.spans)
        written = source[match.start() : match.end()]
        start, end = written.spans[0][0], written.spans[-1][1]
        if match["entity"]:
            text = html.unescape(match[0]) if match[0][1] == "#" else html.entities.html5.get(match[0][1:], match[0])
            return written if text == match[0] else Located.standing_for(text, (start, end))
        if (match["emphasis"] and not self._is_emphasis(match)) or (match["citation"] and not _is_citation(match)):
            return written
        gap = " " if match["space"] else ""
        if match["cell"]:
            gap = " " if match.string[match.start() - 1] in ",.;:!?" else ", "
        return Located.standing_for(gap, (start, start))

    def _is_emphasis(self, match: regex.Match[str]) -> bool:
        run, text = match[0], match.string
        before, after = text[: match.start()][-1:].strip(), text[match.end() : match.end() + 1].strip()
        if _WORD.match(before) and _WORD.match(after):
            if run[0] == "_" or (before.isdigit() and after.isdigit()):
                return False  # snake_case, 2*3
            if run == "*" and run not in self._open and not _CLOSED_IN_WORD.match(text, match.end()):
                return False  # a*b
        has_base = run == "**" and run not in self._open and (before == ")" or _WORD.match(before))
        if has_base and regex.match(r"-?\d|[a-z]\b|\(", text, pos=match.end()):
            return False  # n**2
        if before and run in self._open:
            self._open.remove(run)
            return True
        if after and after not in ".,;:!?)":
            self._open.add(run[:3])
            return True
        return bool(before) and (len(run) > 1 or any(run in opened for opened in self._open))


def _is_citation(match: regex.Match[str]) -> bool:
    marks, after = match[0].lstrip(), match.string[match.end() :]
    before = match.string[: match.end() - len(marks)][-30:]
    if "](" in marks:
        return True
    ends_clause = not after or after[0] in ".,;:!?。，、"
    if "," in marks and (before.endswith(": ") or not (ends_clause or before.rstrip().endswith((".", ",")))):
        return False
    return not regex.search(_BEFORE_CONTENT, before)
