"""Tells a footnote's mark from other raised text: "said.¹" from "km²" and "1ˢᵗ"."""

import regex

# Noncharacters, which Unicode sets aside for a program's own use.
RAISE, LOWER = "\ufdd0", "\ufdd1"

_RAISED = regex.compile(f"{RAISE}([^{RAISE}{LOWER}]*){LOWER}")
_MARK = regex.compile(r"[\[(]?(?:\d{1,4}(?:[,–-] ?\d{1,4})*|[*∗†‡§¶]+)[\])]?,?|[\[(][a-z]{1,4}[\])]")
_LETTERED = regex.compile(r"[a-z]|[ivx]+")
_CLOSED = regex.compile(r"(?<=[.,;:!?”’\"])")
_BASE = regex.compile(
    r"(?<=(?<![\p{L}\d'’])(?:\d{1,3}|\d*(?:[\p{Latin}\p{Greek}]|[kcdm]m|ft|yd|mi|mc))|\d ?in|[\w][+−]\w\))"
)
_EXPONENT = regex.compile(r"[−-]?\d{1,3}|[nx]")
_SUPERSCRIPTS = str.maketrans("0123456789−-nx", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻ⁿˣ")


def without_marks(text: str) -> str:
    """Raised text stands between `RAISE` and `LOWER`."""
    text = text.replace(LOWER + RAISE, "")

    def read(found: regex.Match[str]) -> str:
        raised, at = found[1].strip(), found.start()
        if text.startswith(("/", "⁄"), found.end()):  # a fraction
            return f" {raised}"
        if _EXPONENT.fullmatch(raised) and _BASE.match(text, at):
            return found[1].translate(_SUPERSCRIPTS)
        if _MARK.fullmatch(raised) or (_LETTERED.fullmatch(raised) and _CLOSED.match(text, at)):
            return "" if raised == found[1] else " "
        return found[1]

    return _RAISED.sub(read, text).replace(RAISE, "").replace(LOWER, "")
