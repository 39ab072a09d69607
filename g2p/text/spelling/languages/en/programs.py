"""Punctuation in programs and commands that English says aloud: --help, *.py, a || b, x[i-1]."""

from mlx_engines.g2p.text.spelling.rules import Rule

_COMMANDS = (
    r"\b(?:pip3?|python3?|git|docker|npm|conda|brew|apt|curl|wget|ssh|sudo|ls|cp|mv|rm|mkdir|grep|tar|gcc|flags?)\b"
)
# After a dash that was typed with one space, these go on with the sentence.
_PROSE = "an?|and|as|at|but|for|he|if|in|it|no|not|of|or|she|so|that|the|they|to|we|what|when|which|who|with|yes|you"
_POINTERS = r"this|self|\w*(?:ptr|[Nn]ode)|cur\w*|head|root"
_FIELDS = "next|prev|left|right|val|value|data"

RULES = (
    Rule(
        rf"(?<=^|[ (])--(?!(?:{_PROSE})(?![\w-]))(?=[a-z][a-z\d]*[-_=]\w|[a-z]{{2}}(?!.{{0,80}}\S-- ))",
        "dash dash",
        "--[a-z]",
    ),
    Rule(r"(?<=\w )-(?=[A-Za-z]{1,3}(?![\w-]))", "dash", r" -[A-Za-z]", _COMMANDS),
    Rule(r"(?<=[A-Za-z\d>])::(?=[A-Za-z_]{2})", " ", "::"),
    Rule(rf"(?<=\b(?:{_POINTERS}))->(?=[a-z_])|(?<=\w)->(?=(?:{_FIELDS})\b)", "arrow", r"\w->"),
    Rule(r"(?<=[\w)] )\|\|(?= [\w(!])", "or", r"\|\|"),
    Rule(r"(?<![\w*])\*\.(?=[a-z]{1,5}\b)", "star dot", r"\*\."),
    Rule(r"(?<=[\[(][a-z])-(?=(?:\d\d?|[a-z])[\]),])|(?<=(?<![\w-])[ijmn])-(?=[12](?![\w-]))", "minus", r"[a-z]-\w"),
    Rule(
        r"(?<=[(\"']\)|\])\.(?=\p{Ll}\w)|(?<=\))\.(?=\p{Ll}\w{0,40}[(_\p{Lu}])"
        r"|(?<=\w\.[a-z_]{2,20})\.(?=\p{Lu}\p{Ll})",
        " dot",
        r"[)\]a-z]\.[A-Za-z]",
    ),
    Rule(r"(?<=(?<!\w)<[A-Za-z][\w-]{1,40})>", "", r"\w>"),  # a placeholder's end, and no comparison
    Rule(r"(?<=\d )%(?= \d)", "mod", r"\d % \d", "="),
    Rule(r"^-(?=[a-z] ?[-+=<>] )|(?<==[^,;]{0,80}(?:\w_\w{1,20}|\)) )-(?= \w+[_(])", "minus", "-", "[=<>]"),
    Rule(r"(?<==[^,;]{0,80}\) )/(?= [\w']+\()|(?<=\d \p{Ll}{2,12} )/(?= \d[^=]{0,30}=)", "divided by", " / ", "="),
    Rule(r"(?<=\) )%(?= [\w(])", "mod", r"\) % "),
    Rule(r"(?<=[a-z\d]\) )x(?= \([a-z\d])", "times", r"\) x \("),
)
