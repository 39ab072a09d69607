"""A GPT-SoVITS bundle's `config.json` and `g2pw.json`, and the options of a request."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlx_engines.networks.bert import BertConfig
from mlx_engines.networks.bigvgan import BigVganConfig
from mlx_engines.networks.hubert import HubertConfig


@dataclass(frozen=True, kw_only=True)
class Options:
    speed: float = 1
    temperature: float = 1.0
    top_k: int = 15
    top_p: float = 1.0
    repetition_penalty: float = 1.35
    noise_scale: float = 0.5
    steps: int | None = None  # None for the flow's own
    guidance: float | None = None
    voice_language: str | None = None


@dataclass(frozen=True, kw_only=True)
class GptConfig:
    heads: int


@dataclass(frozen=True, kw_only=True)
class SpectrumConfig:
    rate: int
    frame: int
    hop: int


@dataclass(frozen=True, kw_only=True)
class FlowConfig:
    """Lengths are in mel frames."""

    steps: int
    guidance: float
    noise: float  # the deviation of the first state
    window: int  # the most in a window, with its prompt
    prompt: int  # the most that are taken from the reference
    fresh: int  # the most that are new in a window
    carried: int  # from the end of a window into the next one's prompt
    mel: SpectrumConfig = SpectrumConfig(rate=32_000, frame=1280, hop=320)


@dataclass(frozen=True, kw_only=True)
class VocoderConfig(BigVganConfig):
    """BigVGAN's in v3, and HiFi-GAN's in the others."""

    ends_in_tanh: bool = True


@dataclass(frozen=True, kw_only=True)
class Config:
    version: str
    voice: SpectrumConfig
    hubert: HubertConfig
    bert: BertConfig
    gpt: GptConfig
    vocoder: VocoderConfig
    flow: FlowConfig | None = None  # in v3 to v5


@dataclass(frozen=True, kw_only=True)
class G2pwConfig(BertConfig):
    choices: Sequence[str]  # "character label pinyin", for each reading of a polyphone
    fixed: dict[str, str | None]  # the pinyin of characters that have one reading
