"""Codes that were made elsewhere, as in s2.cpp's voices."""

import itertools

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.errors import InputError
from mlx_engines.generation.chunks import stream_latents
from mlx_engines.models.fish.codec import Codec
from mlx_engines.models.fish.config import Config
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.weights import loading, read_config
from mlx_engines.runtime import device

_BLOCK = 64  # frames decoded at once


def checked_codes(codes: np.ndarray, codec: Codec) -> mx.array:
    """(frames, codebooks) to a batch of one. MLX does not check indices."""
    codebooks = codec.quantizer.codebooks
    size = len(codebooks[0].vectors)
    if codes.shape[1] != len(codebooks) or codes.min() < 0 or codes.max() >= size:
        raise InputError(f"the voice's codes are not for this model, which has {len(codebooks)} codebooks of {size}")
    return mx.array(np.ascontiguousarray(codes, np.int32))[None]


def sound_of(codes: np.ndarray, bundle: Bundle) -> Audio:
    """It reads the codec alone, and not the language models. Call it on the worker thread."""
    chosen = device.choose(None)
    with device.running_on(chosen):
        with loading(bundle.only("codec"), packed=False) as weights:
            codec = Codec(weights / "codec", read_config(bundle, Config).codec)
        Compute.of_path(device.compute_path(chosen)).apply(codec)
        frames = checked_codes(codes, codec)
        blocks = stream_latents(lambda span, carry: codec(frames[:, span], carry), len(codes), itertools.repeat(_BLOCK))
        return Audio(np.concatenate(list(blocks)), bundle.manifest.sample_rate)
