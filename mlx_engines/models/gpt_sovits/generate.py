"""Phones and a reference to audio. The GPT and SoVITS's encoder finish a segment first; the decoder streams."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.reader import resample
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Event
from mlx_engines.contract.job import Job, Reference, Voice
from mlx_engines.errors import InputError
from mlx_engines.g2p.models.gpt_sovits import PhoneTokens
from mlx_engines.generation.loop import generate_tokens
from mlx_engines.models.gpt_sovits.config import Options
from mlx_engines.models.gpt_sovits.decoders import MelDecoder
from mlx_engines.models.gpt_sovits.gpt import POSITIONS
from mlx_engines.models.gpt_sovits.model import GptSovits
from mlx_engines.models.gpt_sovits.polyphones import Polyphones
from mlx_engines.models.gpt_sovits.streams import stream_mel, stream_vits
from mlx_engines.models.gpt_sovits.text import new_tokenizer
from mlx_engines.models.gpt_sovits.tokens import GptDecoding, GptPrompt, GptRow
from mlx_engines.models.gpt_sovits.voice import log_mel
from mlx_engines.networks import hubert
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.residency import read_if_deferred
from mlx_engines.notices import warn
from mlx_engines.runtime import stages

_TOKEN_RATE = 25
_MAX_TOKENS = 1500
_SPARE_TOKENS, _TOKENS_PER_PHONE = 75, 12  # several times what slow speech takes
_SILENCE_AFTER_CLIP = 9600  # samples; upstream counts 0.3 s at 32 kHz, and adds them at 16 kHz
_KEPT_TRANSCRIPTS = 8


@dataclass(frozen=True)
class _Transcript:
    """What a reference's transcript adds. Without one, the GPT is not prompted at all."""

    prompt: GptPrompt
    frames: mx.array | None = None  # for the flow of v3 to v5


