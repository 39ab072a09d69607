"""Its cases for the contract suite."""

from tests.contract.cases import Case
from tests.models.fish.checks import voice

CASES = [Case("fish", "s2-pro", {"max_frames": 4}, (voice(1) | {"max_frames": 2}, {"temperature": 0, "max_frames": 6}))]
