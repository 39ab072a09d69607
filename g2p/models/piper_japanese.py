"""The phonemes of Piper's Japanese voices: Open JTalk's phones in IPA, with arrows for the pitch."""

import re
from functools import cache

from mlx_engines.g2p.languages.open_jtalk import CONTROL, OpenJTalk
from mlx_engines.g2p.text.characters import has_speech

_SENTENCE = re.compile(r"""[^。．！？!?]*([。．！？!?]+[」』）】〉》”’"')\]\s]*|\Z)""")
_WHOLE = {"N": "ɴ", "cl": "ʔ", "sh": "ɕ", "ch": "tɕ", "j": "dʑ", "y": "j", "w": "w", "pau": ",", "[": "↑", "]": "↓"}
_LETTERS = str.maketrans("ugfryw", "ɯɡɸɾʲʷ")
_analyser = cache(OpenJTalk)


def phonemize(text: str, *, is_last: bool) -> tuple[str, list[str]]:
    """Phonemes, and what has none. Text that other phonemes follow gets no closing stop unless it has one."""
    jtalk, phonemes, unspoken = _analyser(), "", CONTROL.findall(text)
    for sentence in _SENTENCE.finditer(text):
        phones: list[str] = []
        for _, words in jtalk.analyse(sentence[0].strip()):
            phones += jtalk.phones(words)
            unspoken += filter(has_speech, "".join(word["string"] for word in words if not word["mora_size"]))
        phonemes += "".join(_WHOLE.get(phone) or phone.lower().translate(_LETTERS) for phone in phones)
        if not phones and not phonemes and sentence[1]:  # the stop after given phonemes
            phonemes = "?" if sentence[1][0] in "？?" else "."
        elif phones and phones[-1] != "?" and (sentence[1] or is_last):
            phonemes += "."
    return phonemes, unspoken
