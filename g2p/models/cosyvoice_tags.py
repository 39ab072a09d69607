"""The tokens that CosyVoice adds to Qwen's vocabulary. Their ids follow from their order."""

import re

from mlx_engines.g2p.types import SentenceTags

END_OF_PROMPT = "<|endofprompt|>"
_SPANS = ("<strong>", "</strong>", "<laughter>", "</laughter>")
_INLINE = (
    "[breath]",
    *_SPANS[:2],
    *(f"[{sound}]" for sound in ("noise", "laughter", "cough", "clucking", "accent", "quick_breath")),
    *_SPANS[2:],
    *(f"[{sound}]" for sound in ("hissing", "sigh", "vocalized-noise", "lipsmack", "mn")),
)
_VOWELS = "AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW"
_CONSONANTS = "B CH D DH F G HH JH K L M N NG P R S SH T TH V W Y Z ZH"
# Initials, and finals with and without their tones.
_PINYIN = """
    a ai an ang ao b c ch d e ei en eng f g h i ian in ing iu ià iàn iàng iào iá ián iáng iáo iè ié iòng ióng iù
    iú iā iān iāng iāo iē iě iōng iū iǎ iǎn iǎng iǎo iǒng iǔ j k l m n o ong ou p q r s sh t u uang ue un uo uà
    uài uàn uàng uá uái uán uáng uè ué uì uí uò uó uā uāi uān uāng uē uě uī uō uǎ uǎi uǎn uǎng uǐ uǒ vè w x y z
    zh à ài àn àng ào á ái án áng áo è èi èn èng èr é éi én éng ér ì ìn ìng í ín íng ò òng òu ó óng óu ù ùn ú ún
    ā āi ān āng āo ē ēi ēn ēng ě ěi ěn ěng ěr ī īn īng ō ōng ōu ū ūn ǎ ǎi ǎn ǎng ǎo ǐ ǐn ǐng ǒ ǒng ǒu ǔ ǔn ǘ ǚ ǜ
"""
_ARPABET = [vowel + stress for vowel in _VOWELS.split() for stress in ("", "0", "1", "2")] + _CONSONANTS.split()
PHONES = tuple(f"[{phone}]" for phone in sorted(_ARPABET + _PINYIN.split()))

_SECOND = ("<|endoftext|>", "<|im_start|>", "<|im_end|>", END_OF_PROMPT, *_INLINE)
ADDED = {2: _SECOND, 3: (*_SECOND, "<|endofsystem|>", *PHONES)}
# What a text may hold, by version. The first spells its tags out like any other text.
KNOWN = {1: (*_SPANS, "[breath]", "[laughter]"), 2: _INLINE, 3: (*_INLINE, *PHONES)}
INLINE = re.compile("|".join(map(re.escape, _INLINE)))
# For the front end, which must leave them as they are. Before a parenthesis, brackets are a Markdown link.
PATTERN = rf"(?:{'|'.join(map(re.escape, KNOWN[3]))})(?!(?<=\])\()"
BETWEEN_SENTENCES = SentenceTags(trailing=tuple(tag for tag in _INLINE if tag not in _SPANS[::2]), leading=_SPANS[::2])
