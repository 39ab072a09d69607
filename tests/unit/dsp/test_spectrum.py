"""Against torch's STFT and transformers' filter banks."""

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.dsp.spectrum import hann, mel_filters, stft
from tests.models.whisper.cases import FILTERS, STFTS, signal
from tests.support.parity import assert_module_matches, committed

EXPECTED = committed("spectra")


def spectrum(number, periodic=True):
    size, hop, length, centred, mode = STFTS[number]
    window = hann(length, periodic=periodic)
    ours = np.array(stft(mx.array(signal()), size, hop, window=window, padding=None if centred else 0, pad_mode=mode))
    return np.stack([ours.real, ours.imag], axis=-1)


@pytest.mark.parametrize("number", range(len(STFTS)))
def test_stft(number):
    assert_module_matches(spectrum(number), EXPECTED[f"stft.{number}"])
    with pytest.raises(AssertionError):
        assert_module_matches(spectrum(number, periodic=False), EXPECTED[f"stft.{number}"])


@pytest.mark.parametrize("number", range(len(FILTERS)))
def test_mel_filters(number):
    *arguments, scale, equal_area = FILTERS[number]
    ours = mel_filters(*arguments, scale=scale, equal_area=equal_area)
    np.testing.assert_allclose(ours, EXPECTED[f"filters.{number}"], rtol=1e-6, atol=1e-9)


def test_a_signal_shorter_than_a_frame_has_no_frames():
    assert stft(mx.ones(10), 16, 4, padding=0).shape == (0, 9)
