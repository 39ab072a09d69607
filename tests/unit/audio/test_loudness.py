import numpy as np
import pytest
import soxr

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.loudness import CEILING, Leveller


def tone(amplitude, rate=16000, seconds=10):
    return Audio((amplitude * np.sin(2 * np.pi * 997 * np.arange(round(seconds * rate)) / rate)).astype("f"), rate)


def lufs(audio):
    """By BS.1770, a full-scale sine of 997 Hz in one channel reads -3.01, which is also its level in dB."""
    return 10 * np.log10(np.mean(np.square(audio.samples)))


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 48000])
def test_each_voice_reaches_the_target(rate):
    leveller = Leveller(-20)
    for voice, amplitude in [("quiet", 0.01), ("loud", 1.2), ("quiet", 0.01)]:
        assert lufs(leveller.level(tone(amplitude, rate), voice)) == pytest.approx(-20, abs=0.2)


def test_a_quiet_line_stays_quieter_than_the_same_voices_others():
    leveller = Leveller(-20)
    loud, quiet = (lufs(leveller.level(audio, "one")) for audio in (tone(0.2, seconds=30), tone(0.1, seconds=1)))
    assert loud - quiet == pytest.approx(6, abs=0.3)


def test_peaks_are_limited_between_samples_too_and_the_rest_stays_in_place():
    audio = tone(0.02)
    audio.samples[4000::16000] = audio.samples[4001::16000] = 0.3
    samples = Leveller(-14).level(audio, "one").samples
    assert len(samples) == len(audio.samples)
    assert 0.9 * CEILING < np.abs(soxr.resample(samples, 1, 8)).max() < 1.02 * CEILING
    assert lufs(Audio(samples, 16000)) == pytest.approx(-14, abs=0.3)
    assert np.corrcoef(samples[8000:16000], audio.samples[8000:16000])[0, 1] > 0.999


@pytest.mark.parametrize("audio", [tone(0), tone(1e-5), tone(0.5, seconds=0)])
def test_silence_is_not_raised(audio):
    np.testing.assert_array_equal(Leveller(-14).level(audio, "one").samples, audio.samples)


@pytest.mark.parametrize("length", [1, 50, 3000])
def test_a_loud_scrap_keeps_its_length_under_the_ceiling(length):
    samples = Leveller(-14).level(Audio(np.full(length, 3, np.float32), 16000), "one").samples
    assert len(samples) == length and 0 < np.abs(samples).max() <= CEILING + 1e-6