class GptSovitsEngine:
    def __init__(self, model: GptSovits, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.bundle = bundle
        self.decoding = GptDecoding(model.gpt, compute.compiled)
        self.tokenizer = new_tokenizer(bundle, None if model.g2pw is None else Polyphones(model.g2pw, bundle))
        self.vocabulary_size = model.content.phone_embedding.rows  # v1's GPT has rows to spare
        self._transcripts: OrderedDict[tuple[str | None, str | None], _Transcript] = OrderedDict()

    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        """The first clip is the prompt; every clip has an equal share in the voice."""
        read_if_deferred(self.model.voice)
        voices = []
        for reference in references:
            voices.append(self.model.voice.encode(reference.audio))
            mx.eval(voices)
        clip = references[0].audio
        arrays = {"voice": mx.stack(voices).mean(axis=0)}
        if references[0].text:
            arrays["tokens"] = self.model.quantizer.encode(self.hubert_frames(clip))[0]
        if isinstance(self.model.decoder, MelDecoder):
            arrays["log_mel"] = log_mel(clip, self.model.decoder.config.mel)
        return arrays

    def hubert_frames(self, clip: Audio) -> mx.array:
        read_if_deferred(self.model.hubert)
        length = -(-len(clip.samples) * hubert.RATE // clip.sample_rate) + _SILENCE_AFTER_CLIP
        samples = resample(clip, hubert.RATE).samples
        return self.model.hubert(mx.array(np.pad(samples, (0, length - len(samples))))[None])

    def text_features(self, tokens: PhoneTokens) -> mx.array:
        """For each phone, BERT's state at its character; zeros outside Mandarin."""
        bert, width = self.model.bert, self.model.gpt.bert_proj.input_dims
        dtype = self.model.gpt.bert_proj.dtype
        rows = [mx.zeros((0, width), dtype)]
        for span in tokens.spans:
            if not span.bert_ids:
                rows.append(mx.zeros((span.phones, width), dtype))
            elif max(span.bert_ids) < bert.tokens.rows and len(span.bert_ids) <= bert.positions.rows:
                read_if_deferred(bert)
                places = np.repeat(np.arange(1, len(span.bert_ids) - 1, dtype=np.int32), span.phones_per_character)
                rows.append(bert(mx.array([list(span.bert_ids)]))[0, mx.array(places)])
            else:
                raise self.bundle.damaged("its BERT and BERT's tokenizer do not belong together")
        return mx.concatenate(rows)

    def generate(self, job: Job) -> Iterator[Event]:
        gpt_key, decoder_key = mx.random.split(job.key)
        row = self._new_row(job, gpt_key)
        yield from generate_tokens(self.decoding, row, job.loop)
        stages.ended("tokens")
        if row.outcome != "cancelled":
            yield from self._stream(job, row, decoder_key)

    def _new_row(self, job: Job, key: mx.array) -> GptRow:
        assert isinstance(job.tokens, PhoneTokens)
        options = Options(**job.request.options)
        known = self._transcript(job.voice, options).prompt
        phones = mx.concatenate([known.phones, mx.array(job.tokens.ids)])
        if phones.size > POSITIONS:
            raise InputError(f"a sentence and the transcript have over {POSITIONS} phones together; shorten them")
        prompt = GptPrompt(phones, mx.concatenate([known.features, self.text_features(job.tokens)]), known.tokens)
        limit = min(_MAX_TOKENS, _SPARE_TOKENS + _TOKENS_PER_PHONE * len(job.tokens.ids))
        return self.decoding.new_row(prompt, options, limit, key, job.state)

    def _stream(self, job: Job, row: GptRow, key: mx.array) -> Iterator[Event]:
        if row.outcome == "limit":
            warn(
                f"a sentence did not end, and was cut off at {row.limit / _TOKEN_RATE:.0f} s; try another seed or clip"
            )
        decoder, options, voice = self.model.decoder, row.options, job.voice.conditioning["voice"]
        hidden = self.content(mx.array(row.tokens), mx.array(job.tokens.ids), voice, options.speed)
        stages.ended("encoder", hidden)
        hidden, voice = hidden.astype(decoder.dtype), voice.astype(decoder.dtype)
        if isinstance(decoder, MelDecoder):
            features = decoder.features(hidden, voice, len(row.tokens), options.speed)
            stages.ended("encoder", features)
            prompt = self._transcript(job.voice, options).frames
            assert prompt is not None
            yield from stream_mel(decoder, features, prompt, job.request, options, key)
        else:
            yield from stream_vits(decoder, hidden, voice, job.request, options, key)

    def content(self, tokens: mx.array, phones: mx.array, voice: mx.array, speed: float = 1) -> mx.array:
        return self.model.content(self.model.quantizer.decode(tokens[None]), phones[None], voice, speed)

    def _transcript(self, voice: Voice, options: Options) -> _Transcript:
        key = voice.key, options.voice_language
        transcript = self._transcripts[key] = self._transcripts.get(key) or self._read_transcript(voice, options)
        self._transcripts.move_to_end(key)
        if len(self._transcripts) > _KEPT_TRANSCRIPTS:
            self._transcripts.popitem(last=False)
        return transcript

    def _read_transcript(self, voice: Voice, options: Options) -> _Transcript:
        text, arrays, decoder = voice.references[0].text, voice.conditioning, self.model.decoder
        if not text:
            nothing = mx.array([], mx.int32)
            return _Transcript(GptPrompt(nothing, self.text_features(PhoneTokens((), "")), nothing))
        transcript = self.tokenizer.encode_transcript(text, options.voice_language)
        if not transcript.ids:
            languages = ", ".join(self.bundle.manifest.languages)
            raise InputError(f"this model can read none of the transcript; give a clip in {languages}")
        if transcript.unspoken:
            warn(f"left out of the transcript what this model cannot read: {''.join(transcript.unspoken)!r:.80}")
        phones, features, frames = mx.array(transcript.ids), self.text_features(transcript), None
        if isinstance(decoder, MelDecoder):
            hidden = self.content(arrays["tokens"], phones, arrays["voice"])
            hidden, voice_vector, mel = (x.astype(decoder.dtype) for x in (hidden, arrays["voice"], arrays["log_mel"]))
            frames = decoder.prompt(decoder.features(hidden, voice_vector, arrays["tokens"].size), mel)
        mx.eval(features, frames)
        return _Transcript(GptPrompt(phones, features, arrays["tokens"]), frames)
