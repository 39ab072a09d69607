"""The symbol table. A symbol's id is its place in it."""

MARKS = "!?…,.-"
UNKNOWN = "UNK"

_PINYIN_INITIALS = "AA EE OO b c ch d f g h j k l m n p q r s sh t w x y z zh"
_PINYIN_FINALS = """E En a ai an ang ao e ei en eng er i i0 ia ian iang iao ie in ing iong ir iu o ong ou
u ua uai uan uang ui un uo v van ve vn"""
_JAPANESE = "I N U a b by ch cl d dy e f g gy h hy i j k ky m my n ny o p py r ry s sh t ts u v w y z"
_ARPABET_VOWELS = "AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW"
_ARPABET_CONSONANTS = "B CH D DH F G HH JH K L M N NG P R S SH T TH V W Y Z ZH"
_KOREAN = "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎㅏㅐㅓㅔㅗㅜㅡㅣ停空"
_JYUTPING_ONSETS = "b c d f gw h j kw l ng s w z"
_JYUTPING_EITHER = "a aa ai ak au e g k m n o oi ok on ou p t uk"  # a syllable's first half, or its second
_JYUTPING_RIMES = """aai aak aam aan aang aap aat aau am an ang ap at ei ek eng eoi eon eot i ik im in ing ip it iu
oe oek oeng ong ot u ui un ung ut yu yun yut"""


def _numbered(names: str, digits: str) -> list[str]:
    return [name + digit for name in names.split() for digit in digits]


ARPABET = (*_numbered(_ARPABET_VOWELS, "012"), *_ARPABET_CONSONANTS.split())
_FIRST_VERSION = {
    *MARKS,
    *f"_ SP SP2 SP3 {UNKNOWN} ER IH {_PINYIN_INITIALS} {_JAPANESE}".split(),
    *_numbered(_PINYIN_FINALS, "12345"),
    *ARPABET,
}
_CANTONESE = [
    *f"{_JYUTPING_ONSETS} {_JYUTPING_EITHER}".split(),
    *_numbered(f"{_JYUTPING_EITHER} {_JYUTPING_RIMES}", "123456"),
]
SYMBOLS = (*sorted(_FIRST_VERSION), "[", "]", *_KOREAN, *sorted(f"Y{name}" for name in _CANTONESE))
IDS = {symbol: index for index, symbol in enumerate(SYMBOLS)}
V1_IDS = {symbol: IDS[symbol] for symbol in _FIRST_VERSION}
