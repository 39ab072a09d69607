"""Reading the option `emotion`. It needs no MLX."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from mlx_engines.errors import InputError
from mlx_engines.options import Option, suggest

EMOTIONS = ("happy", "angry", "sad", "afraid", "disgusted", "melancholic", "surprised", "calm")
_HEAVIEST = 1.2  # the most that upstream's own reader of emotions gives
_FORMS = "names with weights, as in happy=0.6,sad=0.2, or eight numbers"


def read_emotion(value: Any) -> list[float]:
    """Eight weights, from a list, a mapping or the text of either. A name alone has the weight 1."""
    if isinstance(value, str):
        pairs = _pairs_in(value)
    elif isinstance(value, Mapping):
        pairs = list(value.items())
    elif isinstance(value, Iterable) and not isinstance(value, bytes):
        pairs = _in_order(list(value))
    else:
        pairs = []
    if not pairs:
        raise InputError(f"emotion must be {_FORMS}, not {value!r:.60}")
    weights: dict[str, float] = {}
    for given, weight in pairs:
        name = str(given).strip().lower()
        if name not in EMOTIONS:
            raise InputError(f"there is no emotion {name!r:.40}; {suggest(name, EMOTIONS)}, or use emotion_text")
        if name in weights:
            raise InputError(f"emotion names {name} twice")
        weights[name] = Option(f"the weight of {name}", float, "", 0, _HEAVIEST).parse(weight)
    return [weights.get(name, 0.0) for name in EMOTIONS]


def _pairs_in(text: str) -> list[tuple[Any, Any]]:
    """As typed, or pasted from Python or JSON."""
    plain = re.sub(r"""[\[\](){}"']""", "", unicodedata.normalize("NFKC", text))
    items = [item.groups() for item in re.finditer(r"([^\s,;=:]+)\s*(?:[=:]\s*([^\s,;]*))?", plain)]
    if any(name[0].isalpha() for name, _ in items):
        return [(name, 1 if weight is None else weight) for name, weight in items]
    return _in_order([number for number, _ in items])


def _in_order(numbers: list[Any]) -> list[tuple[Any, Any]]:
    return list(zip(EMOTIONS, numbers, strict=True)) if len(numbers) == len(EMOTIONS) else []
