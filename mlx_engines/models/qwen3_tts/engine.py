"""Token ids to audio, in any of the three modes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import mlx.core as mx

from mlx_engines.audio.reader import resample
from mlx_engines.contract.settings import Reference, Settings
from mlx_engines.g2p.models.qwen3_tts import Qwen3Tokenizer
from mlx_engines.g2p.types import Tokens
from mlx_engines.generation.dual import dual_frames
from mlx_engines.generation.frames import decode_frames
from mlx_engines.generation.prompts import PromptStore
from mlx_engines.models.qwen3_tts import speaker
from mlx_engines.models.qwen3_tts.codec import CodecDecoder, CodecEncoder
from mlx_engines.models.qwen3_tts.prompt import Prompt, Voice
from mlx_engines.models.qwen3_tts.talker import Sampler, Talker
from mlx_engines.nn.compiling import Traces
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

# A token is at most about a word: these allow 0.8 s for each, and 3.2 s more.
_FRAMES_PER_TOKEN, _SPARE_FRAMES = 10, 40
_CARRIED = "carry."


class Qwen3Tts:
    def __init__(self, weights: Weights) -> None:
        self.config = config = weights.bundle.read_json()
        self.talker = Talker(weights, config)
        self.codec = CodecDecoder(weights / "codec", config["codec"])
        self.prompts, self.traces = PromptStore(self.talker.large), Traces(weights.form.compiled)
        self.vocabulary_size = self.talker.text.rows
        if config["clones"]:
            self.speaker_encoder = speaker.SpeakerEncoder(weights / "speaker", config["speaker"])
            self.encoder = CodecEncoder(weights / "encoder", config["encoder"])
        if config["clones"] or config["instructs"]:
            self.tokenizer = Qwen3Tokenizer(weights.bundle.read_json("tokenizer.json"))

    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        (reference,) = references
        samples = mx.array(resample(reference.audio, speaker.RATE).samples)[None]
        arrays = {"embedding": self.speaker_encoder(speaker.log_mel(samples))}
        if reference.text:
            arrays["frames"] = self.encoder.quantize(self.encoder.latents(samples))
            # The speech continues the sample, for the codec as for the talker.
            arrays |= {_CARRIED + name: held for name, held in self.codec.state_after(arrays["frames"]).items()}
        return arrays

    def generate(self, tokens: Tokens, settings: Settings, key: mx.array) -> Iterator[mx.array]:
        voice = self.voice(settings)
        prompt = Prompt(self.talker, self.config, voice)
        identity = (settings.voice_key, voice.language, voice.preset, tuple(voice.instruction))
        caches = yield from self.prompts.caches(identity, prompt.prefix)
        rest, script = prompt.rest(tokens.ids)
        sampler = Sampler(self.talker, script, self.sampling(settings.options))
        frames = dual_frames(lambda x: self.talker.large(x, caches), self.talker.small, self.traces, rest, sampler, key)
        carry = Carry()
        for name, held in (settings.conditioning or {}).items():
            if name.startswith(_CARRIED):
                carry.held[name.removeprefix(_CARRIED)] = held
        limit = settings.options.get("max_frames", _SPARE_FRAMES + _FRAMES_PER_TOKEN * len(tokens.ids))
        yield from decode_frames(frames, self.codec, carry, settings.chunk_sizes(), limit)

    def voice(self, settings: Settings) -> Voice:
        preset = self.config["presets"][settings.speaker] if self.config["presets"] else {}
        language = None if settings.options.get("auto_language") else self.config["languages"][settings.language]
        if language is None or settings.language == "zh":
            language = preset.get("dialect", language)
        instruction = settings.options.get("instruct", "").strip()
        cloned = settings.conditioning or {}
        return Voice(
            language=language,
            preset=preset.get("tag"),
            instruction=self.tokenizer.ids(f"user\n{instruction}") if instruction else (),
            embedding=cloned.get("embedding"),
            transcript=self.tokenizer.ids(settings.references[0].text or "") if "frames" in cloned else (),
            frames=cloned.get("frames"),
        )

    def sampling(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """What the user sets for the first codebook holds for the others too, unless they have their own."""
        both = {f"subtalker_{name}": options[name] for name in ("temperature", "top_k", "top_p") if name in options}
        return {**self.config["defaults"], **both, **options}
