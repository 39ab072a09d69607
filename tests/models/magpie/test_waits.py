import pytest

from tests.models.magpie.cases import TEXT
from tests.support.waits import waits_per_frame


@pytest.mark.filterwarnings("ignore:a sentence was cut off")
@pytest.mark.parametrize(("variant", "frames_in_a_step"), [("v2602", 1), ("v2607", 2)])
def test_a_step_waits_once_for_the_device(variant, frames_in_a_step, exact):
    def generate(frames):
        assert (
            len(exact(variant).synthesize(TEXT, seed=1, min_frames=frames, max_frames=frames).samples) == frames * 1024
        )

    assert waits_per_frame(generate) == 1 / frames_in_a_step
