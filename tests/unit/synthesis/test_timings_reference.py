"""Word starts against wav2vec2's forced alignment. Run it with -rP for the figures."""

from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines.contract.events import Alignment
from tests.models.kokoro.environment import released
from tests.models.piper.cases import SENTENCES
from tests.support.word_starts import wav2vec2_starts
from tests.unit.synthesis.test_timings import HEARD, HEARD_STARTS

pytestmark = pytest.mark.reference


def check_starts(tts, label, **options):
    texts = [text for text in SENTENCES if not any(char.isdigit() for char in text)][:20]
    clips = [tts.synthesize(text, timings=True, seed=1, **options) for text in texts]
    expected = wav2vec2_starts(clips, [[word.text for word in clip.words] for clip in clips])
    errors = 1000 * (np.array([word.start for clip in clips for word in clip.words]) - np.concatenate(expected))
    median, ninetieth = np.percentile(np.abs(errors), [50, 90])
    print(f"{label}: {len(errors)} words, median {median:.0f} ms, 90% {ninetieth:.0f}, bias {np.median(errors):+.0f}")
    assert median <= 80


@pytest.mark.parametrize("options", [{}, {"speed": 1.4, "sample_rate": 48_000}], ids=str)
def test_pipers_durations(piper, options):
    check_starts(piper, f"Piper {options}", **options)


def test_kokoros_durations():
    check_starts(mlx_engines.load("kokoro", model=released()), "Kokoro")


def test_the_recorded_starts_are_wav2vec2s(piper):
    audio = piper.synthesize(HEARD, seed=1)
    script = piper._begin({}).script
    words = [word.spoken for line in script.read(HEARD) for word in script.spoken_words(line)]
    assert wav2vec2_starts([audio], [words])[0] == pytest.approx(HEARD_STARTS, abs=0.021)


def test_whispers_alignment(piper):
    generate = piper._model.engine.generate

    def unaligned(job):
        return (event for event in generate(job) if not isinstance(event, Alignment))

    with mock.patch.object(piper._model.engine, "generate", unaligned):
        check_starts(piper, "Whisper")
