"""What both sides are given."""

from dataclasses import dataclass, field

import numpy as np

MAX_TOKENS = 20


@dataclass(frozen=True)
class Sample:
    text: str
    clip: tuple[int, float, float] | None = None  # rate, seconds and pitch; None is the built-in voice
    options: dict = field(default_factory=dict)
    language: str = "en"


SAMPLES = {
    "english": [
        Sample("Hello there.", (22_050, 1.11, 120)),
        Sample("Is it on?", None, {"exaggeration": 1.2, "cfg_weight": 0.3, "temperature": 1.3, "top_p": 0.9}),
        Sample("Oh.", (24_000, 1.0, 210)),
        Sample("it rang; I ran", (44_100, 1.05, 95), {"repetition_penalty": 1.5}),
        Sample("“Go,” he said.", (16_000, 1.2, 160), {"min_p": 0.2}),
        Sample("Wait... now!", (48_000, 1.0, 250), {"exaggeration": 0.25}),
        Sample("We’ll see.", (24_000, 1.03, 140), {"cfg_weight": 1.0}),
        Sample("The thin one.", (32_000, 1.0, 180), {"temperature": 0.5}),
    ],
    "multilingual": [
        Sample("Schön.", (22_050, 1.11, 120), language="de"),
        Sample("你好。", None, {"exaggeration": 0.8}, language="zh"),
        Sample("Très bien, merci.", (24_000, 1.0, 210), language="fr"),
    ],
    "multilingual-v3": [Sample("Hola, amigo.", (22_050, 1.11, 120), language="es")],
    "nano": [Sample("[happy] Yes! [laugh]", (22_050, 5.05, 120))],
    "turbo": [
        Sample("Hi [chuckle], there.", (22_050, 5.05, 120)),
        Sample("Is it on?", None, {"top_k": 20, "top_p": 0.8, "repetition_penalty": 1.5}),
    ],
}
FAMILIES = {variant: variant for variant in SAMPLES} | {"multilingual-v3": "multilingual", "nano": "turbo"}
COMMITTED = 2  # how many of each variant's samples the small twins run

_ENGLISH = [
    "the thing is on",
    "Wait... what: now; or - later… maybe — no – yes , fine",
    "“Quoted,” she said, ‘twice’.",
    "  spaces \t and\nlines  ",
    "Ends with a dash -",
    "It costs 12 (twelve) café!",
]
_TAGGED = [
    "So [laugh] then[cough] [clear throat] 你好 😀",
    "[sigh]",
    "[angry] a [fear] b [surprised] c [whispering] d [advertisement] e [dramatic] f [narration] g [crying] h",
    "[happy] i [sarcastic] j [shush] k [groan] l [sniff] m [gasp] n. [chuckle]",
]
# pkuseg's model is not at hand, so upstream is given these words for its segmenter's.
CHINESE_WORDS = [["你好", "。"], ["你好", ",", "世界", "。", "妤", "日", "曰", "ok", "."]]
TEXTS = {
    "english": [("en", text) for text in _ENGLISH],
    "turbo": [("en", text) for text in (*_ENGLISH, *_TAGGED)],
    "multilingual": [
        *(("en", text) for text in _ENGLISH),
        ("de", "Größe und Maß"),
        ("es", "¿Qué año es?"),
        ("pl", "Łódź, żółć."),
        ("tr", "İstanbul ılık."),
        ("el", "Καλημέρα κόσμε"),
        ("ru", "Ёжик пошёл домой."),
        ("he", "שלום עולם"),
        ("ar", "مرحبا بالعالم"),
        ("hi", "नमस्ते दुनिया"),
        ("ko", "안녕하세요, 세계!"),
        ("zh", "你好，世界。妤 日 曰 OK"),
        ("ja", "今日は花がとても綺麗ですね、テレビの部屋。"),
        ("ja", "ひらがなとカタカナだけ"),
    ],
}


def clip(rate, seconds, pitch):
    """A vowel that glides and changes colour, over noise, after a quiet start."""
    generator = np.random.default_rng(int(pitch))
    time = np.arange(round(rate * seconds)) / rate
    phase = 2 * np.pi * np.cumsum(pitch * (1 + 0.2 * np.sin(5 * time))) / rate
    voice = sum(np.sin(k * phase) * np.sin(generator.uniform(2, 25) * time + k) ** 2 / k**0.7 for k in range(1, 24))
    hiss = generator.standard_normal(len(time)) * (0.02 + 0.3 * np.sin(9 * time) ** 8)
    return (0.15 * (voice + hiss) * np.where(time < 0.15, 0.04, 1)).astype(np.float32)


def noise(frames, channels):
    """The last frames are the same however many are asked for: Turbo draws its new frames apart from its prompt's."""
    return np.random.default_rng(channels).standard_normal((frames, channels), "f")[None, ::-1].copy()


OFFSETS = np.random.default_rng(1).uniform(-0.5, 0.5, 9).astype(np.float32)  # of the harmonics, in cycles


def long_pitch():
    """Thirty seconds, with unvoiced stretches."""
    frames = np.arange(1500)
    return ((170 + 90 * np.sin(frames / 23)) * np.where(frames % 200 < 180, 1, 0.02)).astype(np.float32)
