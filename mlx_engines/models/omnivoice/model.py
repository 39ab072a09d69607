"""The network: a Qwen3 without a causal mask, which scores every codebook of every frame at once, and the codec."""

from collections.abc import Sequence

import mlx.core as mx
from mlx import nn

from mlx_engines.audio.clip import Samples
from mlx_engines.dsp.sinc import sinc_resample
from mlx_engines.models.omnivoice.codec import Codec, Encoder
from mlx_engines.models.omnivoice.config import Config
from mlx_engines.models.omnivoice.packing import PackedAttention, Packing
from mlx_engines.nn.decoder import Decoder, LanguageModelConfig
from mlx_engines.nn.linear import Embedding, Linear
from mlx_engines.nn.residency import deferred, read_if_deferred
from mlx_engines.nn.rope import Rope
from mlx_engines.nn.transformer import BlockOptions
from mlx_engines.nn.weights import Weights, read_config


class Backbone(nn.Module):
    def __init__(self, weights: Weights, config: LanguageModelConfig) -> None:
        super().__init__()
        options = BlockOptions(
            heads=config.heads,
            kv_heads=config.kv_heads,
            eps=config.eps,
            rms_norm=True,
            qk_norm=config.kind == "qwen3",
            attention=PackedAttention,
        )
        self.stack = Decoder(weights, options, Rope(config.head_width, config.rope_theta), stepwise=False)

    def __call__(self, sequences: Sequence[mx.array]) -> list[mx.array]:
        """The hidden states of each (batch, its length, width), from one pass."""
        assert self.stack.rope is not None and self.stack.norm is not None
        packing = Packing([x.shape[1] for x in sequences], self.stack.rope)
        x = mx.concatenate(list(sequences), axis=1)
        for block in self.stack.blocks:
            x = block(x, rotate=packing)
        x = self.stack.norm(x)
        return [x[:, span] for span in packing.spans]


class OmniVoice(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = config = read_config(weights.bundle, Config)
        self.text_embedding = Embedding(weights / "lm.text")
        self.audio_embedding = Embedding(weights / "lm.codes")  # one codebook after another
        self.backbone = Backbone(weights / "lm.decoder", config.backbone)
        # Thousands of confidences are ranked against each other, and half precision would tie many of them.
        self.head = Linear(weights.in_float32() / "lm.head")
        self.encoder = deferred(Encoder(weights.widened_on_use() / "encoder", config.encoder))
        self.codec = Codec(weights.in_float32() / "codec", config.decoder)
        self._offsets = mx.arange(0, self.audio_embedding.rows, self.audio_embedding.rows // config.codebooks)

    def encode(self, samples: Samples) -> mx.array:
        """Whole frames of samples to (1, frames, codebooks)."""
        read_if_deferred(self.encoder)
        resampled = sinc_resample(samples, self.config.sample_rate, self.config.encoder.hubert_rate)
        return self.codec.quantizer.encode(self.encoder(mx.array(samples)[None], mx.array(resampled)[None]))

    def embed_codes(self, codes: mx.array) -> mx.array:
        """(batch, frames, codebooks) to (batch, frames, width)."""
        return self.audio_embedding(codes + self._offsets).sum(axis=-2)

    def embed_prompt(self, ids: Sequence[int], codes: mx.array | None) -> mx.array:
        """What precedes the frames to be spoken: the text, then any codes of the voice."""
        text = self.text_embedding(mx.array([list(ids)], mx.int32))
        return text if codes is None else mx.concatenate([text, self.embed_codes(codes)], axis=1)

    def logits(self, hidden: mx.array) -> mx.array:
        """(batch, frames, codebooks, codes and the mask), in float32."""
        return mx.unflatten(self.head(hidden.astype(mx.float32)), -1, (self.config.codebooks, -1))
