"""Whether a word is a verb. Each neighbour adds its evidence, for or against."""

import re

from mlx_engines.g2p.languages.heteronyms.context import Context

# By the class of the word before: for a bare word, and for one with an s.
_BEFORE = {
    "article": (-8, -8),
    "this": (-4, 1),
    "these": (2, -6),
    "quantity": (-2, -5),
    "number": (-3, -5),
    "one": (-3, 1),
    "preposition": (-6, -6),
    "to": (3, -6),
    "subject": (7, 0),
    "singular": (6, 7),
    "you": (4, -1),
    "it": (0, 5),
    "that": (-1, 3),
    "her": (-3, -4),
    "object": (0.5, -1),
    "relative": (4, 4),
    "modal": (7, -3),
    "have": (-4, -5),
    "be": (-5, -5),
    "degree": (-4, -4),
    "particle": (-2, -2),
    "adjective": (-4, -4),
    "verb": (-4, -4),
    "past": (-3, -3),
    "gerund": (-2.5, -2),
    "plural": (2.5, -1),
    "noun": (-2, -0.5),
    "hyphen": (-3, -3),
    "clause": (-3, -3),
    "stop": (0, -4),
}
_AFTER = {
    "article": 3.5,
    "object": 5,
    "it": 3,
    "her": 3,
    "you": 2,
    "this": 2.5,
    "these": 3,
    "quantity": 3,
    "number": 1.5,
    "one": 1.5,
    "degree": 1,
    "particle": 1.5,
    "adjective": 1,
    "adverb": 1,
    "plural": 0.5,
    "clause": 0.5,
    "modal": -4,
    "be": -4,
    "have": -4,
    "verb": -2,
    "past": -1.5,
    "relative": -2,
    "hyphen": -3,
    "stop": -0.7,
    "comma": -0.7,
}
_NOUN_PHRASE = {"article", "this", "these", "quantity", "number", "adjective", "noun", "plural", "her", "that", "one"}
_VERBS = {"be", "have", "modal", "verb"}
_PRONOUNS = {"subject", "singular", "you", "it", "object"}
# Here "to" is a preposition.
_TOWARDS = re.compile(
    r" (?:due|prior|according|close|next|similar|subject|lead|leads|led|leading|exposed|exposure|related|respect|"
    r"addition|contrary|thanks|response|access|opposed|equal|back|put|contributed?|from \S+) to _ "
)
_QUESTION = re.compile(
    r" (?:[.,?!:;\"“]|(?:what|which|how|when|where|why)(?: \w+)?) (?:do|does|did|can|could|will|would|shall|should|may|"
    r"\w+n't) (?:\w+ ){1,4}_ "
)
_CAUSES = re.compile("lets?|letting|makes?|made|help(?:s|ed|ing)?|watch(?:ed)?|saw|heard")


def verb_score(context: Context) -> float:
    """Above zero for a verb."""
    entry, after = context.entry, context.after()
    score = (1.5 if entry.is_mostly_verb else -1) + _from_the_left(context) - 3 * context.is_name
    if after.word == "of":
        return score - 5
    if entry.is_adjective and after.kind in ("noun", "plural", "adjective"):
        return score - 1
    return score + _AFTER.get(after.kind, 0)


def _from_the_left(context: Context) -> float:
    before, entry, clause = context.before(), context.entry, context.clause
    score: float = _BEFORE.get(before.kind, (0, 0))[entry.has_s]
    if context.left and context.left[0].kind == "adverb" and not entry.is_adjective:
        score += 3
    if before.kind == "to":
        return -2 if _TOWARDS.search(context.text) else score
    if before.kind == "and":
        return score + _from_the_conjunct(context)
    if entry.has_s:
        if before.kind not in ("noun", "comma", "adjective") or any(token.kind in _VERBS for token in clause):
            return score
        # Its subject may be before it, and its object after.
        is_named = before.is_capitalised and len(context.left) > 1
        return score + 1.5 * is_named + 2 * (context.after().kind in ("noun", "adjective", "plural", "gerund"))
    if before.kind in ("that", "quantity") and context.before(2).kind in ("plural", "subject", "you"):
        return 3  # tools that record, they all record
    if before.kind in _NOUN_PHRASE | _PRONOUNS and before.kind != "article":
        opener = next((token for token in clause if token.kind not in _NOUN_PHRASE | _PRONOUNS), None)
        is_question = opener is not None and opener.kind == "modal" and bool(_QUESTION.search(context.text))
        if before.kind != "adjective" and is_question and context.after().kind != "verb":
            return 5
        if opener and _CAUSES.fullmatch(opener.word) and before.kind in _PRONOUNS and not entry.is_adjective:
            return 5
        if before.kind == "noun" and context.before(2).kind == "and":
            return score + 1.5  # two subjects take a bare verb
    return score


def _from_the_conjunct(context: Context) -> float:
    """After "and", a word tends to be of the kind that it is joined to."""
    joined, further = context.before(2), context.before(3)
    if context.entry.has_s:
        return -1.5 if joined.kind == "plural" else 0.5
    if further.kind in ("to", "modal", "subject"):
        return 3
    if joined.kind == "adjective" or further.kind in ("preposition", "article"):
        return -1.5
    return 1.5 if any(token.kind in ("to", "modal") for token in context.clause) else 0
