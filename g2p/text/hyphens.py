"""Tells a hyphen that only ended a line (aban-doned) from one that belongs to its word (well-known)."""

import regex

from mlx_engines.g2p.text.located import Located

_HYPHEN = regex.compile(
    r"(?<=(?<chain>-)?(?<![\p{L}\p{M}])(?<left>[\p{L}\p{M}]{2,}+))[-‐](?=(?<right>\p{L}+)(?<chain>-)?)"
)

# For each language: words that begin its compounds, words that end them, and endings that are no word.
_PARTS = {
    "en": (
        "all bad best big black blue bright broad brown close cold cross dark deep double dry empty ever "
        "fair far fast fine first full good gray great green grey half hard heavy high ill kind large last left life "
        "light little long low many middle much multi near never new non north off old one open pale "
        "quasi quick real red right round second self semi sharp short side single slow small soft south state "
        "sweet third three top two user vice warm well white wide wild world year "
        "four five six seven eight nine twenty thirty forty fifty sixty seventy eighty ninety",
        "based born bound built called class coloured colored day down driven eyed faced famous fashioned free "
        "friendly haired handed headed hearted known law level like looking made minded off old oriented "
        "owned proof quality related room scale shaped sized specific style term time up year "
        "baked blown boiled bred clad cooked covered dried drawn filled fried grown held laden lit powered ridden "
        "soaked stained stricken swept torn worn",
        "able age al ance ant ation ble ded den der dle dren ed en ence ent er ers est ful ger gest ing ish ity ize "
        "less ly ment ner ness or ous py ry son sion ted teen teenth ten ter test th tial tic ties tion tle tor ty "
        "ward where thing body one self",
    ),
    "fr": (
        "après arc au avant belle beau celle celui ceux demi dix ex grand là non peut quatre rendez sous vice vingt "
        "trente quarante cinquante soixante",
        "ci elle elles il ils je là lui moi même mêmes nous toi vous",
        "",
    ),
    "pt": ("bem ex guarda pós pré recém vice", "feira lhe lhes", ""),
    "ru": ("кое из", "либо нибудь таки", ""),
}
# Nouns that begin English compounds with any participle: sun-bleached, hand-picked.
_AGENTS = "air blood cloud dust fire hand heart home ice moon moth oven rain sea smoke snow storm sun war water wind"
_PARTICIPLE = regex.compile(r"\p{L}{3,}(?:ed|ing|en)")
# After a hyphen that stands for the rest of a word: "pre- and post-war".
_CONJUNCTIONS = frozenset({"and", "or", "und", "oder", "bzw", "sowie"})


def wrap_hyphens(written: Located, plain: Located, language: str) -> set[int]:
    """The places in `plain` of the hyphens to drop. `written` is the same sentence, with its markup."""
    if "-" not in plain.text and "‐" not in plain.text:
        return set()
    # The newline after such a hyphen is gone, but for the gap that it left between the spans.
    spans = written.spans
    dropped = {
        spans[found.start()]
        for found in _HYPHEN.finditer(written.text)
        if spans[found.start()][1] < spans[found.end()][0] and not _is_compound(found, language)
    }
    return {index for index, span in enumerate(plain.spans) if span in dropped} if dropped else set()


def _is_compound(found: regex.Match[str], language: str) -> bool:
    left, right = found["left"], found["right"]
    if found["chain"] or left.isupper() != right.isupper() or right.istitle() or right in _CONJUNCTIONS:
        return True
    left, right = left.lower(), right.lower()
    first_words, last_words, endings = (part.split() for part in _PARTS.get(language, ("", "", "")))
    if left == right or right in last_words or (language == "en" and left[-1] == right[0] in "aeio"):  # re-enter
        return True
    if language == "en" and left in _AGENTS.split() and _PARTICIPLE.fullmatch(right):
        return True
    return left in first_words and (right not in endings or (right == "one" and left.endswith("ty")))
