"""Phones and a reference to audio. The GPT and SoVITS's encoder finish a segment first; the decoder streams."""

from collections import OrderedDict
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, fields

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.reader import resample
from mlx_engines.contract.settings import Reference, Settings
from mlx_engines.errors import InputError
from mlx_engines.g2p.models.gpt_sovits import PhoneTokens
from mlx_engines.g2p.types import Tokens
from mlx_engines.models.gpt_sovits.content import ContentEncoder, Quantizer
from mlx_engines.models.gpt_sovits.decoders import MelDecoder, VitsDecoder
from mlx_engines.models.gpt_sovits.gpt import POSITIONS, Gpt, Sampling
from mlx_engines.models.gpt_sovits.polyphones import load_polyphones
from mlx_engines.models.gpt_sovits.text import new_tokenizer
from mlx_engines.models.gpt_sovits.voice import VoiceEncoder, log_mel
from mlx_engines.networks import hubert
from mlx_engines.networks.bert import Bert
from mlx_engines.nn.weights import Weights
from mlx_engines.notices import warn
from mlx_engines.runtime import stages

_TOKEN_RATE = 25
_MAX_TOKENS = 1500
_SPARE_TOKENS, _TOKENS_PER_PHONE = 75, 12  # several times what slow speech takes
_SILENCE_AFTER_CLIP = 9600  # samples; upstream counts 0.3 s at 32 kHz, and adds them at 16 kHz
_KEPT_PROMPTS = 8


@dataclass(frozen=True)
class _Prompt:
    """What a reference's transcript adds. Without one, the GPT is not prompted at all."""

    phones: mx.array
    features: mx.array
    tokens: mx.array
    frames: mx.array | None = None  # for the flow of v4 and v5


