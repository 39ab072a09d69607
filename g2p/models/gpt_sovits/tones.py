"""Mandarin's tone changes, as the model learnt them. A tone is a digit: 5 is neutral, and a mark has 0."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from mlx_engines.g2p.models.gpt_sovits.mandarin_words import ER_SUFFIX, ER_SYLLABLE, FULL_ENDING, NEUTRAL_ENDING

_PARTICLES = "吧呢哈啊呐噻嘛吖嗨哦哒额滴哩哟喽啰耶喔诶的地得"


class Word(NamedTuple):
    text: str
    tag: str  # jieba's part of speech


def tone_groups(words: Iterable[Word], tones_of: Callable[[str], list[int]]) -> list[Word]:
    """Joins the words whose tones affect each other, since tones change only within a group."""

    def is_short(left: str, right: str) -> bool:
        return len(left + right) <= 3 and left != left[0] * 2

    groups = _join(words, lambda left, _: left == "不", later_tag=True)
    groups = _join(_join_repeated_verbs(groups), lambda left, _: left == "一")
    groups = _join(groups, lambda left, right: left == right)
    groups = _join(groups, lambda a, b: is_short(a, b) and {*tones_of(a), *tones_of(b)} == {3}, pairs_only=True)
    groups = _join(groups, lambda a, b: is_short(a, b) and tones_of(a)[-1] == tones_of(b)[0] == 3, pairs_only=True)
    return _join(groups, lambda _, right: right == "儿")


def _join(
    words: Iterable[Word], belong: Callable[[str, str], bool], *, later_tag: bool = False, pairs_only: bool = False
) -> list[Word]:
    groups: list[Word] = []
    is_open = False
    for word in words:
        if is_open and belong(groups[-1].text, word.text):
            groups[-1] = Word(groups[-1].text + word.text, (word if later_tag else groups[-1]).tag)
            is_open = not pairs_only
        else:
            groups.append(word)
            is_open = True
    return groups


def _join_repeated_verbs(words: list[Word]) -> list[Word]:
    """听一听."""
    groups: list[Word] = []
    for word in words:
        if word.tag == "v" and len(groups) > 1 and groups[-1].text == "一" and groups[-2] == word:
            groups[-2:] = [Word(f"{word.text}一{word.text}", "v")]
        else:
            groups.append(word)
    return groups


def change_tones(group: Word, tones: list[int], cut: int) -> None:
    """In place. `cut` is where the group's two parts meet, as in 蒙古|包."""
    text = group.text
    _change_bu(text, tones)
    _change_yi(text, tones)
    for index in _neutral_places(group, cut):
        tones[index] = 5
    _change_thirds(tones, cut)


def erhua_tone(group: Word, tones: list[int]) -> int:
    """The tone of a final 儿. As a suffix, it carries on that of the syllable before."""
    text, tag = group
    own = 2 if tones[-1] == 1 else tones[-1]
    is_suffix = text in ER_SUFFIX or (text not in ER_SYLLABLE and tag not in ("a", "j", "nr"))
    return tones[-2] if len(text) > 1 and is_suffix and own in (2, 5) and text[-2:] not in ER_SYLLABLE else own


def _change_bu(text: str, tones: list[int]) -> None:
    if len(text) == 3 and text[1] == "不":
        tones[1] = 5
        return
    for index, character in enumerate(text[:-1]):
        if character == "不" and tones[index + 1] == 4:
            tones[index] = 2


def _change_yi(text: str, tones: list[int]) -> None:
    if text.isnumeric():
        return
    if text == f"{text[0]}一{text[0]}":
        tones[1] = 5
    elif text.startswith("第一"):
        tones[1] = 1
    else:
        for index, character in enumerate(text[:-1]):
            if character == "一" and text[index + 1] not in ",.?!":
                tones[index] = 2 if tones[index + 1] == 4 else 4


def _neutral_places(group: Word, cut: int) -> Iterable[int]:
    text, tag = group
    last, ge = len(text) - 1, text.find("个")
    if tag[0] in "nva" and text not in FULL_ENDING:
        yield from (index for index in range(1, len(text)) if text[index] == text[index - 1])
    if text[-1] in _PARTICLES or text == "个" or (_has_light_suffix(group) if last else _is_aspect(group)):
        yield last
    elif ge > 0 and (text[ge - 1].isnumeric() or text[ge - 1] in "几有两半多各整每做是"):
        yield ge
    elif text[-2:] in NEUTRAL_ENDING:
        yield last
    for end, part in ((cut - 1, text[:cut]), (last, text[cut:])):
        if part[-2:] in NEUTRAL_ENDING:
            yield end


def _is_aspect(word: Word) -> bool:
    return word.text in "了着过" and word.tag in ("ul", "uz", "ug")


def _has_light_suffix(word: Word) -> bool:
    text, tag = word
    return (
        (text[-1] in "们子" and tag in ("r", "n") and text not in FULL_ENDING)
        or (text[-1] in "上下里" and tag in ("s", "l", "f"))
        or (text[-1] in "来去" and text[-2] in "上下进出回过起开")
    )


def _change_thirds(tones: list[int], cut: int) -> None:
    """A third tone rises before another."""
    if len(tones) in (2, 4):
        rising = [index for index in range(0, len(tones), 2) if tones[index] == tones[index + 1] == 3]
    elif tones == [3, 3, 3]:
        rising = {1: [1], 2: [0, 1]}.get(cut, [])
    elif len(tones) == 3 and cut < 3 and tones[:2] == [3, 3]:
        rising = [0]
    else:
        rising = [1] if cut == 1 and tones[1:] == [3, 3] else []
    for index in rising:
        tones[index] = 2
