"""Its cases for the contract suite."""

from tests.contract.cases import Case
from tests.models.gpt_sovits.comparison import CLIP, OTHER_CLIP

# Phones are given, since the English front end takes seconds to load.
_QUICK = {"voice_sample": CLIP, "voice_text": "今天天气很好", "prephonemized": True}
_TEXTS = ("R OW1 AA1 N .", "DH AH0 T AY1 D IH1 Z AW1 T .", "OW1 .")
CASES = [
    Case(
        "gpt-sovits",
        "v5turbo",
        _QUICK | {"steps": 1},
        ({"guidance": 1, "steps": 2}, {"voice_sample": OTHER_CLIP}),
        _TEXTS,
    ),
    Case("gpt-sovits", "v2Pro", _QUICK, ({"voice_text": None}, {"speed": 1.3, "top_k": 2}), _TEXTS),
    # At its own pace, a twin's speech is shorter than the VITS decoder's look-ahead, and comes in one chunk.
    Case(
        "gpt-sovits",
        "v1",
        _QUICK | {"speed": 0.5},
        ({"voice_text": None}, {"speed": 1.3, "top_k": 2}),
        _TEXTS,
        optional=True,
    ),
    Case(
        "gpt-sovits", "v3", _QUICK | {"steps": 1}, ({"steps": 2}, {"voice_sample": OTHER_CLIP}), _TEXTS, optional=True
    ),
]
