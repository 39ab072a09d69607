"""What both sides of Qwen3-TTS's parity tests are given."""

import numpy as np

FRAMES = {"small": 8, "full": 4}  # at most, in a case
MEL_STRIDE = 7  # of the frames that are kept from a small twin
LANGUAGES = {"en": "english", "zh": "chinese", "ja": "japanese", "ko": "korean", "de": "german", "fr": "french"}
LANGUAGES |= {"ru": "russian", "pt": "portuguese", "es": "spanish", "it": "italian"}

# By variant and name. `clip` is a sample's length and rate.
CASES = {
    "0.6b-customvoice": {
        "preset": {"text": "Hello, the boat's in.", "voice": "ryan", "language": "en"},
        "dialect": {"text": "船到了。", "voice": "eric", "language": "zh"},
    },
    "1.7b-customvoice": {
        "instructed": {"text": "Das Boot ist da.", "voice": "vivian", "language": "de", "instruct": "Slow and low."},
    },
    "1.7b-voicedesign": {
        "designed": {"text": "The boat is in.", "instruct": "An old sailor, hoarse and calm."},
    },
    "0.6b-base": {
        "sound": {"text": "Hi.", "language": "en", "clip": (20_011, 16_000)},
        # More frames than text, then more text than frames.
        "transcript": {"text": "Hi.", "language": "en", "clip": (50_003, 24_000), "voice_text": "the boat is in"},
        "long": {"text": "La marée est basse ce soir, et le bateau reste au port.", "language": "fr"}
        | {"clip": (26_000, 24_000), "voice_text": "Quelqu'un frappe doucement."},
    },
}
CASES["1.7b-base"] = {"transcript": CASES["0.6b-base"]["transcript"]}

SAMPLING = {"temperature": 0.7, "top_k": 20, "top_p": 0.8, "repetition_penalty": 1.4}
RULED_OUT = -99.0  # stands for minus infinity in committed scores

TEXTS = [
    "Hello, the boat's in and the tide is out.",
    "We'LL see, won’t we? 'Tis Dr. McAdam's iPhone: 1,204.50 €.",
    "请把 USB 线插到 laptop 上。",
    "船は明日の朝、港を出ます。",
    "배는 내일 아침에 떠납니다.",
    "Größere Schiffe müssen draußen warten.",
    "L'été dernier, où étiez-vous ? E\u0301te\u0301.",
    "Лодка уходит на рассвете.",
    "Não há ninguém à beira-mar.",
    "¿Cuándo zarpará el barco, señor?",
    "Perché la città è così silenziosa?",
    '"Two  spaces," a\ttab, a/b, नमस्ते and 🚣.',
]


def clip(length, rate):
    """A gliding buzz with some hiss, loud from end to end."""
    time = np.arange(length) / rate
    phase = 2 * np.pi * (140 * time + 12 * np.sin(5 * time))
    buzz = sum(np.sin(k * phase) * (1.2 + np.sin(k + 9 * time)) / k for k in range(1, 20))
    return (0.1 * buzz + 0.02 * np.random.default_rng(length).standard_normal(length)).astype(np.float32)


def codes(frames, books, size):
    return np.random.default_rng(frames).integers(size, size=(1, frames, books), dtype=np.int32)
