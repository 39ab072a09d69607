"""What VoxCPM was trained to find in a text besides words. It has no tokens for these: it reads them spelt out."""

from mlx_engines.g2p.types import SentenceTags

_NAMES = """
    laughing sigh Uhm Shh Question-ah Question-ei Question-en Question-oh Surprise-wa Surprise-yo Dissatisfaction-hnn
"""
SOUNDS = tuple(f"[{name}]" for name in _NAMES.split())
_ARPABET, _PINYIN = r"[A-Z]{1,2}[0-2]?(?: [A-Z]{1,2}[0-2]?){0,30}", r"[a-zü]{1,6}[1-5]"
PHONEMES = rf"\{{(?:{_ARPABET}|{_PINYIN})\}}"
# For the front end, which must leave them as they are. Before a parenthesis, brackets are a Markdown link.
PATTERN = rf"\[(?:{'|'.join(_NAMES.split())})\](?!\()|{PHONEMES}"
BETWEEN_SENTENCES = SentenceTags(trailing=SOUNDS, leading=())
