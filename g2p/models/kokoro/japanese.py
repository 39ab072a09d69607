"""Japanese in IPA, from Open JTalk's readings, with a space between words and no pitch."""

import re
import unicodedata
from collections.abc import Iterator

from mlx_engines.g2p import dictionaries
from mlx_engines.g2p.languages.open_jtalk import CONTROL, OpenJTalk, Word
from mlx_engines.g2p.text.characters import has_speech

_VOWELS = "aiɯeo"
# Each row's consonant, and what that becomes before i.
_ROWS = {
    "アイウエオ": ("", ""),
    "ァィゥェォ": ("", ""),
    "カキクケコ": ("k", "kʲ"),
    "ガギグゲゴ": ("ɡ", "ɡʲ"),
    "サシスセソ": ("s", "ɕ"),
    "ザジズゼゾ": ("ʣ", "ʥ"),
    "タチツテト": ("t", "ʨ"),
    "ダヂヅデド": ("d", "ʥ"),
    "ナニヌネノ": ("n", "ɲ"),
    "ハヒフヘホ": ("h", "ç"),
    "バビブベボ": ("b", "bʲ"),
    "パピプペポ": ("p", "pʲ"),
    "マミムメモ": ("m", "mʲ"),
    "ラリルレロ": ("ɾ", "ɾʲ"),
}
_KANA = {
    kana: (palatal if vowel == "i" else plain) + vowel
    for row, (plain, palatal) in _ROWS.items()
    for kana, vowel in zip(row, _VOWELS, strict=True)
} | dict(
    zip(
        "スズツヅフヤユヨャュョワヮヰヱヲヴヵヶッー",
        "sɨ zɨ ʦɨ zɨ ɸɯ ja jɯ jo ja jɯ jo βa βa i e o vɯ ka ke ʔ ː".split(),  # noqa: SIM905
        strict=True,
    )
)
_MORA = re.compile("[^ッンー][ァィゥェォャュョ]|.")
_GLIDES = {"イ": "j", "ウ": "β", "ク": "kᵝ", "グ": "ɡᵝ"}
_NASALS = {**dict.fromkeys("mpb", "m"), **dict.fromkeys("kɡ", "ŋ"), **dict.fromkeys("ɲʨʥ", "ɲ")}
_NASALS |= dict.fromkeys("ntdɾz", "n")
_MARKS = str.maketrans("。、「」『』《》«»~〜―‐−・", ".,“”“”()“”————— ")
_MOST_JOINED = 8


class JapaneseReader:
    def __init__(self) -> None:
        self._jtalk = OpenJTalk()
        self._words = frozenset((dictionaries.MISAKI.folder() / "ja_words.txt").read_text("utf-8").split())

    def __call__(self, text: str) -> tuple[str, list[str]]:
        spoken, unspoken = "", CONTROL.findall(text)
        for _, words in self._jtalk.analyse(text):
            for written, kana in self._joined(words):
                if kana:
                    spoken += f" {_ipa(kana)} "
                elif has_speech(written):
                    unspoken += filter(has_speech, written)
                else:
                    spoken += unicodedata.normalize("NFKC", written).translate(_MARKS) + " "
        # A mark stays with its word, and a doubled consonant with both of its words.
        return re.sub(r" +(?=[,.!?:;”)])|(?<=[“(]) +|(?<=\w) +(?=ʔ)|(?<=ʔ) +(?=\w)", "", spoken), unspoken

    def _joined(self, words: list[Word]) -> Iterator[tuple[str, str]]:
        """Each longest run that misaki lists as one word, with its reading, which is empty for a mark."""
        start = 0
        while start < len(words):
            run = words[start : start + _MOST_JOINED]
            while len(run) > 1 and "".join(word["string"] for word in run) not in self._words:
                run.pop()
            start += len(run)
            yield "".join(word["string"] for word in run), "".join(word["pron"] for word in run if word["mora_size"])


def _ipa(kana: str) -> str:
    spoken = ""
    for mora in reversed(_MORA.findall(kana.replace("’", ""))):
        spoken = (_NASALS.get(spoken[:1], "ɴ") if mora == "ン" else _mora(*mora)) + spoken
    return spoken


def _mora(kana: str, small: str = "") -> str:
    sound = _KANA.get(kana, "")
    if not small:
        return sound
    onset, vowel = _GLIDES.get(kana, sound[:-1]), "ɨ" if small == "ュ" else _KANA[small][-1]
    return onset + ("ʲ" if small in "ィュョ" and kana in "ツテデフヴ" else "") + vowel
