"""Its cases for the contract suite."""

from tests.contract.cases import Case

_QUICK = {"min_frames": 5, "max_frames": 5}
_OTHERS = (
    {"voice": "leo", "cfg_scale": 1, "min_frames": 0, "max_frames": 3},
    {"local_transformer": False, "temperature": 2, "min_frames": 7, "max_frames": 7},
)
CASES = [
    Case("magpie", "v2602", _QUICK, _OTHERS),
    Case("magpie", "v2607", _QUICK, _OTHERS, tokens_in_a_step=2),
    # Its codec takes eight frames at a time.
    Case("magpie-coreml", "v2602", {"min_frames": 9, "max_frames": 9}, _OTHERS),
]
