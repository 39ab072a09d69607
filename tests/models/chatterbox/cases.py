"""What both sides are given."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import soundfile

MAX_TOKENS = 20
# Longer than the 6, 10 and 15 s that are cut from a clip: 17.9 s at 16 kHz, which is the rate of the recordings.
LONG = (16_000, "two", "spanish", "one", "two")


@dataclass(frozen=True)
class Sample:
    text: str
    clip: tuple | None = None  # for `speech`; None is the built-in voice
    options: dict = field(default_factory=dict)
    language: str = "en"


SAMPLES = {
    "english": [
        Sample("Hello there.", (22_050, "one")),
        Sample("Is it on?", None, {"exaggeration": 1.2, "cfg_weight": 0.3, "temperature": 1.3, "top_p": 0.9}),
        Sample("Oh.", LONG),
        Sample("it rang; I ran", (44_100, "two"), {"repetition_penalty": 1.5}),
        Sample("“Go,” he said.", (16_000, "one"), {"min_p": 0.2}),
        Sample("Wait... now!", (48_000, "spanish"), {"exaggeration": 0.25}),
        Sample("We’ll see.", (24_000, "spanish"), {"cfg_weight": 1.0}),
        Sample("The thin one.", (32_000, "two"), {"temperature": 0.5}),
    ],
    "multilingual": [
        Sample("Schön.", (16_000, "one"), language="de"),
        Sample("你好。", None, {"exaggeration": 0.8}, language="zh"),
        Sample("Très bien, merci.", (24_000, "spanish"), language="fr"),
    ],
    "multilingual-v3": [Sample("Hola, amigo.", (24_000, "spanish"), language="es")],
    "nano": [Sample("[happy] Yes! [laugh]", (22_050, "two", "one"))],
    "turbo": [
        Sample("Hi [chuckle], there.", LONG),
        Sample("Is it on?", None, {"top_k": 20, "top_p": 0.8, "repetition_penalty": 1.5}),
    ],
}
FAMILIES = {variant: variant for variant in SAMPLES} | {"multilingual-v3": "multilingual", "nano": "turbo"}
COMMITTED = 3  # how many of each variant's samples the small twins run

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
        ("da", "Rødgrød og æbler på én gang"),
        ("fi", "Hyvää yötä"),
        ("fr", "Où est l’hôtel, garçon ?"),
        ("it", "Perché è così?"),
        ("ms", "Selamat pagi"),
        ("nl", "Eén ijsje in België"),
        ("no", "Blåbærsyltetøy"),
        ("pt", "Não há lições"),
        ("sv", "Räksmörgås"),
        ("sw", "Habari za asubuhi"),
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


def speech(rate, *names):
    """Recordings of Piper, joined. At another rate than their own they are faster and higher, and fill the band."""
    folder = Path(__file__).parents[1] / "whisper/expected"
    return np.concatenate([soundfile.read(folder / f"whisper-{name}.flac", dtype="float32")[0] for name in names])


def clip(rate, seconds, pitch):
    """A vowel that glides and changes colour, over noise, after a quiet start."""
    generator = np.random.default_rng(int(pitch))
    time = np.arange(round(rate * seconds)) / rate
    phase = 2 * np.pi * np.cumsum(pitch * (1 + 0.2 * np.sin(5 * time))) / rate
    voice = sum(np.sin(k * phase) * np.sin(generator.uniform(2, 25) * time + k) ** 2 / k**0.7 for k in range(1, 24))
    hiss = generator.standard_normal(len(time)) * (0.02 + 0.3 * np.sin(9 * time) ** 8)
    return (0.15 * (voice + hiss) * np.where(time < 0.15, 0.04, 1)).astype(np.float32)


def faint():
    """Noise that fades through every spectrum's floor."""
    return (np.random.default_rng(3).standard_normal(4800) * np.geomspace(1e-3, 1e-7, 4800)).astype(np.float32)


def near_ties():
    """For the S3 tokenizer's quantiser: digits on both sides of where it rounds up."""
    return np.linspace(0.545, 0.555, 80, dtype=np.float32).reshape(1, 10, 8)


def noise(frames, channels):
    """The last frames are the same however many are asked for: Turbo draws its new frames apart from its prompt's."""
    return np.random.default_rng(channels).standard_normal((frames, channels), "f")[None, ::-1].copy()


OFFSETS = np.random.default_rng(1).uniform(-0.5, 0.5, 9).astype(np.float32)  # of the harmonics, in cycles


LONG_SPEECH = np.random.default_rng(2).integers(0, 6561, 100).tolist()  # four seconds, in place of T3's tokens
STRIDE = 11  # one in this many of their samples is kept


def long_pitch():
    """Thirty seconds, with unvoiced stretches."""
    frames = np.arange(1500)
    return ((170 + 90 * np.sin(frames / 23)) * np.where(frames % 200 < 180, 1, 0.02)).astype(np.float32)
