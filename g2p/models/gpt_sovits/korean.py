"""Korean: the rules of standard pronunciation, with g2pk2's tables, then one symbol for each letter."""

import os
import re
import threading
import unicodedata
from collections.abc import Iterator

from mlx_engines.errors import DependencyError
from mlx_engines.g2p.dictionaries import G2PK2, MECAB_KO
from mlx_engines.g2p.models.gpt_sovits.reading import PLAIN_MARKS, Reading, is_layout
from mlx_engines.g2p.models.gpt_sovits.symbols import IDS

# The rules work on conjoining letters, where a syllable's first consonant and its last are different characters.
_FIRST = dict(zip("ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ", map(chr, range(0x1100, 0x1113)), strict=True))
_VOWEL = dict(zip("ㅏㅐㅑㅒㅓㅔㅕㅖㅗㅘㅙㅚㅛㅜㅝㅞㅟㅠㅡㅢㅣ", map(chr, range(0x1161, 0x1176)), strict=True))
_LAST = dict(
    zip("ㄱㄲㄳㄴㄵㄶㄷㄹㄺㄻㄼㄽㄾㄿㅀㅁㅂㅄㅅㅆㅇㅈㅊㅋㅌㅍㅎ", map(chr, range(0x11A8, 0x11C3)), strict=True)
)
_LETTERS = str.maketrans({joined: letter for table in (_FIRST, _VOWEL, _LAST) for letter, joined in table.items()})
_DIPHTHONGS = "ㅑㅣㅏ ㅒㅣㅐ ㅕㅣㅓ ㅖㅣㅔ ㅛㅣㅗ ㅠㅣㅜ ㅘㅗㅏ ㅙㅗㅐ ㅚㅗㅣ ㅝㅜㅓ ㅞㅜㅔ ㅟㅜㅣ ㅢㅡㅣ"
_IN_TWO = str.maketrans({entry[0]: entry[1:] for entry in _DIPHTHONGS.split()})
_TENSE = dict(zip("ㄱㄷㅂㅅㅈ", "ㄲㄸㅃㅆㅉ", strict=True))
# They follow a verb's stem, and an ending in ㄹ, until the rules that need them have run.
_STEM, _ENDING = "\ue000", "\ue001"


def _pattern(text: str) -> str:
    """In a rule, a consonant is a syllable's last if `_` comes before it. Syllables stand for their letters."""
    text = re.sub("_(.)", lambda match: _LAST[match[1]], text)
    return unicodedata.normalize("NFD", text.translate(str.maketrans(_FIRST | _VOWEL)))


def _morpheme_rules() -> Iterator[tuple[str, str]]:
    """Those that the table of neighbouring consonants does not hold, in order."""
    yield "(?<=[ㅈㅉㅊ])ㅕ", "ㅓ"
    yield "(?<=[ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅈㅉㅊㅋㅌㅍㅎ])ㅢ", "ㅣ"
    # The names of letters: 디귿이, 지읒을, 키읔에.
    yield from (("(?<=[그])_ㄷㅇ", "ㅅ"), ("(?<=[으])[_ㅈ_ㅊ_ㅌ_ㅎ]ㅇ", "ㅅ"))
    yield from (("(?<=[으])_ㅋㅇ", "ㄱ"), ("(?<=[으])_ㅍㅇ", "ㅂ"))
    yield f"_ㄺ{_STEM}[ㄱㄲ]", "_ㄹㄲ"
    for last, kept in zip("ㄼㄾㄴㅁㄵㄻ", "ㄼㄾㄴㅁㄴㅁ", strict=True):
        yield from ((f"_{last}{_STEM}{plain}", f"_{kept}{_TENSE[plain]}") for plain in "ㄱㄷㅅㅈ")
    yield from (("(?<=바)_ㄼ(?![ㅇㅎ])", "_ㅂ"), ("(?<=너)_ㄼ(?=[ㅈㅉㄷㄸ]ㅜ)", "_ㅂ"))
    yield from ((f"_{last}ㅇ(?=[ㅣㅕ])", sound) for last, sound in (("ㄷ", "ㅈ"), ("ㅌ", "ㅊ"), ("ㄾ", "_ㄹㅊ")))
    yield "_ㄷㅎ(?=ㅣ)", "ㅊ"
    yield from ((f"{_ENDING} {plain}", f" {tense}") for plain, tense in _TENSE.items())
    for ending in ("걸 껄", "밖에 빠께", "세라 쎄라", "수록 쑤록", "지라도 찌라도", "지언정 찌언정", "진대 찐대"):
        written, spoken = ending.split()
        yield f"(?<=_ㄹ){written}", spoken
    yield f"[{_STEM}{_ENDING}]", ""


