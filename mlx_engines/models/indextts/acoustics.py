"""All that lies around the GPT: from a clip to a voice, and from the GPT's codes and latents to audio."""

from collections.abc import Generator
from dataclasses import dataclass

import mlx.core as mx
from mlx import nn

from mlx_engines.audio.clip import Audio
from mlx_engines.contract.events import Progress
from mlx_engines.dsp.matcha import MelConfig
from mlx_engines.models.indextts.dit import DiTConfig
from mlx_engines.models.indextts.flow import Flow, Voice
from mlx_engines.models.indextts.flow_defaults import GUIDANCE, STEPS
from mlx_engines.models.indextts.listening import MelListener, SemanticListener
from mlx_engines.models.indextts.semantic import RepCodec
from mlx_engines.networks.bigvgan import BigVgan, BigVganConfig
from mlx_engines.networks.w2v_bert import W2vBertConfig
from mlx_engines.nn.residency import deferred, read_if_deferred
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights
from mlx_engines.runtime import stages


@dataclass(frozen=True, kw_only=True)
class AcousticConfig:
    mel: MelConfig
    vocoder: BigVganConfig
    w2v_bert: W2vBertConfig | None = None  # version 1.5 has neither of these
    flow: DiTConfig | None = None


class Acoustics(nn.Module):
    def __init__(self, weights: Weights, config: AcousticConfig) -> None:
        super().__init__()
        self.listener: MelListener | SemanticListener
        if config.w2v_bert is None:
            self.listener = deferred(MelListener(weights.widened_on_use(), config.mel))
        else:
            self.listener = deferred(SemanticListener(weights.widened_on_use(), config.mel, config.w2v_bert))
        self.flow = None if config.flow is None else Flow(weights, config.flow)
        self.vocoder = BigVgan(weights.for_samples() / "vocoder", config.vocoder)
        self.vocoder_dtype = weights.for_samples().dtype
        self.max_seconds = self.listener.max_seconds  # of a clip; the rest is left out

    def listen(self, audio: Audio) -> dict[str, mx.array]:
        """`mel`; in version 1.5 `speaker`; later w2v-BERT's `features`, CAM++'s `style`, and in version 2 `codes`."""
        read_if_deferred(self.listener)
        voice = self.listener.listen(audio)
        if self.flow is not None and isinstance(self.flow.codec, RepCodec):
            voice["codes"] = self.flow.codec.encode(voice["features"])
        return voice

    def emotion_features(self, audio: Audio) -> mx.array:
        """w2v-BERT's features again. For these, upstream resamples the clip straight to 16 kHz."""
        assert isinstance(self.listener, SemanticListener)
        read_if_deferred(self.listener)
        return self.listener.emotion_features(audio)

    def solve(
        self,
        codes: mx.array,
        latents: mx.array | None,
        voice: Voice,
        key: mx.array,
        *,
        speed: float = 1.0,
        steps: int = STEPS,
        guidance: float = GUIDANCE,
    ) -> Generator[Progress, None, mx.array]:
        """Returns what `vocode` takes: the mel frames, or in version 1.5 the latents as they are."""
        if self.flow is None:
            assert latents is not None
            return latents
        mel = mx.zeros((1, 0, self.vocoder.input_dims))
        if codes.size:
            for mel in self.flow.solve(self.flow.content(codes, latents, voice, speed), voice, key, steps, guidance):
                mx.eval(mel)
                stages.ended("flow")
                yield Progress("flow")
        return mel

    def vocode(self, frames: mx.array, carry: Carry, voice: Voice) -> mx.array:
        """The samples, (1, samples), that these frames complete."""
        speaker = voice["speaker"].astype(self.vocoder_dtype) if self.flow is None else None
        return self.vocoder(frames.astype(self.vocoder_dtype), carry, speaker)
