"""Every default, limit and epsilon against transformers'."""

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.dsp import spectrum
from mlx_engines.models.whisper import generate, tokens
from mlx_engines.models.whisper.tokens import Reading
from tests.models.recorded_constants import epsilons
from tests.models.used_constants import check_norms, check_recorded, first_row, recorded
from tests.models.whisper.checks import checkpoint
from tests.support.environments import PIPER

_IDS = ("start", "end", "transcribe", "no_speech", "first_timestamp", "latest_first_timestamp", "suppressed")


def test_constants(tiny):
    engine = tiny._model.engine
    row = first_row(generate, lambda: list(engine.read(np.zeros(160, "f"), "en")))
    assert recorded("whisper")["constants"] == {
        "rate": tokens.RATE,
        "window": tokens.WINDOW,
        "frame": spectrum._WHISPER_FRAME,
        "hop": spectrum.WHISPER_HOP,
        "tick": tokens.TICK / tokens.RATE,
        "mel_floor": epsilons(spectrum.whisper_log_mel),
        "mel_of_silence": pytest.approx(spectrum.whisper_log_mel(mx.zeros(800), 80).max().item(), abs=1e-6),
        "max_length": row.limit + len(["start", "language", "task"]),
        **{name: getattr(engine.config, name) for name in _IDS},
    }


def test_we_have_the_papers_thresholds_for_silence_where_transformers_has_none():
    assert set(recorded("whisper")["thresholds"].values()) == {None}
    trials = ((0.6, -9), (0.601, -0.999), (0.601, -1))
    assert [Reading("en", [], log, no_speech).is_speech for no_speech, log in trials] == [True, True, False]


def test_norms(tiny):
    check_norms(tiny._model.network, recorded("whisper")["norms"])


@pytest.mark.reference
def test_transformers_still_records_the_same(tmp_path, regenerate):
    check_recorded("whisper", PIPER, [checkpoint("whisper-tiny")], tmp_path, regenerate)
