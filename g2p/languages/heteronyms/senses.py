"""Heteronyms that the part of speech does not settle. Each rule says whether the word has its second reading."""

import re
from collections.abc import Callable

from mlx_engines.g2p.languages.heteronyms.context import Context
from mlx_engines.g2p.languages.heteronyms.grammar import verb_score

_Rule = Callable[[Context], bool]
_OWNER = "(?:a|an|the|my|your|his|her|its|our|their)"
_DIRECTION = "(?:up|down|around|round|through|along|back|past|between|tightly|(?:its|their|his|her|my|our) way)"


def _phrase(pattern: str) -> _Rule:
    """Whole words, with _ for the heteronym."""
    found = re.compile(f" (?:{pattern}) ").search
    return lambda context: bool(found(context.text))


def _topic(stems: str) -> Callable[[Context], int]:
    """How many of these words are near, with any regular ending."""
    found = re.compile(f" ({'|'.join(stems.split())})(?:e?s|e?d|ing|e?r|e?rs|'s)?(?= )").findall
    return lambda context: len(set(found(context.text)))


def is_verb(context: Context) -> bool:
    return verb_score(context) > 0


_past_time = _phrase(r"yesterday|ago|earlier|last (?:night|week|month|year|time|summer|winter|spring|\w+day)|once _")
_habit = _phrase(r"(?:usually|always|often|rarely|seldom|sometimes) _|every (?:day|night|morning|evening|week|year)")
_irregular_past = _topic(
    """was were had did didn't wasn't could couldn't said told took sat went came saw found thought knew gave wrote made
    got felt stood began kept left heard bought brought spoke fell lay held threw"""
)


def _is_past(context: Context) -> bool:
    """Whether the other verbs around are."""
    around = [*context.left, *context.right]
    past = _irregular_past(context) + sum(token.kind == "past" for token in around)
    present = sum(token.word in ("is", "are", "am", "do", "don't", "can", "it's", "i'll") for token in around)
    return _past_time(context) or past > present + _habit(context)


def _read(context: Context) -> bool:
    before, clause = context.before(), context.clause
    if context.entry.has_s:
        return False
    if before.word == "well" or (before.kind == "hyphen" and context.before(2).word != "re"):
        return context.before(2).word in ("well", "half", "much", "most") or before.word == "well"
    if before.word.endswith("'d"):  # had, or would
        return not _phrase(r"(?:rather|better|sooner) _|if")(context)
    if before.kind in ("have", "be") or before.word in ("most", "more"):
        return True
    if before.kind in ("modal", "to", "article", "adjective", "preposition") or context.after().kind == "hyphen":
        return before.word in ("as", "best") or (before.kind == "article" and context.left[0].kind == "adverb")
    if before.kind in ("stop", "comma", "clause"):
        return context.after().word == "by" or (before.kind != "stop" and _is_past(context) and not _is_order(context))
    auxiliary = next((token for token in clause if token.kind in ("modal", "to", "have", "be")), None)
    if auxiliary and (auxiliary is clause[-1] or before.kind == "and"):  # a question, or a second verb
        return auxiliary.kind in ("have", "be")
    if any(token.word in ("let", "make", "made", "help", "helped", "heard") for token in clause[1:3]):
        return False
    # A singular subject would have "reads".
    return before.kind in ("singular", "it", "noun") or context.after().word == "by" or _is_past(context)


def _is_order(context: Context) -> bool:
    return context.after().word in ("your", "this", "on", "more")


_metal = _phrase(
    r"_ (?:- )?(?:pipes?|piping|paint|poisoning|exposure|levels?|acid|free|based|lined|shot|bullets?|weights?|pencils?|"
    r"ores?|mines?|mining|oxide|solder|crystal|glass|balloon|contamination|dust|shield\w*|sinkers?|soldiers?|content)|"
    r"(?:molten|pencil|red|white|contains?|containing|like|made (?:of|from)|(?:full|traces?|levels?|lumps?|tons?) of) _"
)
_first_place = _phrase(
    rf"(?:take|takes|took|taken|taking|in|into|follow\w*) {_OWNER} _ (?!pipe|paint)\S+|"
    r"_ (?:to|singer|vocal\w*|guitar\w*|role|actor|actress|single|author|character|story|time)"
)
_metals = _topic(
    """metal zinc copper tin iron mercury cadmium arsenic silver ore alloy toxic poison poisonous pipe paint pencil
    solder smelt melt bullet battery batteries petrol gasoline radiation contaminate soil element"""
)


