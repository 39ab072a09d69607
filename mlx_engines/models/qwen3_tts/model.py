"""Qwen3-TTS's networks: the talker, its code predictor, the codec and the encoders that cloning needs."""

from collections.abc import Sequence

import mlx.core as mx
from mlx import nn

from mlx_engines.generation.dual import DepthDecoder
from mlx_engines.models.qwen3_tts.codec import CodecDecoder, CodecEncoder
from mlx_engines.models.qwen3_tts.config import Config
from mlx_engines.models.qwen3_tts.speaker import log_mel
from mlx_engines.networks.speaker.ecapa import Ecapa
from mlx_engines.nn.activations import silu
from mlx_engines.nn.decoder import language_model
from mlx_engines.nn.linear import Embedding, Linear, optional_linear
from mlx_engines.nn.residency import deferred, read_if_deferred
from mlx_engines.nn.transformer import MLP
from mlx_engines.nn.weights import Weights, read_config


class CodePredictor(DepthDecoder):
    def __init__(self, weights: Weights, config: Config) -> None:
        super().__init__()
        self.codebooks = len(config.book_starts)
        self.starts = tuple(config.book_starts)
        # One table, which the talker uses too: the first codebook with the control codes, then each other codebook.
        self.embedding = Embedding(weights / "codes.embedding")
        self.in_proj = optional_linear(weights, "predictor.input")
        self.decoder = language_model(weights / "predictor", config.predictor)
        self.heads = [Linear(weights / "codes.heads" / codebook) for codebook in range(1, self.codebooks)]

    def project(self, hidden: mx.array) -> mx.array:
        return hidden if self.in_proj is None else self.in_proj(hidden)

    def embed(self, codebook: int, codes: mx.array) -> mx.array:
        return self.project(self.embedding(codes + self.starts[codebook]))

    def logits(self, codebook: int, hidden: mx.array) -> mx.array:
        return self.heads[codebook - 1](hidden)


class Talker(nn.Module):
    def __init__(self, weights: Weights, config: Config) -> None:
        super().__init__()
        self.text_embedding = Embedding(weights / "text.embedding")
        self.text_projection = MLP(weights / "text", silu)
        self.backbone = language_model(weights / "talker", config.talker)
        # It has a row for each code and then one for the end; upstream never picks any other.
        self.head = Linear(weights / "codes.heads.0")
        self.end = config.codebook_size
        self.code_predictor = CodePredictor(weights, config)
        self._starts = mx.array(list(config.book_starts))

    def embed_text(self, ids: Sequence[int]) -> mx.array:
        return self.text_projection(self.text_embedding(mx.array([list(ids)], mx.int32)))

    def embed_tags(self, ids: Sequence[int]) -> mx.array:
        return self.code_predictor.embedding(mx.array([list(ids)], mx.int32))

    def embed_frames(self, frames: mx.array) -> mx.array:
        """(batch, time, codebooks) to (batch, time, width)."""
        return self.code_predictor.embedding(frames + self._starts).sum(axis=2)


class Qwen3Tts(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = config = read_config(weights.bundle, Config)
        self.talker = Talker(weights, config)
        self.codec = CodecDecoder(weights.in_float32() / "codec", config.codec)
        if config.speaker is not None and config.encoder is not None:
            self.speaker_encoder = deferred(Ecapa(weights.widened_on_use() / "speaker", config.speaker.dilations))
            self.encoder = deferred(CodecEncoder(weights.widened_on_use() / "encoder", config.encoder))
        # A fine-tuned Base model's speakers. Each has the place in a prompt that a released preset's tag has.
        self.presets = None
        if "presets" in weights:
            self.presets = weights.array("presets.speakers").reshape(-1, 1, 1, self.talker.head.input_dims)
            self.freeze(recurse=False)

    def embed_speaker(self, samples: mx.array) -> mx.array:
        """(1, samples) to (1, 1, width)."""
        read_if_deferred(self.speaker_encoder)
        return self.speaker_encoder(log_mel(samples))

    def encode(self, samples: mx.array) -> mx.array:
        """(1, samples) to (1, time, codebooks)."""
        read_if_deferred(self.encoder)
        return self.encoder.quantize(self.encoder(samples))
