"""The fixed parts of the symbol tables. Their order sets the ids, so it is the order that the model was trained on."""

from string import ascii_letters, ascii_lowercase, ascii_uppercase

PUNCTUATION = ',.!?-:;/"()[]{}'
_GUILLEMETS = "«»‹›"
_LOCAL_PUNCTUATION = {
    "en-US": [],
    "es-ES": [*_GUILLEMETS, *"¿¡"],
    "de-DE": [*_GUILLEMETS, *"„“‚‘‒–—"],
    "pt-BR": [*_GUILLEMETS, *"“”‘’–—…"],
    "hi-IN": [*"।॥"],
    "ar-MSA": [*"،؛؟"],
    "ja-JP": [*_GUILLEMETS, *"•‥…※◦、。〃〈〉《》「」『』【】〒〓〔〕〖〗〘〙〚〛〜〽・ー﹅﹆！＊？｟｠", "・・・"],
}
MANDARIN_PUNCTUATION = "，。？！；：、‘’“”（）【】「」《》" + PUNCTUATION

LATIN = {"upper": ascii_uppercase, "lower": ascii_lowercase, "mixed": ascii_uppercase + ascii_lowercase}
KATAKANA = [chr(point) for point in range(ord("ァ"), ord("ヶ") + 1) if chr(point) not in "ヰヱ"] + ["ー"]

_DEVANAGARI = (
    "अआइईउऊऋॠएऐओऔऍऑकखगघङचछजझञटठडढणतथदधनपफबभमयरलवशषसहळ\u0929\u0931"
    "\u093e\u093f\u0940\u0941\u0942\u0943\u0944\u0947\u0948\u094b\u094c\u0945\u0949"
    "\u0901\u0902\u0903\u094d\u093c\u094a\u0962\u0963\u0946।"
)
_ARABIC = "ءآأإؤئابةتثجحخدذرزسشصضطظعغفقكلمنهوىي" + "\u064b\u064c\u064d\u064e\u064f\u0650\u0651\u0670\u0652"
# By charset version. The first listed a caseless script twice, as its upper and its lower case.
HINDI = {1: _DEVANAGARI * 2 + ascii_lowercase, 2: _DEVANAGARI + ascii_letters}
ARABIC = {1: _ARABIC * 2 + ascii_letters, 2: _ARABIC + ascii_letters}

# ByT5: three control rows, the bytes, then 125 sentinels. A byte's symbol is its Latin-1 character.
BYTES_END = "</s>"
BYTES = ["<pad>", BYTES_END, "<unk>", *map(chr, range(256)), *(f"<extra_id_{n}>" for n in range(125))]
RESERVED = ["<pad>", "<oov>"]  # the last rows of every other table


def punctuation(locale: str | None) -> list[str]:
    return sorted({*PUNCTUATION, *(_LOCAL_PUNCTUATION[locale] if locale else [])})
