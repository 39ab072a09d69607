"""What both sides of IndexTTS's parity tests are given, from text and a clip to audio."""

from dataclasses import dataclass, field

import numpy as np

from tests.models.chatterbox.cases import speech
from tests.support.values import normal

LOGIT_STRIDE, SAMPLE_STRIDE = 64, 7  # one in this many is kept


@dataclass(frozen=True)
class Case:
    text: str
    clip: tuple  # a rate, and the recordings to join
    options: dict = field(default_factory=dict)
    tokens: int = 10  # at most
    seed: int = 0  # of the noise


_SHORT, _OTHER = (44_100, "spanish"), (24_000, "two")
LONG = (16_000, "one", "two", "spanish", "one", "two")  # more than the 15 s that versions 2 and 2.5 hear
CASES = {
    "2.5": {
        "cloned": Case("Row on, the tide is out.", _SHORT, tokens=40),
        "clip": Case(
            "快走，去银<行|HANG2>。", _SHORT, {"language": "zh", "emotion_sample": LONG, "emotion_strength": 0.6}
        ),
        "weights": Case("Hola.", _SHORT, {"language": "es", "emotion": {"sad": 0.5, "calm": 0.33333}, "speed": 1.3}),
    },
    "2": {
        "cloned": Case("Row on, the tide is out.", _SHORT, tokens=40),
        "clip": Case("Row on.", _SHORT, {"emotion_sample": _OTHER, "beams": 2, "length_penalty": 1.0}),
        "weights": Case(
            "快走，去银hang2。", _SHORT, {"language": "zh", "emotion": {"happy": 0.77777}, "emotion_strength": 0.7}
        ),
    },
    "1.5": {
        "cloned": Case("Row on, the tide is out.", _SHORT, tokens=40),
        "long": Case("快走，去银hang2。", LONG, {"language": "zh", "top_k": 5, "repetition_penalty": 2.0}),
    },
}
# Too slow for every run.
LONG_VOICE = Case("Row on.", LONG)


def samples(clip):
    """From its first loud sample to its last, so that we trim nothing."""
    whole = speech(*clip)
    loud = np.flatnonzero(np.abs(whole) > 0.1)
    return whole[loud[0] : loud[-1]]


def module_inputs(features, width, version):
    """For the GPT's parts, each alone."""
    return {
        "features": normal("features", (1, 41, features)),
        "style": normal("style", (1, 192)),
        "speaker": normal("speaker", (1, 1 if version == "2.5" else 32, width)),
        "emotion": normal("emotion", (1, width)),
    }


IDS, CODES, LANGUAGE = [9, 4, 17, 17, 30], [5, 8191, 52, 1, 700, 700, 33], 3
# For version 1.5, whose silent code is 52: 30 of them, which are left, and 31, which are not.
SILENCES = ([7, *[52] * 30, 9], [*[52] * 11, 7, *[52] * 10, 7, 7, *[52] * 9, 8, 52])
