"""What the speaker encoder of the Base models, an ECAPA-TDNN without batch norms, listens to."""

import mlx.core as mx

from mlx_engines.dsp.spectrum import mel_filters, power, stft

RATE = 24_000
_FRAME, _HOP, _BANDS = 1024, 256, 128


def log_mel(samples: mx.array) -> mx.array:
    magnitudes = mx.sqrt(power(stft(samples, _FRAME, _HOP, padding=(_FRAME - _HOP) // 2)) + 1e-9)
    return mx.log(mx.maximum(magnitudes @ mx.array(mel_filters(RATE, _FRAME, _BANDS)), 1e-5))
