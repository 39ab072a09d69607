"""The parts of speech that change how a word is said, from its neighbours. misaki asks spaCy for them."""

from collections.abc import Sequence


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DETERMINERS = _words("the a an my your his her its our their this these those every each no some any another")
_PREPOSITIONS = _words("of in on at by for with from into about like after before without over under through than as")
_SUBJECTS = _words("i you we they he she it who")
_OBJECTS = _words("me him us them it")
_MODALS = _words(
    """to will would can could shall should may might must do does did don't doesn't didn't won't can't cannot couldn't
    wouldn't shouldn't please let's i'll you'll he'll she'll we'll they'll i'd you'd he'd she'd we'd they'd"""
)
_HAVE = _words("have has had having i've you've we've they've haven't hasn't hadn't")
_BE = _words("is are was were am be been being isn't aren't wasn't weren't it's that's i'm you're we're they're")
_ADVERBS = _words("not never always often also just still already ever really only even now then usually")
_DEGREES = _words("so too very quite more most")
_CONJUNCTIONS = _words("and or but if when because while")
_PRONOUNS = _SUBJECTS | _OBJECTS
_CLOSED = _DETERMINERS | _PREPOSITIONS | _PRONOUNS | _MODALS | _HAVE | _BE | _ADVERBS | _DEGREES | _CONJUNCTIONS
_CLOCK = _words("one two three four five six seven eight nine ten eleven twelve fifteen thirty o'clock")
_PAUSE = "."


def guess_tags(tokens: Sequence[str]) -> list[str]:
    """Penn Treebank's tags for words and marks, and "" where the dictionary's default is the best guess."""
    words = [_PAUSE, *(token.lower() if token[:1].isalnum() else _PAUSE for token in tokens), _PAUSE]
    is_shouted = [False, *(len(token) > 1 and token.isupper() for token in tokens), False]
    tags, before = [], _PAUSE
    for place, token in enumerate(tokens, 1):
        word, after = words[place : place + 2]
        if is_shouted[place] and not (is_shouted[place - 1] or is_shouted[place + 1]) and _may_be_name(word, before):
            tags.append("NNP")
        elif token == "A" and before != _PAUSE and not is_shouted[place + 1]:
            tags.append("NN")
        else:
            tags.append(_tag(word, before, after))
        if word not in _ADVERBS or before == _PAUSE:
            before = word
    return tags


def _may_be_name(word: str, before: str) -> bool:
    """The capitals of "the US" are initials, and those of "it IS" are emphasis."""
    if word == "am":
        return before in _CLOCK or before.isdigit()
    return word not in _CLOSED or before in _DETERMINERS or (before in _PREPOSITIONS and word in _PRONOUNS)


def _tag(word: str, before: str, after: str) -> str:
    if word == "a":
        return "NN" if after == _PAUSE else "DT"
    if word == "i":
        return "PRP"
    if word == "in":
        return "RP" if after in _PREPOSITIONS | _CONJUNCTIONS or after == "to" else "IN"
    if word.removesuffix("'s") == "that":
        points = word != "that" or before in _PREPOSITIONS or before == _PAUSE or after == _PAUSE
        return "DT" if points or (before in _MODALS and after not in _CLOSED) else "IN"
    if word == "used":
        return (
            "VBD" if after == "to" and (before not in _BE or before.endswith(("'m", "'re")) or before == "am") else ""
        )
    if before in _MODALS:
        return "VB"
    if before in _HAVE or (before in _BE and word.endswith(("read", "wound"))):
        return "VBN"
    if before in _SUBJECTS:
        # The dictionary has "read" and "wound" in the past for VBP too.
        return "VBD" if before in ("he", "she", "it") else "VB"
    if before in _BE | _DEGREES:
        return "JJ"
    if before in _DETERMINERS or before in _PREPOSITIONS:
        return "NN"
    return "VB" if after in _DETERMINERS | _OBJECTS else "NN" if after in _CLOSED or after == _PAUSE else ""
