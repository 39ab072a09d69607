"""The parts of upstream's `config.yaml` that the flow and the vocoder need. A `Literal` is all that is supported."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from mlx_engines.errors import CheckpointError

T = TypeVar("T")
_Positive = Annotated[int, msgspec.Meta(gt=0)]


@dataclass(frozen=True)
class Spectrum:
    n_fft: _Positive
    win_length: _Positive
    hop_length: _Positive
    n_mels: _Positive
    fmin: float = 0
    fmax: float | str | None = "None"


@dataclass(frozen=True)
class Preprocessing:
    sr: Literal[22_050]  # upstream reads every clip at this rate
    spect_params: Spectrum


@dataclass(frozen=True)
class Transformer:
    num_heads: _Positive
    final_layer_type: Literal["wavenet"]
    long_skip_connection: bool
    uvit_skip_connection: bool = False
    is_causal: bool = False
    time_as_token: bool = False
    style_as_token: bool = False
    zero_prompt_speech_token: bool = False

    def __post_init__(self) -> None:
        if not (self.long_skip_connection and self.uvit_skip_connection):
            raise ValueError("a DiT without its skip connections is not supported")
        for name in ("is_causal", "time_as_token", "style_as_token", "zero_prompt_speech_token"):
            if getattr(self, name):
                raise ValueError(f"{name} is not supported")


@dataclass(frozen=True)
class WaveNet:
    dilation_rate: Literal[1]


@dataclass(frozen=True)
class S2Mel:
    preprocess_params: Preprocessing
    DiT: Transformer
    wavenet: WaveNet


@dataclass(frozen=True)
class LatentVocoder:
    """Version 1.5's."""

    gpt_dim: _Positive
    num_mels: Literal[100]
    feat_upsample: bool = False

    def __post_init__(self) -> None:
        if self.feat_upsample:
            raise ValueError("feat_upsample is not supported")


def section(config: Mapping[str, Any], name: str, kind: type[T]) -> T:
    try:
        return msgspec.convert(config.get(name), kind)
    except msgspec.ValidationError as error:
        raise CheckpointError(f"cannot convert IndexTTS: in `{name}` of its config.yaml, {error!s:.120}") from error
