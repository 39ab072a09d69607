"""What Chatterbox exports to CoreML: HiFT, as two functions over windows of mel frames."""

import mlx.core as mx

from mlx_engines.converters.conversion import Tier
from mlx_engines.models.chatterbox.cloning import BANDS
from mlx_engines.models.chatterbox.model import Chatterbox
from mlx_engines.nn.export.declare import Component, Port
from mlx_engines.nn.streaming import Carry

_FRAMES = 96
_WINDOWS = (
    "Slide a window of `frames` frames over the utterance, the first starting at its start and the last ending at its "
    "end; pad a shorter utterance's mel with silence. Keep each window's output but for `margin` frames at any edge "
    "that is not the utterance's. "
)
_PHASES = (
    "A frame has `hop` samples. For harmonic h, counted from 1, `phases` advances from one frame to the next by "
    "pitch × h × hop / sample rate, modulo 1: sum it in double precision. It starts at 0 for the first harmonic, and "
    "anywhere for the others. The audio has no watermark."
)


def components(chatterbox: Chatterbox) -> list[Component]:
    hift = chatterbox.vocoder

    def predict(mel: mx.array) -> dict[str, mx.array]:
        return {"pitch": hift.pitch(mel)}

    def vocode(mel: mx.array, pitch: mx.array, phases: mx.array, noise: mx.array) -> dict[str, mx.array]:
        spectrum = hift.spectrum(hift.source(pitch, phases, noise))
        return {"audio": hift(mel, spectrum, slice(0, _FRAMES), Carry(final=True))}

    mel = Port((1, _FRAMES, BANDS), "the flow's output")
    return [
        Component(
            name="pitch",
            function=predict,
            inputs={"mel": mel},
            outputs={"pitch": "hertz, for each frame"},
            usage=_WINDOWS.strip(),
            facts={"frames": _FRAMES, "margin": sum(conv.lookahead for conv in hift.pitch_convs)},
            tier=Tier.WIDE,
            half=False,
        ),
        Component(
            name="vocoder",
            function=vocode,
            inputs={
                "mel": mel,
                "pitch": Port((1, _FRAMES, 1), "from the `pitch` function"),
                "phases": Port((1, _FRAMES, hift.harmonics), "cycles before each frame"),
                "noise": Port((1, _FRAMES * hift.hop, hift.harmonics), "standard normal, equal where windows overlap"),
            },
            outputs={"audio": "mono samples"},
            usage=_WINDOWS + _PHASES,
            facts={"frames": _FRAMES, "margin": hift.lookahead + 2, "hop": hift.hop},
            tier=Tier.WAVEFORM,
            half=False,
        ),
    ]