def _linking_rules() -> Iterator[tuple[str, str]]:
    """A last consonant moves into a syllable that starts with a vowel."""
    yield from ((f"_{last}ㅇ", last) for last in "ㄱㄲㄴㄷㄹㅁㅂㅅㅆㅈㅊㅋㅌㅍ")
    for pair, stays, moves in (
        "ㄳㄱㅆ",
        "ㄵㄴㅈ",
        "ㄺㄹㄱ",
        "ㄻㄹㅁ",
        "ㄼㄹㅂ",
        "ㄽㄹㅆ",
        "ㄾㄹㅌ",
        "ㄿㄹㅍ",
        "ㅄㅂㅆ",
    ):
        yield f"_{pair}ㅇ", f"_{stays}{moves}"
    yield from (("_ㅎㅇ", "ㅇ"), ("_ㄶㅇ", "ㄴ"), ("_ㅀㅇ", "ㄹ"))


def _table(name: str) -> list[str]:
    return (G2PK2.folder() / name).read_text(encoding="utf-8").splitlines()


def _neighbour_rules() -> Iterator[tuple[str, str]]:
    """The table has a row for each last consonant, and a column for each thing that can follow it."""
    (_, *followers), *rows = (line.split(",") for line in _table("table.csv"))
    for last, *cells in rows:
        yield from (
            (last + after, cell.partition("(")[0]) for after, cell in zip(followers, cells, strict=False) if cell
        )


class KoreanReader:
    def __init__(self) -> None:
        try:
            # The public wrapper insists on an older dictionary than the one that the model's text was read with.
            from mecab_ko._MeCab import Tagger
        except ImportError as error:
            raise DependencyError.missing_extra("Korean", "ko") from error
        folder = MECAB_KO.folder()
        self._mecab = Tagger([os.fsencode(word) for word in ("", "-C", "-r", os.devnull, "-d", folder)])
        self._lock = threading.Lock()
        entries = (line.partition("#")[0].strip().partition("===") for line in _table("idioms.txt"))
        self._irregular = [(written, spoken) for written, _, spoken in entries if spoken]
        rules = [
            *((_pattern(old), _pattern(new)) for old, new in _morpheme_rules()),
            *_neighbour_rules(),
            *((_pattern(old), _pattern(new)) for old, new in _linking_rules()),
        ]
        self._rules = [(re.compile(old), new) for old, new in rules]

    def __call__(self, text: str) -> Reading:
        reading, kept = Reading(), []
        for character in unicodedata.normalize("NFC", text):
            if "가" <= character <= "힣" or character in _FIRST or character in _VOWEL or is_layout(character):
                kept.append(" " if character.isspace() else character)
            else:
                reading.unspoken.append(character)
        text = "".join(kept)
        for written, spoken in self._irregular:
            text = text.replace(written, spoken)
        text = "".join(self._marked_letters(text))
        for old, new in self._rules:
            text = old.sub(new, text)
        text = text.translate(_LETTERS).translate(_IN_TWO)
        text = re.sub("([ㅇㄹ]ㅡㄹ )ㄹ", r"\1ㄴ", text)  # 을 and 를 do not turn the next word's ㄴ into ㄹ
        reading.phones = ["空" if c == " " else c if c in IDS else "停" for c in text.translate(PLAIN_MARKS)]
        return reading

    def _marked_letters(self, text: str) -> Iterator[str]:
        with self._lock:
            lines = self._mecab.parse(text).splitlines()
        kinds, position = {}, 0
        for morpheme, _, features in (line.partition("\t") for line in lines[:-1]):
            position = text.find(morpheme, position) + len(morpheme)
            kinds[position - 1] = features.partition(",")[0].rpartition("+")[2][:1]
        for index, character in enumerate(text):
            letters = unicodedata.normalize("NFD", character)
            last = letters[-1].translate(_LETTERS) if len(letters) == 3 else None
            yield letters
            if last and kinds.get(index) == "V" and last in "ㄴㄵㅁㄻㄺㄼㄾ":
                yield _STEM
            elif last == "ㄹ" and kinds.get(index) == "E":
                yield _ENDING
