import pytest

from mlx_engines.models.qwen3_tts import talker
from tests.support.waits import waits_per_frame


@pytest.mark.filterwarnings("ignore:a sentence was cut off")
def test_a_frame_waits_once_for_the_device(load, monkeypatch):
    monkeypatch.setattr(talker, "_MIN_FRAMES", 100)
    tts = load("0.6b-customvoice")

    def generate(frames):
        assert len(tts.synthesize("Row on.", seed=1, top_p=0.9, max_frames=frames).samples) == frames * 1920

    assert waits_per_frame(generate) == 1
