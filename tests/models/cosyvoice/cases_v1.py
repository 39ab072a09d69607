"""The inputs that CosyVoice 1's parts and their reference are both given."""

from typing import NamedTuple

import numpy as np

from tests.support.values import normal

NOISE_SEED = 3
_WORDS = (" the", " and", "ing", "er", "ll", "end", "prompt", ".<", "你", "好", "。", "の", "요")
TEXTS = (
    "The harbour master's counting the boats, and they're all  there.",
    "<|zh|>你好，我是通义生成式语音大模型。",
    "<|ja|>東京の空は、今日も青い。",
    "<|yue|>我哋一齊去飲茶啦！",
    "<|ko|>안녕하세요, 오늘 날씨가 좋네요.",
    "<|en|>Ça coûte 3,50 € — naïve 🙂\r\n\tend ",
    "A fiery, passionate rebel leader.<endofprompt>",
    "A calm narrator.<|endofprompt|>",
    "他展现了<strong>勇气</strong>[breath]，<laughter>well</laughter> [laughter] <|jp|>",
)


class Prompt(NamedTuple):
    """Of the language model. After it, `steps` given tokens are fed one at a time."""

    text: int
    has_speaker: bool
    speech: int
    steps: int


class Segment(NamedTuple):
    """Of the flow."""

    prompt_tokens: int
    prompt_frames: int
    tokens: int


PROMPTS = {
    "clone": Prompt(9, True, 240, 12),  # its steps pass 256 positions, where the caches grow
    "preset": Prompt(5, True, 0, 6),
    "instruct": Prompt(14, False, 0, 9),
}
# The first and last 20 tokens are stretched apart from the rest once there are more than 40.
SEGMENTS = {
    "clone": Segment(13, 21, 57),
    "preset": Segment(0, 0, 40),
    "shortest middle": Segment(0, 0, 41),
    "one token": Segment(0, 0, 1),
}
STRETCHES = ((1500, 2583), (1460, 2515))  # of a 30-second prompt, and of the middle of a 30-second segment


def subwords():
    """The small vocabulary's bytes, by id. A word's every beginning is a subword."""
    beginnings = (word.encode()[:end] for word in _WORDS for end in range(2, len(word.encode()) + 1))
    return [bytes([byte]) for byte in range(256)] + list(dict.fromkeys(beginnings))


def ids(name, count, limit=4096):
    return (np.abs(normal(name, (1, count))) * 1e6).astype(np.int32) % limit


def speaker(name):
    return normal(f"{name} speaker", (1, 192), 3)


def prompt_inputs(name):
    """Text ids, the speaker or None, the prompt's speech tokens, and the tokens that follow."""
    case = PROMPTS[name]
    voice = speaker(name) if case.has_speaker else None
    return ids(f"{name} text", case.text, 512), voice, ids(f"{name} speech", case.speech), ids(name, case.steps)


def flow_inputs(name):
    """The prompt's tokens, the segment's, the prompt's mel and the speaker."""
    case = SEGMENTS[name]
    mel = normal(f"{name} mel", (1, case.prompt_frames, 80), 2, -5)
    return ids(f"{name} prompt", case.prompt_tokens), ids(name, case.tokens), mel, speaker(name)


def estimator_input(frames):
    """The state, the content, the speaker, which is the same in every frame, and the known mel."""
    x = normal(f"estimator {frames}", (1, frames, 320))
    x[:, :, 160:240] = x[:, :1, 160:240]
    return x


def signal(length):
    return normal("signal", (1, length, 1))
