"""The bundle's `config.json`, and the engine's options."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Config:
    sample_rate: int
    n_fft: int
    hop_length: int
    masks_text_padding: bool  # upstream's `text_mask_padding`
    rotates_all_heads: bool  # its `pe_attn_head` is None

    @property
    def frame_rate(self) -> float:
        return self.sample_rate / self.hop_length


@dataclass(frozen=True)
class Options:
    speed: float = 1.0
    steps: int = 32
    guidance: float = 2.0
    sway: float = -1.0
