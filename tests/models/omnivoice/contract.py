"""Its cases for the contract suite."""

from mlx_engines import Audio
from tests.contract.cases import Case
from tests.models.f5_tts.cases import recording
from tests.models.omnivoice.cases import TRANSCRIPT

_CLONE = {"voice_sample": Audio(*recording("one")), "voice_text": TRANSCRIPT}
_OTHERS = (_CLONE | {"guidance": 0}, {"instruct": "female, whisper", "temperature": 1, "steps": 3})
_TEXTS = ("Row on, for the tide is out, and the wind is fair.", "Mind your step.", "Oh.")
CASES = [Case("omnivoice", "omnivoice", {"steps": 2, "speed": 3}, _OTHERS, _TEXTS, tokens_in_a_step=0)]
