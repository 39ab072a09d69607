from contextlib import closing

import mlx_engines
from mlx_engines.runtime import worker
from tests.models.whisper.cases import CLIPS
from tests.support.waits import waits_per_frame


def test_a_token_waits_once_for_the_device(tiny):
    samples = mlx_engines.read_audio(CLIPS[1]).samples

    def generate(tokens):
        with closing(worker.iterate(tiny._model.read(samples, None))) as readings:
            assert any(len(reading.tokens) == tokens for reading in readings)

    assert waits_per_frame(generate) == 1
