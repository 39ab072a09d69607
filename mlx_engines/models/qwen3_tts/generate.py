"""Token ids to audio, with a preset, a designed or a cloned voice."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import mlx.core as mx

from mlx_engines.audio.reader import resample
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Event
from mlx_engines.contract.job import Job, Reference
from mlx_engines.g2p.models import qwen3_tts as g2p
from mlx_engines.generation.chunks import decode_frames
from mlx_engines.generation.loop import generate_tokens
from mlx_engines.models.qwen3_tts import speaker
from mlx_engines.models.qwen3_tts.config import Options
from mlx_engines.models.qwen3_tts.model import Qwen3Tts
from mlx_engines.models.qwen3_tts.prompt import Prompt, VoicePrompt
from mlx_engines.models.qwen3_tts.tokens import Sampler, TalkerDecoding, TalkerRow
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.streaming import Carry

# A token is at most about a word: these allow 0.8 s for each, and 3.2 s more.
_FRAMES_PER_TOKEN, _SPARE_FRAMES = 10, 40
_CARRIED = "carry."


class Qwen3TtsEngine:
    def __init__(self, model: Qwen3Tts, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.config = model.config
        self.decoding = TalkerDecoding(model.talker, compute.compiled)
        self.vocabulary_size = model.talker.text_embedding.rows
        if self.config.encoder is not None or self.config.instructs:
            self.tokenizer = g2p.load(bundle)

    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        model, (reference,) = self.model, references
        samples = mx.array(resample(reference.audio, speaker.RATE).samples)[None]
        arrays = {"embedding": model.embed_speaker(samples).astype(model.talker.head.dtype)}
        if reference.text:
            arrays["frames"] = model.encode(samples)
            # The speech continues the sample, for the codec as for the talker.
            arrays |= {_CARRIED + name: held for name, held in model.codec.state_after(arrays["frames"]).items()}
        return arrays

    def generate(self, job: Job) -> Iterator[Event]:
        row, carry = self.new_row(job), _carry_after_sample(job.voice.conditioning)
        return decode_frames(generate_tokens(self.decoding, row, job.loop), row, job.request, self.model.codec, carry)

    def new_row(self, job: Job) -> TalkerRow:
        options = self.options(job.request.options)
        voice = self.voice_prompt(job, options)
        prompt = Prompt(self.model.talker, self.config, voice)
        rest, trailing_text = prompt.rest(job.tokens.ids)
        return TalkerRow(
            limit=options.max_frames or _SPARE_FRAMES + _FRAMES_PER_TOKEN * len(job.tokens.ids),
            key=job.key,
            is_cancelled=job.state.is_cancelled,
            awaited=job.request.first_chunk,
            inputs=rest,
            sampler=Sampler(options.subtalker_temperature, options.subtalker_top_k, options.subtalker_top_p),
            prompt=prompt,
            prefix_key=(job.voice.key, voice.language, job.voice.speaker, tuple(voice.instruction)),
            trailing_text=trailing_text,
            first_sampler=Sampler(options.temperature, options.top_k, options.top_p),
            repetition_penalty=options.repetition_penalty,
            seen=mx.zeros(self.decoding.choices.shape, mx.bool_),
        )

    def options(self, given: Mapping[str, Any]) -> Options:
        """What the user sets for the first codebook holds for the others too, unless they have their own."""
        both = {f"subtalker_{name}": given[name] for name in ("temperature", "top_k", "top_p") if name in given}
        return replace(self.config.defaults, **{**both, **given})

    def voice_prompt(self, job: Job, options: Options) -> VoicePrompt:
        preset = self.config.presets[job.voice.speaker] if self.config.presets else None
        language = None if options.auto_language else self.config.languages[job.request.language]
        if preset and preset.dialect is not None and (language is None or job.request.language == "zh"):
            language = preset.dialect
        instruction, cloned = options.instruct.strip(), job.voice.conditioning
        tuned = None if self.model.presets is None else self.model.presets[job.voice.speaker]
        return VoicePrompt(
            language=language,
            preset=preset.tag if preset else None,
            instruction=self.tokenizer.ids(f"user\n{instruction}") if instruction else (),
            embedding=cloned.get("embedding", tuned),
            is_cloned=bool(cloned),
            transcript=self.tokenizer.ids(job.voice.references[0].text or "") if "frames" in cloned else (),
            frames=cloned.get("frames"),
        )


def _carry_after_sample(conditioning: Mapping[str, mx.array]) -> Carry:
    carry = Carry()
    carry.held = {name.removeprefix(_CARRIED): x for name, x in conditioning.items() if name.startswith(_CARRIED)}
    return carry
