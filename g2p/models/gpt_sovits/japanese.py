"""Japanese: Open JTalk's phones, with marks where the pitch rises and falls."""

import regex

from mlx_engines.g2p.languages.open_jtalk import OpenJTalk
from mlx_engines.g2p.models.gpt_sovits.reading import PLAIN_MARKS, Reading, is_layout, missed

_RUN = regex.compile(r"(?<words>[\p{Han}\p{Hiragana}\p{Katakana}\u3099-\u309c・ーｰ0-9０-９]+)|(?s:.)")
# The table has no symbol for the end of an accent phrase, nor for brackets: the model learnt both as "unknown".
_RENAMED = {"pau": "_", "A": "a", "I": "i", "U": "u", "E": "e", "O": "o"}


class JapaneseReader:
    def __init__(self) -> None:
        self._jtalk = OpenJTalk()

    def __call__(self, text: str) -> Reading:
        reading = Reading()
        for match in _RUN.finditer(text):
            if match["words"]:
                for _, words in self._jtalk.analyse(match[0]):
                    reading.phones += [_RENAMED.get(phone, phone) for phone in self._jtalk.phones(words)]
                    reading.unspoken += missed("".join(word["string"] for word in words if not word["mora_size"]))
            elif not is_layout(match[0]):
                reading.unspoken.append(match[0])
            elif not match[0].isspace():
                reading.phones.append(match[0].translate(PLAIN_MARKS))
        return reading
