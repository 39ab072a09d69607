"""HiFT for CoreML, as two functions over windows of mel frames."""

import mlx.core as mx

from mlx_engines.converters.conversion import Tier
from mlx_engines.networks.s3.hift import Hift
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
    "pitch × h × hop / sample rate, modulo 1: sum it in double precision. "
)
_RANDOM_START = "It starts at 0 for the first harmonic, and anywhere for the others."
_ZERO_START = "It starts at 0."


def hift_components(hift: Hift, remark: str = "") -> list[Component]:
    """`remark` ends the vocoder's usage."""

    def predict(mel: mx.array) -> dict[str, mx.array]:
        return {"pitch": hift.pitch(mel)}

    def vocode(mel: mx.array, pitch: mx.array, phases: mx.array, noise: mx.array) -> dict[str, mx.array]:
        spectrum = hift.spectrum(hift.source(pitch, phases, noise))
        return {"audio": hift(mel, spectrum, slice(0, _FRAMES), Carry(final=True))}

    mel = Port((1, _FRAMES, hift.conv_pre.weight.shape[2]), "the flow's output")
    noise = "standard normal" if hift.noise_start is None else "uniform between 0 and 1"
    pitch_margin = max(sum(conv.history for conv in hift.pitch_convs), sum(conv.lookahead for conv in hift.pitch_convs))
    return [
        Component(
            name="pitch",
            function=predict,
            inputs={"mel": mel},
            outputs={"pitch": "hertz, for each frame"},
            usage=_WINDOWS.strip(),
            facts={"frames": _FRAMES, "margin": pitch_margin},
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
                "noise": Port((1, _FRAMES * hift.hop, hift.harmonics), f"{noise}, equal where windows overlap"),
            },
            outputs={"audio": "mono samples"},
            usage=_WINDOWS + _PHASES + (_RANDOM_START if hift.sines == "running" else _ZERO_START) + remark,
            facts={"frames": _FRAMES, "margin": max(hift.history, hift.lookahead) + 2, "hop": hift.hop},
            tier=Tier.WAVEFORM,
            half=False,
        ),
    ]
