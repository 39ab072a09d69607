"""LaTeX, as LLMs write it: where a formula is, and its symbols in the plain form that the spelling rules read."""

import unicodedata
from collections import deque

import regex

# Dollars follow Pandoc's rule: no space inside either sign, and no digit after the second. Prose between them is
# money: "$5 or 10$". Brackets need an operator, since \[1\] is also how Markdown escapes a citation.
_OPERATOR = r"(?:\\[A-Za-z]|[=^_+<>])"
_PRICES = r"\d[\d.,]*+(?:/\p{L}++|[kKM])[,;/ (-][^$=^+<>]*\d\$"  # $9/mo, 90$
FORMULA = (
    r"(?<!\\)(?:\$\$(?=[^$]*[\p{L}\d])[^$]{1,1000}\$\$"
    rf"|(?<![A-Za-z\d$])\$(?:(?=[^$]*\\[A-Za-z])|(?!\d[^$]*(?: \p{{L}}{{2}}|[^\x00-\x7f])|{_PRICES}))"
    r"(?:(?=[\w\\({|\[-])[^$]{1,500}(?<![ \\/:,;(-])| (?=[^$]*(?:\\[A-Za-z]|[=^]))(?![^$]* \p{L}{4})[^$]{1,500} )"
    r"\$(?![A-Za-z\d])"
    rf"|\\\((?:(?=(?:(?!\\\)).)*{_OPERATOR})(?:(?!\\[()]).){{1,500}}| ?\w{{1,2}}(?:\(\w\))? ?)\\\)"
    rf"|\\\[(?=(?:(?!\\\]).)*{_OPERATOR})(?:(?!\\[\[\]]).){{1,1000}}\\\])"
)
may_hold_formula = regex.compile(r"\$.*\$|\\[(\[]").search
_TOKEN = (
    r"\\(?:begin|end|label|tag|color|[hv]space)\*?\{[^{}]*\}|\\(?:text\w*|mathrm|operatorname|mbox) ?\{[^{}]*\}"
    r"|\\[A-Za-z]+|\\.|\d+(?:(?:\.|\{,\})\d+|,\d{3}(?!\d))*|[A-Za-z]{4,}|\S"
)
_SYMBOLS = {
    "×": "times cdot ast *",
    "÷": "div over /",
    "−": "-",
    "±": "pm mp",
    "≤": "le leq leqslant",
    "≥": "ge geq geqslant",
    "<": "lt ll",
    ">": "gt gg",
    "≠": "ne neq",
    "≈": "approx sim simeq cong",
    "=": "equiv",
    "→": "to rightarrow Rightarrow longrightarrow implies mapsto",
    "∞": "infty",
    "∑": "sum",
    "∏": "prod",
    "∫": "int iint oint",
    "∂": "partial",
    "∈": "in",
    "°": "circ degree",
    "…": "dots ldots cdots",
    ",": "\\\\",
    "": "left right big Big bigg Bigg quad qquad displaystyle limits mathbf mathbb mathcal mathit mathsf boldsymbol "
    "boxed langle rangle lvert rvert _ & ~ \\, \\; \\: \\! \\{ \\} \\| | }",
}
_SYMBOL_OF = {
    f"\\{name}" if name.isalpha() else name: symbol for symbol, names in _SYMBOLS.items() for name in names.split()
}
_GAP = "  "  # wider than the space before a unit, so that "2 m" is not metres
_ROOTS = {"": "√", "2": "√", "3": "∛"}
_WITH_LIMITS = ("\\sum", "\\prod", "\\int", "\\lim")
_DEEPEST = 20


def in_plain_symbols(formula: str) -> str:
    r"""`$\frac{1}{2} \pi r^2$` is "1/2 π r^2"."""
    body = formula.strip("$") if formula[0] == "$" else formula[2:-2]
    tokens = deque(regex.findall(_TOKEN, body))
    terms = []
    while tokens:  # a stray closing brace ends nothing
        terms.append(_sequence(tokens, 0))
    text = regex.sub(r"(?<=^|[=(<>≤≥≈,] *)− +(?=\d)", "−", _GAP.join(terms).strip())
    return regex.sub(r" +(?=[\^°%),.!'\]])|(?<=[(\[√]) +", "", text).replace("^°", "°").replace("√(", "√ (")


def _sequence(tokens: deque[str], depth: int) -> str:
    terms = []
    while tokens and tokens[0] != "}":
        terms.append(_term(tokens, depth))
    if tokens:
        tokens.popleft()
    return _GAP.join(filter(None, terms))


def _term(tokens: deque[str], depth: int) -> str:
    token = tokens.popleft() if tokens else ""
    if depth > _DEEPEST:
        return token.strip("\\{}")
    if token == "{":
        return _sequence(tokens, depth + 1)
    if token in ("\\frac", "\\dfrac", "\\tfrac"):
        if tokens and len(tokens[0]) == 2 and tokens[0].isdigit():  # \frac12
            tokens.extendleft(reversed(tokens.popleft()))
        top, bottom = _term(tokens, depth + 1), _term(tokens, depth + 1)
        if top.isdigit() and bottom.isdigit() and int(top[:9]) < int(bottom[:9]):
            return f"{top}/{bottom}"
        return _GAP.join([_grouped(top), "÷", _grouped(bottom)])
    if token == "\\sqrt":
        index = ""
        if len(tokens) > 2 and tokens[0] == "[" and tokens[2] == "]":
            _, index, _ = (tokens.popleft() for _ in range(3))
        radicand = _grouped(_term(tokens, depth + 1))
        return _ROOTS[index] + radicand if index in _ROOTS else f"{radicand}^(1/{index})"
    if token in _WITH_LIMITS:
        limits = []
        while tokens and tokens[0] in ("_", "^", "\\limits"):
            if tokens.popleft() != "\\limits":
                limits.append(_term(tokens, depth + 1))
        return _GAP.join([_symbol(token), f"{_GAP}→{_GAP}".join(limits) + "," * bool(limits)])
    if token == "^":
        return "^" + _grouped(regex.sub(r"^− +(?=\w+$)", "-", _term(tokens, depth + 1)))
    return _symbol(token)


def _grouped(term: str) -> str:
    return f"({term})" if regex.search(r" [+−] ", term) else term


def _symbol(token: str) -> str:
    if token in _SYMBOL_OF:
        return _SYMBOL_OF[token]
    if not token.startswith("\\"):
        return token.replace("{,}", ",")
    name, _, argument = token[1:].partition("{")
    if argument:
        return argument[:-1].strip() if name.startswith(("text", "math", "operator", "mbox")) else ""
    try:
        return unicodedata.lookup(f"GREEK SMALL LETTER {name.removeprefix('var').upper().replace('MBDA', 'MDA')}")
    except KeyError:
        return name.strip()
