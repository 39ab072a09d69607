"""Matcha-TTS's log-mel, which the S3 flows are prompted with and predict."""

from dataclasses import dataclass

import mlx.core as mx

from mlx_engines.dsp.spectrum import mel_filters, power, stft


@dataclass(frozen=True)
class MelConfig:
    sample_rate: int
    n_fft: int
    hop_size: int
    num_mels: int = 80
    fmin: float = 0
    fmax: float | None = None


def matcha_log_mel(x: mx.array, config: MelConfig) -> mx.array:
    """(..., samples) to (..., samples // hop_size, num_mels)."""
    spectrum = stft(x, config.n_fft, config.hop_size, padding=(config.n_fft - config.hop_size) // 2)
    filters = mel_filters(config.sample_rate, config.n_fft, config.num_mels, config.fmin, config.fmax)
    return mx.log(mx.maximum(mx.sqrt(power(spectrum) + 1e-9) @ mx.array(filters), 1e-5))
