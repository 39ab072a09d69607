"""English text to phonemes. It is read from its end, since a word such as "the" depends on the sound after it."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import regex
from rapidfuzz.distance import Levenshtein

from mlx_engines.g2p.languages.heteronyms.notations import as_espeak
from mlx_engines.g2p.languages.heteronyms.reading import Heteronym, find
from mlx_engines.g2p.models.kokoro import by_espeak, stress
from mlx_engines.g2p.models.kokoro.dictionary import Context, Dictionary, Following
from mlx_engines.g2p.models.kokoro.tags import guess_tags
from mlx_engines.g2p.types import Part, Phonemes

_TOKEN = regex.compile(
    r"""(?<word>
        (?:[A-Za-z]\.){2,}(?!\w)(?=.)
        | (?:Dr|Mrs?|Ms)\.
        | (?:(?<!\w)'(?=(?i:tis|twas|em|cause|til|bout)\b))?
          [\p{L}\p{N}][\p{L}\p{M}\p{N}]*(?:(?:['\-_/]|\.(?=\p{Ll}|\d|\p{Lu}\b)|,(?=\d))[\p{L}\p{M}\p{N}]+)*
    ) | -+ | .""",
    regex.VERBOSE | regex.DOTALL,
)
# Within a word: its joiners, and the humps of "JavaScript" and "XMLParser".
_PIECE = regex.compile(r"\p{Lu}+(?=\p{Lu}\p{Ll}{2})|\p{Lu}*[\p{Ll}\p{M}']+|\p{Lu}+|(?s:.)")
_TAGS = ("", "NN", "VB", "VBD", "JJ")
_JOINERS = "-_/.,"
_MOST_PIECES = 8  # of a word that the dictionaries list
_MARKS = {mark: mark for mark in ";:,.!?—…“”() "} | dict(zip("[]{}«»–-", "()()“”——", strict=True))
_FIRST_SOUND = re.compile(f"(?P<vowel>[{stress.VOWELS}])|(?P<consonant>[bdfhjklmnpstvwzðŋɡɹɾʃʒʤʧθT])|[;:,.!?—…]")
_APOSTROPHES = str.maketrans("‘’ʼ", "'''")
_AS_TRAINED = str.maketrans("ɾʔ", "Tt")


@dataclass(frozen=True)
class _Token:
    text: str
    phonemes: str | None = None  # of a mark, or as the user gave them
    heteronyms: Mapping[str, Heteronym] = field(default_factory=dict)  # the word, or pieces of it


class EnglishReader:
    def __init__(self, british: bool) -> None:
        self._british = british
        self._dictionary = Dictionary(british)

    def __call__(self, parts: Sequence[Part]) -> tuple[str, list[str]]:
        """Phonemes, and what had to be left out."""
        tokens = list(_tokens(parts))
        tags = guess_tags([token.text for token in tokens if token.text])
        spoken: list[str] = []
        unspoken: list[str] = []
        following: Following = "pause"
        for token in reversed(tokens):
            context = Context(tags.pop() if token.text else "", following)
            phonemes = token.phonemes
            if phonemes is None:
                phonemes = self._word(token.text, token, context) or self._compound(token, context)
                if phonemes is None:
                    phonemes, left_out = by_espeak.english_word(token.text, self._british)
                    unspoken[:0] = left_out
                phonemes = phonemes.translate(_AS_TRAINED)
            spoken.append(phonemes)
            following = _first_sound(phonemes, following)
        return "".join(reversed(spoken)), unspoken

    def _word(self, word: str, token: _Token, context: Context) -> str | None:
        """For a heteronym, the dictionary's reading that is nearer to the right one, if it has such a one."""
        if word not in token.heteronyms or context.tag == "NNP":
            return self._dictionary.read(word, context)
        right, wrong = (
            by_espeak.english_sounds(as_espeak(sounds, american=not self._british), self._british)
            for sounds in (token.heteronyms[word].sounds, token.heteronyms[word].other)
        )
        listed = filter(None, (self._dictionary.read(word, replace(context, tag=tag)) for tag in _TAGS))
        leads = {own: Levenshtein.distance(own, wrong) - Levenshtein.distance(own, right) for own in listed}
        return max(leads, key=leads.__getitem__) if max(leads.values(), default=0) > 0 else right

    def _compound(self, token: _Token, context: Context) -> str | None:
        """From the longest runs of its pieces that are known, or None if a piece is not."""
        pieces = _PIECE.findall(token.text)
        found: list[tuple[str, str]] = []
        end = len(pieces)
        while end:
            if pieces[end - 1] in _JOINERS:
                end -= 1
                continue
            for start in range(max(0, end - _MOST_PIECES), end):
                if phonemes := self._word(text := "".join(pieces[start:end]), token, context):
                    break
            else:
                return None
            found.insert(0, (text, phonemes))
            context, end = Context(context.tag, _first_sound(phonemes, context.following)), start
        if "/" in token.text or not found:
            return " ".join(phonemes for _, phonemes in found)
        return stress.compound([phonemes for _, phonemes in found], starts_with_a_letter=len(found[0][0]) == 1)


def _first_sound(phonemes: str, otherwise: Following) -> Following:
    match = _FIRST_SOUND.search(phonemes)
    return otherwise if match is None else "vowel" if match["vowel"] else "consonant" if match["consonant"] else "pause"


def _tokens(parts: Sequence[Part]) -> Iterator[_Token]:
    """Spaces and quotation marks have no text, so that the words around them count as neighbours."""
    may_open, in_single_quotes = True, False
    for part, heteronyms in zip(parts, find(parts), strict=True):
        if isinstance(part, Phonemes):
            yield _Token("name", part.symbols)
            may_open = False
            continue
        for match in _TOKEN.finditer(part.translate(_APOSTROPHES)):
            text = match[0]
            if text == "'" and not (may_open or in_single_quotes) and part[match.start() - 1].isalnum():
                continue  # as in "the dogs' bowls"
            if text in "'\"":
                in_single_quotes = may_open if text == "'" else in_single_quotes
                yield _Token("", "“" if may_open else "”")
                continue
            if text.isspace():
                yield _Token("", " ")
            elif match["word"] or text[0] not in _MARKS:
                inside = (own for own in heteronyms if match.start() <= own.start < match.end())
                plain = unicodedata.normalize("NFKC", text) if match["word"] else text
                yield _Token(plain, heteronyms={part[own.start : own.end]: own for own in inside})
            else:
                yield _Token(text, _MARKS[text[0]])
            may_open = text.isspace() or text in "([{“" or (text in "—–" and not in_single_quotes and _opens(match))


def _opens(dash: "regex.Match[str]") -> bool:
    """Whether a quotation mark after this dash has a word right after it."""
    return dash.string[dash.end() + 1 : dash.end() + 2].isalnum()
