"""Magpie-TTS's tokenizers, which give the ids that NeMo gives at a phoneme probability of 1."""

from mlx_engines.g2p.models.magpie.description import describe
from mlx_engines.g2p.models.magpie.tokenizer import MagpieTokenizer, load

__all__ = ["MagpieTokenizer", "describe", "load"]
