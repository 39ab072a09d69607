"""Its cases for the contract suite."""

from mlx_engines import Audio
from tests.contract.cases import Case
from tests.models.f5_tts.cases import TRANSCRIPT, recording

_CLIP = Audio(*recording("one"))
_OTHER_CLIP = Audio(_CLIP.samples[::-1] / 4, _CLIP.sample_rate)
_QUICK = {"voice_sample": _CLIP, "voice_text": TRANSCRIPT, "steps": 1, "speed": 2}
_OTHERS = ({"guidance": 0, "steps": 2}, {"voice_sample": _OTHER_CLIP, "sway": 0.5})
_TEXTS = ("Row on, for the tide is out.", "Mind your step.", "Oh.")
CASES = [
    Case("f5-tts", variant, _QUICK, _OTHERS, _TEXTS, tokens_in_a_step=0, has_voice_encoder=False)
    for variant in ("v1-base", "e2-base")
]
