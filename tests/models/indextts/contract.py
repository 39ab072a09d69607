"""Its cases for the contract suite. Version 2 has the flow of one of these, and the second pass of the other."""

from dataclasses import replace

from mlx_engines import Audio
from tests.contract.cases import Case
from tests.models.chatterbox.cases import speech

_CLIP = Audio(speech(24_000, "spanish")[:26_000], 24_000)
_FEWER_BEAMS = {"beams": 1, "max_tokens": 3}
_LATEST = Case(
    "indextts",
    "2.5",
    {"voice_sample": _CLIP, "max_tokens": 12, "steps": 1},
    (_FEWER_BEAMS, {"emotion": "sad=0.5", "max_tokens": 5}),
)
CASES = [
    _LATEST,
    Case("indextts", "1.5", {"voice_sample": _CLIP, "max_tokens": 4}, (_FEWER_BEAMS, {"max_tokens": 5})),
    replace(_LATEST, variant="2", optional=True),
]
