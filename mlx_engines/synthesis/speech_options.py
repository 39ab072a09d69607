"""The keywords of `synthesize`, `stream` and `astream`, for editors and type checkers. None means the default."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, BinaryIO, TypedDict

from mlx_engines.audio.clip import Audio

Clip = str | os.PathLike[str] | BinaryIO | Audio


class SpeechOptions(TypedDict, total=False):
    # Every engine's.
    voice: str | int | None
    language: str | None
    seed: int | None
    normalize: bool | None
    prephonemized: bool | None
    lexicon: str | os.PathLike[str] | Mapping[str, str] | None
    direction: bool | None
    cast: str | os.PathLike[str] | Mapping[str, Any] | None
    voice_aliases: Mapping[str, str] | None
    code_blocks: str | None
    pause: float | None
    join_sentences: bool | None
    timings: bool | None
    aligner: Callable[[Audio, Sequence[str], str], list[tuple[float, float]]] | None
    sample_rate: int | None
    first_chunk: int | None
    chunk: int | None
    batch_size: int | None
    cancel: threading.Event | None

    # Those of the engines that clone.
    voice_sample: Clip | Sequence[Clip] | None
    voice_text: str | Sequence[str | None] | None
    transcriber: Callable[[Audio], str] | None

    # Some engines' own, which `TTS.engine.options` describes.
    attention_prior: bool | None
    auto_language: bool | None
    beams: int | None
    cfg_scale: float | None
    cfg_weight: float | None
    compute_units: str | None
    cross_lingual: bool | None
    denoise: bool | None
    duration: float | None
    emotion: str | Sequence[float] | Mapping[str, float] | None
    emotion_sample: Clip | None
    emotion_strength: float | None
    emotion_text: str | None
    exaggeration: float | None
    full_attention: bool | None
    guidance: float | None
    instruct: str | None
    layer_penalty: float | None
    length_penalty: float | None
    local_transformer: bool | None
    max_frames: int | None
    max_tokens: int | None
    min_frames: int | None
    min_p: float | None
    noise_scale: float | None
    noise_w: float | None
    position_temperature: float | None
    repetition_penalty: float | None
    speed: float | None
    steps: int | None
    subtalker_temperature: float | None
    subtalker_top_k: int | None
    subtalker_top_p: float | None
    sway: float | None
    temperature: float | None
    time_shift: float | None
    top_k: int | None
    top_p: float | None
    trim_silence: bool | None
    voice_language: str | None
    watermark: bool | None
