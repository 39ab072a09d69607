"""CosyVoice 1's language model, from text tokens to speech tokens: upstream's `TransformerLM`."""

from collections.abc import Sequence

import mlx.core as mx
from mlx import nn

from mlx_engines.networks.s3.conformer import CausalConformer
from mlx_engines.nn.linear import Embedding, Linear
from mlx_engines.nn.norm import unit_length
from mlx_engines.nn.weights import Weights

_START, _TASK = 0, 1


class TransformerLM(nn.Module):
    """The head's last output is the stop, for which `speech_embedding` has no row."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.text_embedding = Embedding(weights / "text")
        self.text_encoder = CausalConformer(weights / "text_encoder", stepwise=False)
        self.text_proj = Linear(weights / "text_proj")
        self.speaker_proj = Linear(weights / "speaker")
        self.control_embedding = Embedding(weights / "control")
        self.speech_embedding = Embedding(weights / "speech")
        self.decoder = CausalConformer(weights / "decoder", rectified=True)
        self.head = Linear(weights / "head")

    def embed_prompt(self, text_ids: Sequence[int], speaker: mx.array | None, speech: mx.array | None) -> mx.array:
        """(1, time, width): the start, the speaker, the encoded text, the task and the prompt's speech tokens.

        `text_ids` begin with those of the prompt's transcript, or of an instruction. `speaker` is (1, its width), and
        `speech` (1, tokens).
        """
        text = self.text_proj(self.text_encoder(self.text_embedding(mx.array([list(text_ids)], mx.int32))))
        start, task = (self.control_embedding(slice(row, row + 1))[None] for row in (_START, _TASK))
        voice = [] if speaker is None else [self.speaker_proj(unit_length(speaker).astype(text.dtype))[:, None]]
        spoken = [] if speech is None or not speech.size else [self.speech_embedding(speech)]
        return mx.concatenate([start, *voice, text, task, *spoken], axis=1)
