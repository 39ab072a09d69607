"""The eight weights in the model's answer, which is meant to be a JSON object of scores."""

import json
import re
from typing import Any

# The model's names, in the order of IndexTTS's weights, with the English that it sometimes uses.
_EMOTIONS = {
    "高兴": "happy",
    "愤怒": "angry",
    "悲伤": "sad",
    "恐惧": "afraid",
    "反感": "disgusted",
    "低落": "melancholic",
    "惊讶": "surprised",
    "自然": "calm",
}
_SAD, _MELANCHOLIC = "悲伤", "低落"
_BY_LABEL = {label: name for name, english in _EMOTIONS.items() for label in (name, english)}
_LABEL_KEYS = ("emotion", "emotion_label", "label", "情感", "情绪")
_SCORE = re.compile(r'([^\s":.,]+)"?\s*:\s*(\d+\.?\d*|\.\d+)')
_MELANCHOLY = re.compile("低落|melanchol(?:y|ic)|depress(?:ion|ed)|gloomy")
_STRONGEST = 1.2
CALM = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)


def weights(answer: str, description: str) -> tuple[float, ...] | None:
    """None if the answer names no emotion at all."""
    try:
        content = json.loads(answer)
    except (ValueError, RecursionError):
        content = dict(_SCORE.findall(answer))
    if not (scores := _scores(content if isinstance(content, dict) else {"label": content})):
        return None
    # The model calls melancholy sadness, even when it is given the very word.
    if _MELANCHOLY.search(description.lower()):
        scores[_SAD], scores[_MELANCHOLIC] = scores.get(_MELANCHOLIC, 0.0), scores.get(_SAD, 0.0)
    found = tuple(max(0.0, min(scores.get(name, 0.0), _STRONGEST)) for name in _EMOTIONS)
    return found if any(found) else CALM


def _scores(content: dict[str, Any]) -> dict[str, float]:
    """An emotion's name in place of a score, or of them all, gives that emotion a score of 1."""
    given = [content[name] for name in _EMOTIONS if name in content]
    labels = [name for value in given or map(content.get, _LABEL_KEYS) if (name := _named(value))]
    numbers = {name: _number(content[name]) for name in _EMOTIONS if name in content}
    return numbers | dict.fromkeys(labels if given else labels[:1], 1.0)


def _named(value: Any) -> str | None:
    return _BY_LABEL.get(value.strip().lower()) if isinstance(value, str) else None


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return 0.0
