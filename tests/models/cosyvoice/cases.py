"""What both sides of CosyVoice's parity tests are given, from text or a recording to audio."""

from dataclasses import dataclass, field

import numpy as np

from tests.models.chatterbox.cases import speech

LOGIT_STRIDE, SAMPLE_STRIDE = 64, 7  # one in this many is kept


@dataclass(frozen=True)
class Case:
    text: str | None  # None converts `recording`
    clip: tuple | None = None  # a rate, and the recordings to join
    options: dict = field(default_factory=dict)
    tokens: int = 12  # at most
    recording: tuple | None = None


_SAID = {"voice_text": "the boat is in"}
_AT_24K, _AT_16K, _AT_44K = (24_000, "spanish"), (16_000, "two"), (44_100, "spanish")
_CONVERTED = Case(None, _AT_24K, recording=(22_050, "one", "one"))
CASES = {
    "3": {
        "transcript": Case("Row [breath] on.", _AT_24K, _SAID, tokens=60),
        "across": Case("报道[j][ǐ]予好评。", _AT_16K, {"language": "zh", "full_attention": True}),
        "instructed": Case("Hello.", _AT_44K, {"instruct": "Sad and slow.", "speed": 1.3}),
        "converted": _CONVERTED,
    },
    "2": {
        "transcript": Case("<strong>Row</strong> on.", _AT_24K, _SAID, tokens=60),
        "across": Case("船[laughter]到了。", _AT_16K, {"language": "zh", "full_attention": True}),
        "instructed": Case("Hello.", _AT_44K, {"instruct": "用四川话说", "speed": 0.8}),
        "converted": _CONVERTED,
    },
    "300m": {
        "transcript": Case("Row on.", _AT_24K, _SAID, tokens=45),
        "across": Case("你好。", _AT_16K, {"language": "zh"}),
        "converted": _CONVERTED,
    },
    "300m-sft": {"preset": Case("你好。", None, {"voice": "中文男", "language": "zh", "speed": 1.2})},
    "300m-instruct": {"instructed": Case("Row [breath] on.", None, {"voice": "英文男", "instruct": "An old sailor."})},
}

TEXTS = [
    "Hello, the boat's in and the tide is out.",
    "We'LL see, won’t we? 'Tis Dr. McAdam's iPhone: 1,204.50 €.",
    "请把 USB 线插到 laptop 上[breath]，<strong>好</strong>吗？",
    "レキシ テキ セカイ ニ オイ テ ワ、",
    "배는 내일 아침에 떠납니다.",
    "L'été dernier, où étiez-vous ? E\u0301te\u0301.",
    "Лодка уходит на рассвете.",
    "[noise][laughter] [cough]a[clucking][accent][quick_breath]<laughter>ha</laughter>",
    "[hissing][sigh][vocalized-noise][lipsmack][mn] [R][IY1][D] [j][ǐ] [ZH][a][ǜ] [unknown]",
]


def samples(clip):
    """Cut to whole tokens, since upstream does that for speech but not for conversion, and less the last, whose silence
    we would trim."""
    rate, *names = clip
    whole = speech(rate, *names)
    return whole[: (len(whole) // (rate // 25) - 1) * (rate // 25)]


def sampler_logits(size):
    """Rows for the sampler: flat, which `top_k` cuts, and peaked, which `top_p` does."""
    spreads = np.array([1, 2, 3, 4, 6, 9], np.float32)[:, None]
    return np.random.default_rng(size).standard_normal((len(spreads), size), "f") * spreads


# Their earlier tokens: the likeliest came this many steps ago.
SINCE = (1, 10, 11, 5, 30, 2)
# Silence between speech: runs of 5, 6 and 11.
SCRIPTED = [7, *[28] * 5, 9, *[1, 2] * 3, 11, 1, 2, 28, 29, 55, 248, 494, 2241, 2242, 2322, 2323, 13]
SCRIPTED += [token for silent in SCRIPTED[-12:-1] for token in (*[1] * 5, silent, silent + 3)]
