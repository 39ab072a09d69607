"""Lists that run on within a paragraph: "Steps: 1. Rinse the rice. 2. Boil it"."""

import regex

_LABEL = r"(?<label>\d{1,3}|[a-z])"
_OPENS_ITEM = rf"(?:^[*_#\\•⁃( ]*|(?<intro>[:;：]|\b(?:and|or|then)) [*_(]*){_LABEL}"
_MARKER = regex.compile(rf"{_OPENS_ITEM}(?<style>\.\)?|\))[*_]* ")
_ENDS_IN_LABEL = regex.compile(rf"{_OPENS_ITEM}$")
_NEXT_MARKER = regex.compile(rf"(?<=(?<word>\S+) )(?:[•⁃] ?)?{_LABEL}(?<style>\.\)?|\)) \p{{Lu}}$", regex.REVERSE)
# After one of these, a number belongs to the item: "Set it to 2. Then wait".
_TAKES_A_NUMBER = regex.compile(
    r"(?i:to|at|by|of|is|be|in|on|or|and|for|from|than|step|page|level|number|press|add|plan|option)|.*[=+(]"
)


class InlineList:
    """Follows the numbers or letters of one paragraph's list."""

    def __init__(self) -> None:
        self._last: tuple[str, str] | None = None  # the label and style of the latest item
        self._starts_block = True

    def passed(self, sentence: str) -> None:
        self._last, self._starts_block = self._latest(sentence), False

    def is_marker(self, before: str) -> bool:
        """Whether a full stop after the start of a sentence, `before`, is that of an item's label."""
        found = _ENDS_IN_LABEL.search(before, pos=max(0, len(before) - 12))
        if not found:
            return False
        label, latest = found["label"], self._latest(before)
        if latest and label == _following(latest[0]):
            return True
        if found["intro"]:
            return label in ("1", "a") and found["intro"] in ":："
        return label in ("1", "a") or (self._starts_block and label.isdigit())

    def may_be_next(self, before: str) -> bool:
        """Whether `before` ends in the next item's label, with no stop ahead of it."""
        label = before.rpartition(" ")[2]
        if not (label.lstrip("•⁃").isdigit() or len(label) == 1):
            return False
        latest = self._latest(before)
        return bool(latest and label.lstrip("•⁃") == _following(latest[0]))

    def next_item(self, text: str) -> int:
        """Where the list's next item starts, if `text` has just reached its first letter with no stop before it."""
        found = _NEXT_MARKER.search(text, pos=max(0, len(text) - 40))
        if not found or _TAKES_A_NUMBER.fullmatch(found["word"]):
            return 0
        latest = self._latest(text[: found.start()])
        follows = latest and (found["label"], found["style"]) == (_following(latest[0]), latest[1])
        return found.start() if follows or found[0][0] in "•⁃" else 0

    def _latest(self, text: str) -> tuple[str, str] | None:
        markers = [(marker["label"], marker["style"]) for marker in _MARKER.finditer(text)]
        return markers[-1] if markers else self._last


def _following(label: str) -> str:
    return str(int(label) + 1) if label.isdigit() else chr(ord(label) + 1)
