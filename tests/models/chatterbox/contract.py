"""Its cases for the contract suite."""

from tests.contract.cases import Case
from tests.models.chatterbox.checks import clip

_QUICK = {"language": "en", "steps": 1, "max_tokens": 16}
_FEWER = {"max_tokens": 3, "temperature": 0, "voice_sample": clip()}
CASES = [
    Case("chatterbox", "english", _QUICK, (_FEWER, {"cfg_weight": 0, "steps": 2, "max_tokens": 5})),
    Case("chatterbox", "multilingual", _QUICK | {"max_tokens": 6}, (_FEWER, {"cfg_weight": 0, "language": "de"})),
    Case(
        "chatterbox",
        "turbo",
        _QUICK | {"max_tokens": 6},
        (_FEWER | {"voice_sample": clip(seconds=5.5)}, {"top_k": 5, "watermark": False}),
    ),
]
