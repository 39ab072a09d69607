"""An English word's phonemes, from misaki's dictionaries and rules for -s, -ed and -ing."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from mlx_engines.g2p import dictionaries
from mlx_engines.g2p.models.kokoro import stress

Following = Literal["vowel", "consonant", "pause"]

_WORD_CLASSES = {"VB": "VERB", "NN": "NOUN", "RB": "ADV", "JJ": "ADJ"}
_SYMBOLS = {"%": "percent", "&": "and", "+": "plus", "@": "at"}
_INITIALS = re.compile(r"(?:[A-Za-z]{1,2}\.)+[A-Za-z]{1,2}\.?")
_DOUBLED = re.compile(r"(?:([bcdgklmnprstvxz])\1|ck)ing$")
_FLAPPED = re.compile("(?<=[AIOWYiuæɑəɛɪɹʊʌ])t$")


@dataclass(frozen=True)
class Context:
    tag: str  # Penn Treebank's, or empty where it is not known
    following: Following


class Dictionary:
    def __init__(self, british: bool) -> None:
        folder, accent = dictionaries.MISAKI.folder(), "gb" if british else "us"
        self._british = british
        self._gold, self._silver = (
            json.loads((folder / f"{accent}_{grade}.json").read_bytes()) for grade in ("gold", "silver")
        )

    def read(self, word: str, context: Context) -> str | None:
        """A capital letter adds stress, and a word in capitals is emphasised or spelt."""
        if phonemes := self._function_word(word, context):
            return phonemes
        lower = word.lower()
        accent = str if word == lower else stress.emphasised if word.isupper() else stress.at_least_secondary
        is_plainly_cased = word.replace("'", "").isalpha() and (word.isupper() or word[1:] == lower[1:])
        may_be_common = len(word) > 1 and is_plainly_cased and (context.tag != "NNP" or len(word) > 7)
        if may_be_common and not self._listed(word) and (self._listed(lower) or self._inflected(lower, context, str)):
            word = lower
        for form in (word, re.sub("s'$", "'s", word), word.removesuffix("'")):
            if self._is_known(form):
                return self._look_up(form, context, accent)
        return self._inflected(word, context, accent)

    def _function_word(self, word: str, context: Context) -> str | None:
        tag, following = context.tag, context.following
        if word in _SYMBOLS:
            return self._look_up(_SYMBOLS[word], context, str)
        if _INITIALS.fullmatch(word):
            return self._spelt(word)
        if len(word) > 1 and word.isupper() and tag == "NNP":
            return None
        forms = {
            "a": "ɐ" if tag == "DT" else "ˈA",
            "am": "ɐm" if word == "am" and following != "pause" else self._gold["am"],
            "an": "ɐn",
            "i": "ˌI" if word == "I" and tag == "PRP" else None,
            "in": "ɪn" if tag == "IN" and following != "pause" else "ˈɪn",
            "the": "ði" if following == "vowel" else "ðə",
            "to": {"vowel": "tʊ", "consonant": "tə", "pause": self._gold["to"]}[following],
            "used": self._gold["used"]["VBD" if tag == "VBD" else "DEFAULT"],
            "vs": self._gold["versus"],
        }
        return forms.get(word.lower())

    def _entry(self, table: dict[str, Any], word: str) -> Any:
        """A word may be listed with or without its first capital."""
        if word in table or len(word) < 2:
            return table.get(word)
        return table.get(word.capitalize() if word.islower() else word.lower() if word == word.capitalize() else "")

    def _listed(self, word: str) -> bool:
        return bool(self._entry(self._gold, word) or self._entry(self._silver, word))

    def _is_known(self, word: str) -> bool:
        return self._listed(word) or (word.isascii() and word.isalpha() and word[1:] == word[1:].upper())

    def _look_up(self, word: str, context: Context, accent: Callable[[str], str]) -> str:
        may_be_initials = False
        if word.isupper() and word not in self._gold:
            word, may_be_initials = word.lower(), context.tag == "NNP"
        entry = self._entry(self._gold, word) or (None if may_be_initials else self._entry(self._silver, word))
        if isinstance(entry, dict):
            # The key "None" is a word's strong form, and the value None means that as a name it is spelt.
            keys = ["None"] * (context.following == "pause") + [context.tag, _WORD_CLASSES.get(context.tag[:2], "")]
            keys = [key for key in keys if key in entry and (entry[key] or context.tag == "NNP")]
            entry = entry[keys[0] if keys else "DEFAULT"]
        if entry is None or (may_be_initials and stress.PRIMARY not in entry):
            return self._spelt(word)
        return accent(entry)

    def _spelt(self, word: str) -> str:
        letters = stress.weakened("".join(self._gold[letter.upper()] for letter in word if letter.isalpha()))
        return stress.PRIMARY.join(letters.rsplit(stress.SECONDARY, 1))

    def _inflected(self, word: str, context: Context, accent: Callable[[str], str]) -> str | None:
        stem = next(filter(self._is_known, _stems(word)), None)
        if stem is None:
            return None
        if word.endswith("s"):
            return self._with_s(self._look_up(stem, context, accent))
        verb = self._look_up(stem, Context("VB", context.following), accent)
        return self._with_ing(stress.at_least_secondary(verb)) if word.endswith("ing") else self._with_ed(verb)

    def _with_s(self, stem: str) -> str:
        if stem[-1] in "szʃʒʧʤ":
            return stem + ("ɪz" if self._british else "ᵻz")
        return stem + ("s" if stem[-1] in "ptkfθ" else "z")

    def _with_ed(self, stem: str) -> str:
        if stem[-1] in "td":
            return stem + "ɪd" if self._british else _FLAPPED.sub("ɾ", stem) + "ᵻd"
        return stem + ("t" if stem[-1] in "pkfθʃsʧ" else "d")

    def _with_ing(self, stem: str) -> str | None:
        if self._british:
            return None if stem[-1] in "əː" else stem + "ɪŋ"  # only the spelling tells whether an r comes back
        return _FLAPPED.sub("ɾ", stem) + "ɪŋ"


def _stems(word: str) -> Iterator[str]:
    """What a word may be an inflection of, the likeliest first."""
    if len(word) > 2 and word.endswith("s") and not word.endswith("ss"):
        yield word[:-1]
        if len(word) > 4 and word.endswith("ies"):
            yield word[:-3] + "y"
        elif word.endswith("'s") or (len(word) > 4 and word.endswith("es")):
            yield word[:-2]
    elif len(word) > 3 and word.endswith("d") and not word.endswith("dd"):
        yield word[:-1]
        if len(word) > 4 and word.endswith("ed") and not word.endswith("eed"):
            yield word[:-2]
    elif len(word) > 4 and word.endswith("ing"):
        if len(word) > 5:
            yield word[:-3]
        yield word[:-3] + "e"
        if len(word) > 5 and _DOUBLED.search(word):
            yield word[:-4]
