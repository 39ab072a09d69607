"""Fine-tuning Whisper's decoder. The encoder is frozen, so each clip is encoded once."""

import mlx.core as mx
import numpy as np

from mlx_engines.audio.reader import resample
from mlx_engines.contract.training import Arrays, Clip, Learner, Part, Training
from mlx_engines.dsp.spectrum import whisper_log_mel
from mlx_engines.errors import InputError
from mlx_engines.models.whisper.generate import WhisperEngine
from mlx_engines.models.whisper.model import TextDecoder
from mlx_engines.models.whisper.tokens import RATE, TICK, WINDOW
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.losses import cross_entropy

_DECODER = Part(name="decoder", lora=("decoder.blocks.*",), full=("decoder.*",), learning_rate=2e-4)


class WhisperLearner(Learner[Clip]):
    def example(self, clip: Clip) -> Arrays:
        """The text stands between two timestamps, since decoding always has them."""
        engine: WhisperEngine = self.setup.engine
        config, encoder, decoder = engine.config, engine.model.encoder, engine.model.decoder
        samples = resample(clip.audio, RATE).samples[:WINDOW]
        text = engine.subwords.ids(f" {clip.text}")
        if len(text) > (most := engine.max_known_text - 2):
            raise InputError(f"its transcript has {len(text)} tokens, and Whisper takes {most}")
        mel = whisper_log_mel(mx.array(np.pad(samples, (0, WINDOW - len(samples))))[None], encoder.bands)
        audio = encoder(mel)
        language = clip.language if clip.names_language else engine.language_of(decoder.new_cache(audio))
        times = config.first_timestamp, config.first_timestamp + len(samples) // TICK
        return {
            "audio": audio,
            "opening": mx.array([engine.opening(language)]),
            "targets": mx.array([[times[0], *text, times[1], config.end]]),
        }

    def logits(self, example: Arrays) -> mx.array:
        """For each target. The opening is given, so that tuning on one language does not teach it to hear no other."""
        decoder: TextDecoder = self.setup.network.decoder
        ids = mx.concatenate([example["opening"], example["targets"][:, :-1]], axis=1)
        memory = decoder.transformer.project_memory(example["audio"])
        hidden = decoder.transformer(decoder.embedding(ids), DecoderCache([None] * len(memory), memory=memory))
        return decoder.embedding.as_linear(hidden[:, -example["targets"].shape[1] :])

    def loss(self, example: Arrays, draws: Arrays) -> mx.array:
        return cross_entropy(self.logits(example), example["targets"])


TRAINING = Training(
    learner=WhisperLearner, parts=lambda bundle: [_DECODER], min_seconds=0.3, epochs=5, warmup=0.1, decay="linear"
)
