"""Open JTalk's analysis of Japanese text: words with readings and accents, or phones with pitch marks."""

import os
import re
import threading
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from mlx_engines.errors import DependencyError
from mlx_engines.g2p import dictionaries

# Open JTalk stops at NUL and skips other ASCII controls without a trace.
CONTROL = re.compile(r"[\x00-\x1f\x7f]")
# It copies a word into 1,024 bytes and the text into 8,192 unchecked, and crashes the process past either.
_PIECE = re.compile(r".{1,250}\Z|.{1,249}[。！？]|.{1,249}[、\s]|.{250}", re.DOTALL)
# Of a full-context label: the phone, and its mora's place from the accent, and from each end of its accent phrase.
_LABEL = re.compile(r"-(\w+)\+[^/]*/A:(-?\d+|xx)\+(\d+|xx)\+(\d+|xx)/")
_AFTER_QUESTION = re.compile(r"/E:[^/]*!1_")
_ENDS_MORA = frozenset(["a", "i", "u", "e", "o", "A", "I", "U", "E", "O", "N", "cl"])
# It also warns of a word that became a symbol for want of a reading, and kept its finer parts of speech.
_ANY_SYMBOL = {"pos_group1": "一般", "pos_group2": "*", "pos_group3": "*"}

Word = dict[str, Any]


def _pronounceable(words: list[Word]) -> Iterator[Word]:
    """Less what Open JTalk skips with a printed warning: a pause or a long-vowel mark that follows no sound."""
    has_begun = follows_sound = False
    for word in words:
        sounds = word["pron"] if follows_sound else word["pron"].lstrip("ー")
        if sounds and (has_begun or word["mora_size"]):
            yield word | {"pron": sounds} | (_ANY_SYMBOL if word["pos"] == "記号" else {})
            has_begun, follows_sound = True, bool(word["mora_size"])


class OpenJTalk:
    def __init__(self) -> None:
        try:
            from pyopenjtalk.openjtalk import OpenJTalk as Analyser
        except ImportError as error:
            raise DependencyError.missing_extra("Japanese", "ja") from error
        self._analyser = Analyser(dn_mecab=os.fsencode(dictionaries.open_jtalk()))
        self._lock = threading.Lock()

    def analyse(self, text: str) -> Iterator[tuple[str, list[Word]]]:
        """The text in pieces that are short enough, each with its words. Control characters are left out."""
        for piece in _PIECE.findall(CONTROL.sub("", text)):
            with self._lock:
                words = self._analyser.run_frontend(piece)
            yield piece, words

    def phones(self, words: list[Word]) -> Iterator[str]:
        """Phones and `pau`, with marks: the pitch rises at `[` and falls at `]`, `#` ends an accent phrase that
        another follows, and `?` ends a question."""
        words = list(_pronounceable(words))
        if not words:
            return
        with self._lock:
            labels = self._analyser.make_label(words)
        fields = [match.groups() for label in labels if (match := _LABEL.search(label))]
        for (phone, from_accent, place, from_end), following in pairwise(fields[1:]):
            yield phone
            if phone == "pau" or following[2] == "xx":
                continue
            next_place = int(following[2])
            if from_end == "1" and next_place == 1 and phone in _ENDS_MORA:
                yield "#"
            elif next_place == int(place) + 1:
                if from_accent == "0" and from_end != "1":
                    yield "]"
                elif place == "1":
                    yield "["
        if labels and _AFTER_QUESTION.search(labels[-1]):
            yield "?"
