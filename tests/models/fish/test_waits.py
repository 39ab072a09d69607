import pytest

from tests.support.waits import waits_per_frame


@pytest.mark.filterwarnings("ignore:a sentence was cut off")
def test_a_frame_waits_once_for_the_device(fish):
    def generate(frames):
        assert len(fish.synthesize("One here.", seed=4, max_frames=frames).samples) == frames * 2048

    assert waits_per_frame(generate, few=2, many=6) == 1
