"""Mandarin in IPA, with an arrow for each tone and a space between words."""

import re
from collections.abc import Callable

import regex

from mlx_engines.g2p.languages import pinyin


def _table(keys: str, values: str) -> dict[str, str]:
    return dict(zip(keys.split(), values.split(), strict=True))


_INITIALS = _table("b p d t g k h j q x z c zh ch sh r", "p pʰ t tʰ k kʰ x ʨ ʨʰ ɕ ʦ ʦʰ ꭧ ꭧʰ ʂ ɻ")
_FINALS = {
    **_table("a ai an ang ao e ei en eng er ê o ong ou", "a ai an aŋ au ɤ ei ən əŋ ɚ ɛ wo ʊŋ ou"),
    **_table("i ia ian iang iao ie in ing iong iou", "i ja jɛn jaŋ jau je in iŋ jʊŋ jou"),
    **_table("u ua uai uan uang uei uen ueng uo v van ve vn", "u wa wai wan waŋ wei wən wəŋ wo y ɥɛn ɥe yn"),
}
_INTERJECTIONS = _table("o m n ng hm hng", "ɔ m n ŋ hm hŋ")
_BUZZED = ("z", "c", "s", "zh", "ch", "sh", "r")  # after these, i is no vowel of its own
_TONES = _table("1 2 3 4", "→ ↗ ↓ ↘")
_MARKS = str.maketrans(
    {mark: f"{plain} " for mark, plain in zip("、，。．！：；？»》」』】）", ",,..!:;?”””””)", strict=True)}
    | {mark: f" {plain}" for mark, plain in zip("«《「『【（", "“““““(", strict=True)}
    | dict(zip("0123456789", "零一二三四五六七八九", strict=True))
)
_QUOTED = re.compile('"([^"]*)"')
_RUN = regex.compile(r"(?<han>\p{Han}+)|(?<latin>\p{Latin}+(?:[' -]\p{Latin}+)*)|(?s:.)")


class MandarinReader:
    def __init__(self, english: Callable[[str], tuple[str, list[str]]]) -> None:
        self._english = english
        self._syllables, self._splitter = pinyin.Pinyin(), pinyin.word_splitter()
        self._parts = pinyin.library("pypinyin.contrib.tone_convert")

    def __call__(self, text: str) -> tuple[str, list[str]]:
        spoken, unspoken = "", []
        for run in _RUN.finditer(_QUOTED.sub(r"“\1”", text).translate(_MARKS)):
            if run["han"]:
                words = [self._syllables(word) for word in self._splitter.cut(run[0])]
                unspoken += [syllable for word in words for syllable in word if not syllable[-1].isdigit()]
                spoken += " ".join("".join(self._ipa(own) for own in word if own[-1].isdigit()) for word in words)
            elif run["latin"]:
                phonemes, left_out = self._english(run[0])
                spoken += f" {phonemes}" + " " * run.string[run.end() : run.end() + 1].isalpha()
                unspoken += left_out
            elif regex.match(r"[\p{P}\s]", run[0]):
                spoken += run[0]
            else:
                unspoken.append(run[0])
        return spoken, unspoken

    def _ipa(self, syllable: str) -> str:
        sound, tone = syllable[:-1], _TONES.get(syllable[-1], "")
        if sound in _INTERJECTIONS:
            return _INTERJECTIONS[sound] + tone
        initial, final = self._parts.to_initials(sound), self._parts.to_finals(sound)
        rhyme = "ɨ" if final == "i" and initial in _BUZZED else _FINALS.get(final, "")
        vowels = rhyme.rstrip("nŋ")
        return _INITIALS.get(initial, initial) + vowels + tone + rhyme[len(vowels) :]