class GptSovits:
    def __init__(self, weights: Weights) -> None:
        self.bundle = weights.bundle
        config = self.bundle.read_json()
        self.hubert = hubert.Hubert(weights / "hubert", config["hubert"])
        self.bert = Bert(weights / "bert", config["bert"])
        self.gpt = Gpt(weights / "gpt", config["gpt"])
        self.quantizer, self.content = Quantizer(weights / "quantizer"), ContentEncoder(weights / "encoder")
        self.voice = VoiceEncoder(weights, config["voice"])
        self.decoder: MelDecoder | VitsDecoder = (MelDecoder if "flow" in config else VitsDecoder)(weights, config)
        self.tokenizer = new_tokenizer(self.bundle, load_polyphones(weights))
        self.vocabulary_size = self.gpt.phones.rows
        self._prompts: OrderedDict[tuple[str | None, str | None], _Prompt] = OrderedDict()

    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        """The first clip is the prompt; every clip has an equal share in the voice."""
        voices = []
        for reference in references:
            voices.append(self.voice(reference.audio))
            mx.eval(voices)
        clip = references[0].audio
        arrays = {"voice": mx.stack(voices).mean(axis=0)}
        if references[0].text:
            arrays["tokens"] = self.quantizer.encode(self.listen(clip))
        if isinstance(self.decoder, MelDecoder):
            arrays["log_mel"] = log_mel(clip)
        return arrays

    def listen(self, clip: Audio) -> mx.array:
        """HuBERT's frames."""
        length = -(-len(clip.samples) * hubert.RATE // clip.sample_rate) + _SILENCE_AFTER_CLIP
        samples = resample(clip, hubert.RATE).samples
        return self.hubert(mx.array(np.pad(samples, (0, length - len(samples))))[None])

    def text_features(self, tokens: PhoneTokens) -> mx.array:
        """For each phone, BERT's state at its character; zeros outside Mandarin."""
        rows = [mx.zeros((0, self.gpt.feature_width))]
        for span in tokens.spans:
            if not span.bert_ids:
                rows.append(mx.zeros((span.phones, self.gpt.feature_width)))
            elif max(span.bert_ids) < self.bert.tokens.rows and len(span.bert_ids) <= self.bert.positions.rows:
                places = np.repeat(np.arange(1, len(span.bert_ids) - 1, dtype=np.int32), span.phones_per_character)
                rows.append(self.bert(mx.array([list(span.bert_ids)]))[0, mx.array(places)])
            else:
                raise self.bundle.damaged("its BERT and BERT's tokenizer do not belong together")
        return mx.concatenate(rows)

    def generate(self, tokens: Tokens, settings: Settings, key: mx.array) -> Iterator[mx.array]:
        assert isinstance(tokens, PhoneTokens)
        assert settings.conditioning is not None
        voice, speed = settings.conditioning["voice"], settings.options.get("speed", 1)
        gpt_key, decoder_key = mx.random.split(key)
        prompt = self._prompt(settings)
        semantic = yield from self._write(tokens, prompt, settings, gpt_key)
        stages.ended("tokens", semantic)
        hidden = self.content(self.quantizer.decode(semantic), mx.array(tokens.ids), voice, speed)
        stages.ended("encoder", hidden)
        if isinstance(self.decoder, VitsDecoder):
            yield from self.decoder(hidden, voice, settings, decoder_key)
        else:
            assert prompt.frames is not None
            features = self.decoder.features(hidden, voice, semantic.size, speed)
            stages.ended("encoder", features)
            yield from self.decoder(features, prompt.frames, settings, decoder_key)

    def _write(
        self, tokens: PhoneTokens, prompt: _Prompt, settings: Settings, key: mx.array
    ) -> Generator[mx.array, None, mx.array]:
        """Returns the semantic tokens, and yields an empty chunk of audio after each."""
        phones = mx.concatenate([prompt.phones, mx.array(tokens.ids)])
        if phones.size > POSITIONS:
            raise InputError(f"a sentence and the transcript have over {POSITIONS} phones together; shorten them")
        features = mx.concatenate([prompt.features, self.text_features(tokens)])
        chosen = {
            field.name: settings.options[field.name] for field in fields(Sampling) if field.name in settings.options
        }
        limit = min(_MAX_TOKENS, _SPARE_TOKENS + _TOKENS_PER_PHONE * len(tokens.ids))
        written: list[int] = []
        for token in self.gpt.generate(phones, features, prompt.tokens, Sampling(**chosen), key):
            if len(written) == limit:
                warn(
                    f"a sentence did not end, and was cut off at {limit / _TOKEN_RATE:.0f} s; try another seed or clip"
                )
                break
            written.append(token)
            yield mx.array([])
        return mx.array(written)

    def _prompt(self, settings: Settings) -> _Prompt:
        key = settings.voice_key, settings.options.get("voice_language")
        prompt = self._prompts[key] = self._prompts.get(key) or self._read_transcript(settings)
        self._prompts.move_to_end(key)
        if len(self._prompts) > _KEPT_PROMPTS:
            self._prompts.popitem(last=False)
        return prompt

    def _read_transcript(self, settings: Settings) -> _Prompt:
        assert settings.conditioning is not None
        text, arrays = settings.references[0].text, settings.conditioning
        if not text:
            return _Prompt(mx.array([], mx.int32), self.text_features(PhoneTokens((), "")), mx.array([], mx.int32))
        transcript = self.tokenizer.encode_transcript(text, settings.options.get("voice_language"))
        if not transcript.ids:
            raise InputError(
                "this model can read none of the transcript; give a clip in "
                + ", ".join(self.bundle.manifest.languages)
            )
        if transcript.unspoken:
            warn(f"left out of the transcript what this model cannot read: {''.join(transcript.unspoken)!r:.80}")
        phones, features, frames = mx.array(transcript.ids), self.text_features(transcript), None
        if isinstance(self.decoder, MelDecoder):
            hidden = self.content(self.quantizer.decode(arrays["tokens"]), phones, arrays["voice"])
            known = self.decoder.features(hidden, arrays["voice"], arrays["tokens"].size)
            frames = self.decoder.prompt(known, arrays["log_mel"])
        mx.eval(features, frames)
        return _Prompt(phones, features, arrays["tokens"], frames)
