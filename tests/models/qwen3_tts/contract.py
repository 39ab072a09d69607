"""Its cases for the contract suite."""

from mlx_engines import Audio
from tests.contract.cases import Case
from tests.models.qwen3_tts.cases import clip

_CLONED = {"voice_sample": Audio(clip(26_000, 24_000), 24_000), "voice_text": "the boat", "max_frames": 4}
CASES = [
    Case(
        "qwen3-tts", "1.7b-base", _CLONED, ({"voice_text": None, "max_frames": 2}, {"temperature": 0, "max_frames": 6})
    ),
    Case(
        "qwen3-tts",
        "1.7b-customvoice",
        {"max_frames": 4},
        ({"instruct": "Sad.", "max_frames": 2}, {"voice": "Vivian", "subtalker_top_k": 2, "max_frames": 6}),
    ),
]
