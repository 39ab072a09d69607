from mlx_engines.models.gpt_sovits import gpt
from tests.models.gpt_sovits.comparison import VOICE, given_phones
from tests.support.waits import waits_per_frame


def test_a_token_waits_once_for_the_device(models, monkeypatch):
    def generate(tokens):
        monkeypatch.setattr(gpt, "_FEWEST_TOKENS", tokens)  # a twin ends as soon as it may
        with given_phones():
            assert len(models("v2Pro").synthesize("Text.", seed=1, top_p=0.9, **VOICE).samples) == tokens * 1280

    assert waits_per_frame(generate) == 1
