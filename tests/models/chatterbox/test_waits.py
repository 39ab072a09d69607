from unittest import mock

import mlx.core as mx
import pytest

from mlx_engines.models.chatterbox import decoding
from tests.models.chatterbox.twin import VARIANTS
from tests.support.waits import waits_per_frame


@pytest.mark.filterwarnings("ignore:the speech for")
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_token_waits_once_for_the_device(variant, loaded):
    choose, silence = decoding.choose, 3 if variant == "turbo" else 0

    def never_the_stop(*arguments):
        return mx.remainder(choose(*arguments), decoding.START)

    def generate(tokens):
        # The watermark waits for each block that its resampler gives, however many tokens that holds.
        options = {"language": "en", "seed": 1, "steps": 1, "watermark": False}
        with mock.patch.object(decoding, "choose", never_the_stop):
            audio = loaded(variant).synthesize("Hello there.", max_tokens=tokens, **options)
        assert len(audio.samples) == (tokens + silence) * 960

    assert waits_per_frame(generate, few=2, many=6) == 1
