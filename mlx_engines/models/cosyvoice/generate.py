"""Text tokens, or a recording, to audio."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import mlx.core as mx
import numpy as np

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.converting import ConversionJob
from mlx_engines.contract.events import IN_TOKEN_LOOP, Chunk, Event, Progress
from mlx_engines.contract.job import Job, Reference, Voice
from mlx_engines.g2p.models.cosyvoice import load
from mlx_engines.generation.loop import generate_tokens
from mlx_engines.models.cosyvoice.config import Options
from mlx_engines.models.cosyvoice.decoding import Conditioning, SegmentDecoder, VoiceFlows
from mlx_engines.models.cosyvoice.model import CosyVoice
from mlx_engines.models.cosyvoice.prompt import prompt_of
from mlx_engines.models.cosyvoice.tokens import SpeechDecoding, SpeechRow
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.residency import read_if_deferred
from mlx_engines.notices import warn
from mlx_engines.runtime import stages

_LEAST, _MOST = 2, 20  # speech tokens for each of the text's
_MAX_TOKENS = 2000
# Version 3's tokens for silence and breath. It can dwell on them, so a run is cut short.
_SILENT = frozenset((1, 2, 28, 29, 55, 248, 494, 2241, 2242, 2322, 2323))
_LONGEST_SILENCE = 5


class Speech:
    """The tokens that go to the flow."""

    def __init__(self, version: int) -> None:
        self.tokens: list[int] = []
        self._silent = _SILENT if version == 3 else frozenset()
        self._read = self._run = 0

    def follow(self, sampled: Sequence[int]) -> list[int]:
        for token in sampled[self._read :]:
            self._run = self._run + 1 if token in self._silent else 0
            if self._run <= _LONGEST_SILENCE:
                self.tokens.append(token)
        self._read = len(sampled)
        return self.tokens


class CosyVoiceEngine:
    def __init__(self, model: CosyVoice, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.decoding = SpeechDecoding(model.lm, model.config, compute.compiled)
        self.flows = VoiceFlows(model)
        self.tokenizer = load(bundle)
        self._languages = bundle.manifest.languages
        self.vocabulary_size = model.lm.text_embedding.rows

    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        read_if_deferred(self.model.cloner)
        return self.model.cloner.clone(references[0].audio)

    def generate(self, job: Job) -> Iterator[Event]:
        config = self.model.config
        options = replace(config.defaults, **job.request.options)
        token_key, audio_key = mx.random.split(job.key)
        row, decoder = self.new_row(job, options, token_key), self._decoder(job, options, audio_key)
        speech = Speech(config.version)
        for progress in generate_tokens(self.decoding, row, job.loop):
            yield progress
            if progress == IN_TOKEN_LOOP and row.outcome is None:
                stages.ended("tokens")
                yield from decoder.advance(speech.follow(row.tokens))
        stages.ended("tokens")
        if row.outcome == "cancelled":
            return
        text = job.tokens.phonemes
        if row.outcome == "limit":
            seconds = row.limit / config.token_rate
            warn(f"the speech for {text!r:.60} was cut off at {seconds:.1f} s: it reached its limit; try another seed")
        if speech.follow(row.tokens):
            yield from decoder.finish(speech.tokens)
        else:
            warn(f"the model gave no speech for {text!r:.60}; try another seed")
            yield Chunk(np.zeros(config.sample_rate // config.token_rate, np.float32))

    def convert(self, job: ConversionJob) -> Iterator[Event]:
        read_if_deferred(self.model.cloner)
        # All the tokens are there, so a stream's masks would gain nothing.
        options = replace(self.model.config.defaults, **job.request.options, full_attention=True)
        tokens: list[int] = self.model.cloner.tokenize(job.recording)[0].tolist()  # type: ignore[assignment]
        yield Progress("recording")
        yield from self._decoder(job, options, job.key).finish(tokens)

    def new_row(self, job: Job, options: Options, key: mx.array) -> SpeechRow:
        prompt, voice = prompt_of(job, options, self.tokenizer, self._languages), self._voice(job.voice)
        speaker = voice["speaker"] if prompt.has_speaker else None
        clip = voice["tokens"] if prompt.continues_clip else None
        return SpeechRow(
            limit=options.max_tokens or min(_MAX_TOKENS, _MOST * len(prompt.text)),
            key=key,
            is_cancelled=job.state.is_cancelled,
            options=options,
            least=_LEAST * len(prompt.text),
            inputs=self.model.lm.embed_prompt(prompt.lead + prompt.text, speaker, clip),
            recent=mx.full((1, self.model.config.repeats.window), -1, mx.int32),
        )

    def _voice(self, voice: Voice) -> Conditioning:
        if voice.references:
            return voice.conditioning
        nothing = {"tokens": mx.zeros((1, 0), mx.int32), "mel": mx.zeros((1, 0, self.model.config.mel.num_mels))}
        return {"speaker": self.model.presets[voice.speaker], **nothing}

    def _decoder(self, job: Job | ConversionJob, options: Options, key: mx.array) -> SegmentDecoder:
        voice = job.voice
        return SegmentDecoder(
            self.model, self.flows, voice.key or voice.speaker, self._voice(voice), job.request, options, key
        )
