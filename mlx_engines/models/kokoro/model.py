"""Kokoro's network: ALBERT and LSTMs predict the prosody, and a decoder and a vocoder say the phonemes with it."""

from collections.abc import Sequence

import mlx.core as mx
from mlx import nn

from mlx_engines.models.kokoro.config import Config
from mlx_engines.models.kokoro.prosody import ContourPredictor, DurationPredictor, ProsodyEncoder
from mlx_engines.models.kokoro.source import HarmonicSource
from mlx_engines.models.kokoro.styled import SLOPE, StyledBlock
from mlx_engines.models.kokoro.vocoder import Vocoder
from mlx_engines.networks.bert import Bert
from mlx_engines.nn.activations import LeakyReLU
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.linear import Embedding, Linear
from mlx_engines.nn.lstm import BidirectionalLstm
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.padding import Padding
from mlx_engines.nn.weights import Weights, read_config

STEPS_IN_A_FRAME = 2  # durations count frames; the pitch, the energy and the vocoder's input come in steps


class TextEncoder(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.embedding = Embedding(weights / "embedding")
        self.convs = [Conv1d(conv) for conv in weights / "convs"]
        self.norms = [LayerNorm(norm) for norm in weights / "norms"]
        self.activation = LeakyReLU(SLOPE)
        self.lstm = BidirectionalLstm(weights / "lstm")

    def __call__(self, ids: mx.array) -> mx.array:
        x = self.embedding(ids)
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = self.activation(norm(conv(x)))
        return self.lstm(x)


class Decoder(nn.Module):
    """From the text's states at each frame to the vocoder's input."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.pitch_conv = StridedConv1d(weights / "pitch", STEPS_IN_A_FRAME, (1, 1))
        self.energy_conv = StridedConv1d(weights / "energy", STEPS_IN_A_FRAME, (1, 1))
        self.text_proj = Linear(weights / "text")
        self.blocks = [StyledBlock(block) for block in weights / "blocks"]

    def __call__(
        self, text: mx.array, pitch: mx.array, energy: mx.array, style: mx.array, padding: Padding | None = None
    ) -> mx.array:
        contours = [self.pitch_conv(pitch).astype(text.dtype), self.energy_conv(energy).astype(text.dtype)]
        x = self.blocks[0](mx.concatenate([text, *contours], axis=-1), style, padding)
        skip = mx.concatenate([self.text_proj(text), *contours], axis=-1)
        for block in self.blocks[1:]:
            x = block(mx.concatenate([x, skip], axis=-1), style, padding)
        return x


class Kokoro(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = read_config(weights.bundle, Config)
        # Durations are rounded, an error in the pitch adds up in the source's phase, and INT8 leaves the vocoder alone.
        exact = weights.widened_on_use()
        self.styles = Embedding(exact / "voices")  # for each voice, one for each number of phonemes
        self.bert = Bert(exact / "bert", self.config.bert)
        self.prosody = ProsodyEncoder(exact / "prosody.encoder")
        self.durations = DurationPredictor(exact / "prosody.durations")
        self.contours = ContourPredictor(exact / "prosody.contours")
        self.text = TextEncoder(exact / "text")
        self.decoder = Decoder(weights.for_samples() / "decoder")
        self.vocoder = vocoder = Vocoder(exact / "vocoder", self.config.vocoder)
        rate = weights.bundle.manifest.sample_rate
        self.source = HarmonicSource(exact / "source", rate, vocoder.samples_in_a_step, vocoder.fft_size, vocoder.hop)
        self.most_phonemes = self.bert.positions.rows - 2
        self.samples_in_a_frame = STEPS_IN_A_FRAME * vocoder.samples_in_a_step

    def style(self, blend: Sequence[tuple[int, float]], phonemes: int) -> tuple[mx.array, mx.array]:
        """The timbre's style and the prosody's, each (1, 1, width), for speakers with their shares."""
        rows = self.styles(mx.array([speaker * self.most_phonemes + phonemes - 1 for speaker, _ in blend]))
        mixed = (rows * mx.array([[share] for _, share in blend], rows.dtype)).sum(axis=0)
        timbre, prosody = mx.split(mixed.reshape(1, 1, -1), 2, axis=-1)
        return timbre, prosody
