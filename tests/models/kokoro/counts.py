"""The work that `tests.benchmarks.counts` counts. A chunk is here a whole segment, less its LSTMs and its source."""

from mlx_engines.models.kokoro.model import STEPS_IN_A_FRAME
from tests.benchmarks.counts.hollow import zeros
from tests.benchmarks.counts.subjects import Subject, frames_of

VARIANT = "pth"
KERNELS = {"chunk": 751}


def subject(network, engine, rate):
    vocoder, text_proj = network.vocoder, network.decoder.text_proj

    def decode(span, carry):
        text = frames_of(span, text_proj.input_dims, text_proj.dtype)
        contour = zeros((1, STEPS_IN_A_FRAME * text.shape[1], 1))
        style = zeros((1, 1, network.styles.dims // 2), text.dtype)
        positions = text.shape[1] * network.samples_in_a_frame // vocoder.hop + 1
        spectrum = zeros((1, positions, vocoder.fft_size + 2))
        return vocoder(
            network.decoder(text, contour, contour, style).astype(spectrum.dtype),
            spectrum,
            style.astype(spectrum.dtype),
        )

    return Subject(rate / network.samples_in_a_frame, decode)
