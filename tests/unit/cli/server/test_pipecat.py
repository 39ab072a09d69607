"""Pipecat's text-to-speech service, with nothing changed but its base URL."""

import numpy as np
import pytest

import mlx_engines
from mlx_engines.synthesis import request
from tests.support.environments import Environment
from tests.unit.cli.server.clients import TEXT

PIPECAT = Environment("pipecat", [["pipecat-ai[openai]==1.15.0"]], torch=False)


@pytest.mark.reference
def test_pipecat_speaks_with_the_voice_that_the_operator_chose(start, twin_bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(request, "new_seed", lambda: 1)  # pipecat cannot send one
    server, output = start(policy={"aliases": {"nova": "bo"}}), tmp_path / "speech.pcm"
    assert PIPECAT.run("tests.unit.cli.server.pipecat_runner", server.url, "nova", TEXT, output).split() == ["24000"]
    expected = mlx_engines.load(twin_bundle).synthesize(TEXT, voice="bo", seed=1, sample_rate=24000)
    np.testing.assert_allclose(np.fromfile(output, "<i2") / 32768, expected.samples, atol=1e-4)
