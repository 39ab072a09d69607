"""What both sides of Whisper's parity tests work on."""

from pathlib import Path

import numpy as np

# The first two sentences in Piper's default voice, and eSpeak NG's own voice in Spanish.
CLIPS = [Path(__file__).parent / "expected" / f"whisper-{name}.flac" for name in ("one", "two", "spanish")]
VOICES = ("en_US-ljspeech-medium", "en_US-john-medium")
SENTENCES = (
    "The ferry leaves at noon.",
    "Close the window, please. It is getting cold in here, and the baby is asleep.",
    "Nobody expected the bridge to last another winter.",
    "She bought twelve eggs and a pound of butter.",
    "Could you tell me where the nearest pharmacy is?",
    "The committee postponed its decision until Thursday.",
    "A thin layer of frost covered the orchard.",
    "Turn left at the church, then follow the canal for two miles.",
    "His grandmother repaired clocks for a living.",
    "Why did the engine stall on the hill?",
    "Photosynthesis turns sunlight into chemical energy.",
    "We sold the piano. Nobody had played it for years.",
    "The jury listened carefully to every witness.",
    "Bring a warm coat, because the nights are bitter.",
    "Thunder rolled across the valley long after midnight.",
    "The recipe calls for ginger, garlic and a little honey.",
    "Our train was delayed by forty minutes.",
    "Seven geese waddled through the muddy yard.",
    "I never said that the plan was perfect.",
    "The museum acquired a rare bronze statue.",
    "Please sign both copies and return one to the office.",
    "Volcanic ash grounded flights throughout the region.",
    "What a remarkable view!",
    "The surgeon washed her hands and put on fresh gloves.",
    "Moths had eaten holes in the curtains.",
    "He whistled while he painted the fence.",
    "Interest rates rose sharply in the spring.",
    "The library closes early on Saturdays.",
)
# Spanish and German phonemes in an English voice: speech that Whisper is unsure of.
FOREIGN = (
    "bwˈenos dˈias, sɛnjˈoɾa. mˈutʃas ɡɾˈasjas poɾ la komˈida.",
    "ɡˈuːtən mˈɔɾɡən, ɪç hˈɑːbə hˈɔøtə kˈaɪnə tsˈaɪt.",
)

# By name: which clip, and how it is read.
STEERED = {
    "prompted": (0, {"prompt": "WE TOOK THE FERRY TO CALAIS."}),
    "translated": (2, {"task": "translate"}),
}
OPENINGS = {
    "plain": {},
    "translated": {"task": "translate"},
    "prompted": {"prompt": " Zoë's ferry\n"},
    "carried": {"prompt": "Zoë's ferry", "carry_prompt": True},
    "too long": {"prompt": " ".join(map(str, range(300)))},
}
# What the decoder gives in turn: text, mean log-probability, and the probability of no speech.
_GOOD = " Yes.", -0.5, 0
FALLBACKS = {
    "sure enough": [(" Yes.", -1, 0)],
    "unsure": [(" Yes.", -1.01, 0.6), _GOOD],
    "silent": [(" Yes.", -1.01, 0.61), _GOOD],
    "a little repetitive": [(" so" * 10, -0.1, 0), _GOOD],
    "repetitive": [(" so" * 12, -0.1, 0.9), (" so" * 12, -0.1, 0.9), _GOOD],
    "hopeless": [(" Yes.", -2, 0)],
}
SPELT = (" It's $3.50,  isn't it?\n\n", " Zoë's Straße — ½", "今天天气很好。ありがとう", " Привет, мир! مرحبا नमस्ते 🙂")
# The decoder's layers and heads, and the languages.
SHAPES = {
    "tiny": (4, 6, 99),
    "base": (6, 8, 99),
    "small": (12, 12, 99),
    "medium": (24, 16, 99),
    "large-v3": (32, 20, 100),
    "large-v3-turbo": (4, 20, 100),
}

# size, hop, window length, centred, padding mode
STFTS = ((400, 160, 400, True, "reflect"), (64, 16, 40, True, "constant"), (30, 7, 30, False, "reflect"))
# rate, size, bands, low, high, scale, equal area
FILTERS = (
    (16_000, 400, 128, 0, 8000, "slaney", True),
    (24_000, 1920, 80, 0, 8000, "slaney", True),
    (22_050, 512, 40, 20, 11_025, "htk", False),
)
THINNED = {"mel": np.s_[:400:5], "encoding": np.s_[::50], "logits": np.s_[:, ::97]}  # keeps the committed file small


def signal():
    return np.random.default_rng(0).uniform(-0.5, 0.5, (2, 1601)).astype(np.float32)


def score_matrices():
    random = np.random.default_rng(0)
    return [random.standard_normal(shape) for shape in ((1, 1), (1, 5), (5, 1), (9, 40), (40, 9), (30, 200))]
