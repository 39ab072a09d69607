"""Its cases for the contract suite."""

from mlx_engines import Audio
from tests.contract.cases import Case
from tests.models.chatterbox.cases import speech

_CLIP = Audio(speech(24_000, "spanish")[:30_000], 24_000)
_CLONED = {"voice_sample": _CLIP, "voice_text": "the boat", "max_tokens": 6, "steps": 2}
_OTHERS = ({"voice_text": None, "max_tokens": 3}, {"instruct": "Sad.", "temperature": 0, "max_tokens": 8})
CASES = [
    Case("cosyvoice", "3", _CLONED, _OTHERS),
    Case("cosyvoice", "2", _CLONED, _OTHERS),
    Case(
        "cosyvoice",
        "300m-instruct",
        {"max_tokens": 8, "steps": 2},
        ({"voice_sample": _CLIP, "voice_text": "the boat"}, {"instruct": "Sad.", "voice": 1, "max_tokens": 5}),
    ),
]