def _lead(context: Context) -> bool:
    if context.entry.has_s or verb_score(context) > 2:
        return False
    if _metal(context) or _first_place(context):
        return _metal(context)
    # The metal is a mass noun, so it goes without an article.
    is_bare = context.before().kind in ("preposition", "verb", "past", "be", "stop", "clause", "that")
    ends_phrase = context.after().kind in ("stop", "comma", "preposition", "and", "be", "have", "modal")
    is_order = context.before().kind == "stop" and context.after().kind not in ("be", "have", "modal")
    return not is_verb(context) and ((is_bare and ends_phrase and not is_order) or _metals(context) > 0)


_winding = _phrase(rf"_ (?:- )?{_DIRECTION}")
_weather = _phrase(r"(?:the|a|of|in|by|with|strong|high|cold|north|south|east|west) _")


def _wind(context: Context) -> bool:
    return verb_score(context) + 2.5 * (_winding(context) and not _weather(context)) > 0.5


def _wound(context: Context) -> bool:
    before = context.before()
    if context.entry.has_s or before.kind in ("article", "to", "modal", "adjective", "this", "preposition"):
        return False
    if before.kind in ("be", "have", "singular", "subject", "it", "relative", "plural") or _phrase(r"\w+ly _")(context):
        return True
    return _winding(context) or context.after().kind in ("article", "it", "object", "her")


_ripping = _phrase(
    r"_ (?:- )?(?:down|apart|off|open|into|through|out|away)|wear (?:- )?and (?:- )?_|on a _|"
    r"(?:ligament|muscle|meniscus|cuff|tendon|acl|hamstring|retinal|partial|complete) _"
)
_weeping = _phrase(
    r"_ (?:- )?(?:gas|ducts?|drops?|stained|jerker|glands?)|(?:in|into|to|of|with|back|shed|sheds) _ (?:[.,]|and)|"
    r"(?:eyes? (?:\S+ ){0,3}|shed (?:a )?)_"
)
_crying = _topic("eye cheek cry cried wept weep sob wipe shed face roll joy grief sorrow blink laugh")
_rips = _topic(
    """fabric cloth paper page shirt dress sleeve coat jeans seam sail tent mend repair sew patch rip knee muscle tissue
    ligament tendon injury surgery"""
)


def _tear(context: Context) -> bool:
    if _weeping(context):
        return context.after().kind in ("object", "it")
    is_order = context.before().kind == "stop" and context.after().kind == "preposition" and not context.entry.has_s
    if is_order or verb_score(context) + 2 * _ripping(context) > 0:
        return True
    if context.entry.has_s or _crying(context):
        return _rips(context) > _crying(context)
    return _ripping(context) or _rips(context) > 0 or context.after().word == "in"


_bending = _phrase(
    r"(?:take|takes|took|taken|taking|made|make|gave|deep|low|slight|polite|formal|final|port|starboard) (?:\S+ )?_|"
    r"_ (?:down|out|low|deeply|to|before)"
)
_ships = _topic(
    """ship boat vessel stern hull deck yacht canoe ferry sail wave anchor crew captain mast port sink sank gun cannon
    torpedo thruster curtsy kneel applause audience stage"""
)
_bows = _topic(
    """arrow archer archery string violin cello fiddle ribbon tie tied hair hunt quiver shoot shot wrap gift window
    aim drew"""
)


def _bow(context: Context) -> bool:
    if verb_score(context) > 0:
        return True
    return _ships(context) + 1.5 * _bending(context) + 0.5 * (context.after().word == "of") > _bows(context)


_fishing = _topic(
    """fish fishing fisherman fishermen angler catch caught lake pond river stream sea trout pike perch salmon bait lure
    reel fillet grill fried bake striped largemouth smallmouth spawn swim swam boat species pound"""
)
_music = _topic("play guitar drum band sing sang voice music song treble clef speaker amp vocal album tenor note sound")
_quarrel = _phrase(
    r"(?:blazing|furious|bitter|huge|terrible|almighty|heated|diplomatic|political|family|flaming) _|"
    r"_ (?:over|about|erupted|broke out)|(?:had|have|having|after) (?:a|another) _ (?!of)\S+"
)
_tiny = _phrase(
    r"_ (?:details?|amounts?|traces?|quantit\w+|particles?|differences?|changes?|fractions?|variations?|organisms?|"
    r"examination|scale|size|creatures?|specks?|cracks?)|(?:very|so|too|most|extremely|is|are|were) _"
)
_timed = _phrase(r"(?:a|one|per|every|last|this|that|each|any|-) _")


