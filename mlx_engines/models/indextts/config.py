"""An IndexTTS bundle's `config.json`, and the options of a request."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from mlx_engines.audio.clip import Audio
from mlx_engines.models.indextts.acoustics import AcousticConfig
from mlx_engines.models.indextts.flow_defaults import GUIDANCE, STEPS
from mlx_engines.nn.decoder import LanguageModelConfig


@dataclass(frozen=True, kw_only=True)
class Options:
    temperature: float
    beams: int = 3
    top_k: int = 30
    top_p: float = 0.8
    repetition_penalty: float = 10
    length_penalty: float = 0
    max_tokens: int | None = None  # None for a limit by the text's length
    steps: int = STEPS
    guidance: float = GUIDANCE
    speed: float = 1
    emotion: Sequence[float] | None = None
    emotion_sample: Audio | None = None
    emotion_text: str | None = None  # `emotion` holds what has been read from it
    emotion_strength: float = 1


@dataclass(frozen=True, kw_only=True)
class Version:
    """What upstream's code says of a version, and its files do not."""

    temperature: float
    most_codes: int  # in a segment, by default
    code_rate: float  # in a second of speech
    decodes_latents: bool  # the GPT reads its own codes again, and its hidden states go to the decoder
    shortens_silence: bool = False


VERSIONS = {
    "1.5": Version(temperature=1, most_codes=600, code_rate=24_000 / 1024, decodes_latents=True, shortens_silence=True),
    "2": Version(temperature=0.8, most_codes=1500, code_rate=50, decodes_latents=True),
    "2.5": Version(temperature=0.8, most_codes=1500, code_rate=25, decodes_latents=False),
}


@dataclass(frozen=True, kw_only=True)
class GptConfig:
    backbone: LanguageModelConfig
    start_text: int
    stop_text: int
    start_code: int
    stop_code: int
    max_text_tokens: int
    max_codes: int
    # With a cache, upstream gives the first code position 2 and not 1. On a CPU, version 1.5 runs without one.
    skips_a_position: bool


@dataclass(frozen=True, kw_only=True)
class Config:
    version: Literal["1.5", "2", "2.5"]
    gpt: GptConfig
    acoustics: AcousticConfig
    emotion_examples: tuple[int, ...]  # of each emotion; empty in version 1.5
