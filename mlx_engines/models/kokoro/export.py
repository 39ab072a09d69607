"""What Kokoro exports to CoreML: its harmonic source, and its decoder with its vocoder."""

import mlx.core as mx

from mlx_engines.converters.conversion import Tier
from mlx_engines.models.kokoro.model import STEPS_IN_A_FRAME, Kokoro
from mlx_engines.nn.export.declare import Component, Port
from mlx_engines.nn.padding import Padding

FRAMES = 400
_WHOLE = "Give a whole segment of at most `frames` frames, with zeros after it in every input. "
_SOURCE = (
    "A frame has two steps of `hop` samples. For harmonic h, counted from 1, `phases` starts at 0 and advances from "
    "one step to the next by pitch × h × hop / sample rate, modulo 1: sum it in double precision."
)
_VOCODER = (
    "`spectrum` is the STFT of the segment's own samples from the `source` function: centred, mirrored at both ends, "
    "with a periodic Hann window of `fft_size` every `fft_hop` samples. Keep the first `count` × `hop` samples."
)


class _Counted(Padding):
    """One row, whose length is an input. At the last stage it has the centred STFT's further position."""

    def __init__(self, count: mx.array) -> None:
        super().__init__([FRAMES])
        self._count = count

    def valid(self, positions: int) -> mx.array:
        factor, further = divmod(positions, FRAMES)
        return mx.arange(positions) < (self._count * factor + further)[:, None]


def components(model: Kokoro) -> list[Component]:
    source, vocoder, text_proj = model.source, model.vocoder, model.decoder.text_proj

    def excite(pitch: mx.array, phases: mx.array, noise: mx.array) -> dict[str, mx.array]:
        return {"samples": source.samples(pitch, phases, noise)}

    def vocode(
        text: mx.array, pitch: mx.array, energy: mx.array, spectrum: mx.array, style: mx.array, count: mx.array
    ) -> dict[str, mx.array]:
        padding = _Counted(count)
        return {"audio": vocoder(model.decoder(text, pitch, energy, style, padding), spectrum, style, padding)}

    steps, samples = STEPS_IN_A_FRAME * FRAMES, FRAMES * model.samples_in_a_frame
    pitch = Port((1, steps, 1), "hertz, for each half frame")
    return [
        Component(
            name="source",
            function=excite,
            inputs={
                "pitch": pitch,
                "phases": Port((1, steps, source.harmonics.count), "cycles before each step"),
                "noise": Port((1, samples, source.harmonics.count), "standard normal"),
            },
            outputs={"samples": "the excitation"},
            usage=_WHOLE + _SOURCE,
            facts={"frames": FRAMES, "hop": vocoder.samples_in_a_step},
            tier=Tier.WIDE,
            half=False,
        ),
        Component(
            name="vocoder",
            function=vocode,
            inputs={
                "text": Port((1, FRAMES, text_proj.input_dims), "the text encoder's state at each frame"),
                "pitch": pitch,
                "energy": Port((1, steps, 1), "for each half frame"),
                "spectrum": Port((1, samples // vocoder.hop + 1, vocoder.fft_size + 2), "magnitudes, then angles"),
                "style": Port((1, 1, model.styles.dims // 2), "the first half of the voice's row"),
                "count": Port((1,), "the segment's frames", "int32"),
            },
            outputs={"audio": "mono samples"},
            usage=_WHOLE + _VOCODER,
            facts={
                "frames": FRAMES,
                "hop": model.samples_in_a_frame,
                "fft_size": vocoder.fft_size,
                "fft_hop": vocoder.hop,
            },
            tier=Tier.WAVEFORM,
            half=False,
        ),
    ]