def _minute(context: Context) -> bool:
    if context.before().kind in ("number", "hyphen", "one") or context.after().kind == "hyphen":
        return False
    is_modifier = context.after().kind in ("plural", "adjective", "noun") and context.after().word not in (
        "hand",
        "mark",
    )
    return _tiny(context) or (is_modifier and context.before().kind != "adjective" and not _timed(context))


_satisfied = _phrase(r"_ (?:with|to)|(?:heart's|hearts') _|_ \w+sel(?:f|ves)")


def _content(context: Context) -> bool:
    before = context.before()
    if before.kind in ("be", "degree") and before.word not in ("more", "most", "less", "there's"):
        return context.after().kind not in ("noun", "plural", "that", "relative")
    is_noun = before.kind in ("article", "adjective", "noun", "verb", "gerund", "this", "preposition", "past")
    return _satisfied(context) and (not is_noun or before.word.startswith("heart"))


def _used(context: Context) -> bool:
    """A habit or a being accustomed, not a use for a purpose."""
    if context.after().word != "to":
        return False
    if context.before().kind in ("be", "degree") or context.before().word in ("grew", "grown"):
        is_person = {context.before(2).kind, context.before(3).kind} & {"subject", "singular", "you"}
        is_thing_next = context.after(2).kind in ("gerund", "article", "it", "this", "that", "object", "stop", "her")
        return bool(is_thing_next or (is_person and context.before(2).word != "they"))
    has_verb = any(token.kind in ("be", "have") for token in context.clause)
    return context.before().kind not in ("comma", "and", "have", "stop") and not has_verb


_on_air = _phrase(
    r"(?:go|goes|going|went|gone|broadcasts?|streams?|streamed|perform\w*|play\w*|aired|record\w*|report\w*) (?:it )?_|"
    r"_ (?:music|albums?|shows?|performances?|concerts?|stream\w*|broadcasts?|television|tv|coverage|audience|action)"
)


def _live(context: Context) -> bool:
    if context.entry.has_s:
        return verb_score(context) + 1.5 * (context.after().word in ("in", "with", "near", "at", "on", "alone")) > 1
    is_placed = context.after().word in ("in", "with", "near", "here", "there", "alone", "together", "without")
    return verb_score(context) - 4 * _on_air(context) + 1.5 * is_placed > 0


_nearness = _phrase(r"_ (?:- )?(?:to|by|together|behind|enough|up|range|friends?)")
_an_end = _phrase(r"(?:to a|at the|the|by|market) _ (?:[.,]|of|at|on|in|with)")


def _close(context: Context) -> bool:
    if context.entry.has_s or _an_end(context):
        return True
    is_timed = context.after().word in ("at", "early", "late", "down", "for")
    return verb_score(context) - 3 * _nearness(context) + 2 * is_timed > 0


def _dived(context: Context) -> bool:
    if context.is_name or context.entry.has_s or context.before().kind in ("article", "adjective", "preposition"):
        return False
    return is_verb(context) or context.after().kind in ("preposition", "to", "particle", "adverb")


def _is_patient(context: Context) -> bool:
    return context.before().kind in ("article", "adjective") and context.after().kind not in (
        "noun",
        "plural",
        "gerund",
    )


def _is_scholarly(context: Context) -> bool:
    is_modifier = context.before().kind in ("article", "degree") and context.after().kind in ("noun", "plural")
    return is_modifier and not _phrase(r"_ (?:behaviou?r|response|skill|helplessness|model|weight)s?")(context)


RULES: dict[str, _Rule] = {
    "bass": lambda context: _fishing(context) > _music(context),
    "bow": _bow,
    "bowed": lambda context: not _phrase(r"_ (?:strings?|instruments?|legs)|legs (?:\S+ )?_")(context),
    "close": _close,
    "content": _content,
    "dove": _dived,
    "invalid": _is_patient,
    "lead": _lead,
    "learned": _is_scholarly,
    "live": _live,
    "minute": _minute,
    "polish": lambda context: context.is_name or (context.token.is_capitalised and not is_verb(context)),
    "read": _read,
    "row": _quarrel,
    "sow": lambda context: verb_score(context) > -2,
    "tear": _tear,
    "tearing": lambda context: not _phrase(r"eyes? (?:\S+ ){0,2}_|_ up (?:[.,]|at|when)")(context),
    "upset": lambda context: context.before().kind not in ("article", "adjective", "noun") or is_verb(context),
    "used": _used,
    "wind": _wind,
    "wound": _wound,
}
