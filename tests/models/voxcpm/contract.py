"""Its cases for the contract suite."""

from mlx_engines import Audio
from tests.contract.cases import Case
from tests.models.voxcpm.cases import clip

_CLONED = {"voice_sample": Audio(clip(16_000, 1.1), 16_000), "voice_text": "The boat."}
_BRIEF = {"max_frames": 4, "steps": 3}
# Version 1 decodes in the same way, but for two sums in place of concatenations.
CASES = [Case("voxcpm", "2", _BRIEF, (_CLONED | {"max_frames": 2}, {"instruct": "Sad.", "steps": 2, "cfg_scale": 3}))]
CASES += [
    Case("voxcpm", variant, _BRIEF, (_CLONED | {"max_frames": 2}, {"steps": 2, "cfg_scale": 3}), optional=True)
    for variant in ("1.5", "0.5b")
]
