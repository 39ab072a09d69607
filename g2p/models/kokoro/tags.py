"""The parts of speech that change how a word is said, from its neighbours. misaki asks spaCy for them."""

from collections.abc import Sequence

from mlx_engines.g2p.languages.heteronyms.classes import class_of

_PAUSES = {"stop", "comma", "hyphen"}
_DETERMINERS = {"article", "this", "these", "quantity", "her"}
_PRONOUNS = {"subject", "singular", "object", "relative", "it", "you"}
_LINKS = {"preposition", "to", "and", "clause"}
_CLOSED = _PAUSES | _DETERMINERS | _PRONOUNS | _LINKS | {"modal", "have", "be", "degree", "that", "particle"}
_TAG_AFTER = {
    **dict.fromkeys(("modal", "to", "subject", "you", "relative"), "VB"),
    **dict.fromkeys((*_DETERMINERS, "preposition", "adjective"), "NN"),
    **{"singular": "VBD", "it": "VBD", "have": "VBN", "be": "JJ", "degree": "JJ"},
}


def guess_tags(tokens: Sequence[str]) -> list[str]:
    """Penn Treebank's tags for words and marks, and "" where the dictionary's default is the best guess."""
    classes = [*(class_of(token.lower()) for token in tokens), "stop"]
    in_capitals = [*(len(stem := token.rstrip("'s")) > 1 and stem.isupper() for token in tokens), False]
    tags, before = [], "stop"
    for place, token in enumerate(tokens):
        own, after = classes[place : place + 2]
        is_shouted = in_capitals[place - 1] or in_capitals[place + 1]
        if in_capitals[place] and not is_shouted and _may_be_initials(token, own, before):
            tags.append("NNP")
        elif token == "A" and before not in _PAUSES and not is_shouted:
            tags.append("NN")
        else:
            tags.append(_tag(token.lower(), before, after))
        if own != "adverb":
            before = own
    return tags


def _may_be_initials(token: str, own: str, before: str) -> bool:
    """The capitals of "the US" are, and those of "it IS" are emphasis."""
    if token == "AM":
        return before != "subject" and before not in _PAUSES
    return own not in _CLOSED or before in _DETERMINERS or (before == "preposition" and own in _PRONOUNS)


def _tag(word: str, before: str, after: str) -> str:
    if word == "a":
        return "NN" if after in _PAUSES else "DT"
    if word == "i":
        return "PRP"
    if word == "in":
        return "RP" if after in _LINKS else "IN"
    if word == "that":
        points = before in _PAUSES or before in ("preposition", "to") or after in _PAUSES
        return "DT" if points or (before in _LINKS and after in ("be", "modal")) else "IN"
    if before in _TAG_AFTER:
        return _TAG_AFTER[before]
    return "VB" if after in _DETERMINERS or after in ("object", "it") else "NN" if after in _CLOSED else ""
