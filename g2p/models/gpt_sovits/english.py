"""English: CMUdict, then rules for possessives and compounds, then a small network's guess."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from mlx_engines.errors import DependencyError
from mlx_engines.g2p.dictionaries import CMUDICT, G2P_EN
from mlx_engines.g2p.models.gpt_sovits.english_guesser import Guesser
from mlx_engines.g2p.models.gpt_sovits.english_tags import guess_tags, load_tagger
from mlx_engines.g2p.models.gpt_sovits.reading import Reading, missed

_PLAIN = str.maketrans(
    {"。": ".", "！": "!", "？": "?", "’": "'", "ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
    | dict(zip("øØłŁđĐı", "oOlLdDi", strict=True))
)
_OTHER = r"[^A-Za-z\s'.,?!-]"
_TOKEN = re.compile(r"[A-Za-z][A-Za-z'-]{1,98}[A-Za-z]|[A-Za-z]{1,2}|\S")
_SPELT_OUT = ("ae", "ai", "ar", "ios", "hud", "os")  # CMUdict takes these for words
_ADDED = {"chatgpt": "CH AE1 T JH IY1 P IY1 T IY1", "json": "JH EY1 S AH0 N", "conda": "K AA1 N D AH0"}
# With this part of speech, this pronunciation; otherwise that one.
_HOMOGRAPHS = {
    "read": ("VBP", "R IY1 D", "R EH1 D"),
    "complex": ("JJ", "K AH0 M P L EH1 K S", "K AA1 M P L EH0 K S"),
}


def _lines(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [entry for line in lines if (entry := line.partition("#")[0].strip())]


@cache
def _dictionary() -> dict[str, str]:
    entries = dict(line.split(" ", 1) for line in _lines(CMUDICT.folder() / "cmudict.dict"))
    return {word: phones for word, phones in entries.items() if word not in _SPELT_OUT} | _ADDED


@cache
def _homographs() -> dict[str, tuple[str, str, str]]:
    rows = (line.split("|") for line in _lines(G2P_EN.folder() / "homographs.en"))
    return {word.lower(): (tag, tagged, other) for word, tagged, other, tag in rows} | _HOMOGRAPHS


@cache
def _compounds() -> Any:
    from wordsegment import Segmenter

    segmenter = Segmenter()
    segmenter.load()
    return segmenter


def _clean(text: str) -> tuple[str, list[str]]:
    text = "".join(c for c in unicodedata.normalize("NFD", text.translate(_PLAIN)) if unicodedata.category(c) != "Mn")
    unspoken = missed(re.findall(_OTHER, text))
    text = re.sub(_OTHER, "", re.sub(rf"(?<=[A-Za-z]){_OTHER}+(?=[A-Za-z])", " ", text))
    text = re.sub(r"(?i)\be\.g\.", "for example", re.sub(r"(?i)\bi\.e\.", "that is", text))
    text = re.sub(r"(?<=\S)(?=[A-Z])", " ", text)  # USB is three letters, and PowerPoint two words
    return re.sub(r"(?<=[\s.,?!-])[.,?!-]+", "", text), unspoken


class EnglishReader:
    def __init__(self, tagger_archive: bytes | None) -> None:
        try:  # now, and not at the first compound
            import wordsegment  # noqa: F401
        except ImportError as error:
            raise DependencyError.missing_extra("English", "en") from error
        self._dictionary, self._homographs = _dictionary(), _homographs()
        self._guess = Guesser(G2P_EN.folder() / "checkpoint20.npz")
        self._tag = guess_tags if tagger_archive is None else load_tagger(tagger_archive)

    def __call__(self, text: str) -> Reading:
        text, unspoken = _clean(text)
        tokens = _TOKEN.findall(text)
        phones: list[str] = []
        for token, tag in zip(tokens, self._tag(tokens), strict=True):
            if homograph := self._homographs.get(token.lower()):
                wanted, tagged, other = homograph
                phones += (tagged if tag.startswith(wanted) or wanted.startswith(tag) else other).split()
            else:
                phones += ["AH0"] if token == "a" else self._word(token.lower())
        return Reading(phones, unspoken)

    def _word(self, word: str) -> list[str]:
        if len(word) > 1 and word in self._dictionary:
            return self._dictionary[word].split()
        if len(word) <= 3:
            return list(self._spell(word))
        if re.fullmatch("[a-z]+'s", word):
            stem = self._word(word[:-2])
            if stem[-1] in ("S", "Z", "SH", "ZH", "CH", "JH"):
                return [*stem, "AH0", "Z"]
            return [*stem, "S" if stem[-1] in ("P", "T", "K", "F", "TH", "HH") else "Z"]
        pieces = _compounds().segment(word)
        if len(pieces) == 1:
            return self._guess(word) or list(self._spell(word))
        return [phone for piece in pieces for phone in self._word(piece)]

    def _spell(self, word: str) -> Iterator[str]:
        for letter in word:
            if letter.isalpha():
                yield from ["EY1"] if letter == "a" else self._dictionary[letter].split()
            else:
                yield "-" if letter == "'" else letter
