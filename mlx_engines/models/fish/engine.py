"""Token ids to audio: the prompt, the frames that follow it, and the codec."""

from collections.abc import Generator, Iterator, Sequence
from functools import cached_property, partial

import mlx.core as mx

from mlx_engines.audio.reader import resample
from mlx_engines.contract.settings import Reference, Settings
from mlx_engines.errors import InputError
from mlx_engines.g2p.models.fish import FishTokenizer, speakers_in, tag_transcripts
from mlx_engines.g2p.types import Tokens
from mlx_engines.generation.dual import dual_frames
from mlx_engines.generation.frames import decode_frames
from mlx_engines.generation.prompts import PromptStore, prefill
from mlx_engines.models.fish.codec import Codec, Encoder
from mlx_engines.models.fish.conversation import Conversation, Turn
from mlx_engines.models.fish.model import Fast, FishRules, Slow
from mlx_engines.models.fish.sampling import Sampler
from mlx_engines.nn.attention import Cache
from mlx_engines.nn.compiling import Traces
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

MAX_FRAMES = 4096


def frame_limit(text: str) -> int:
    """Three seconds, and about three times what ordinary speech takes. Bytes even out dense scripts."""
    return min(64 + 4 * len(text.encode()), MAX_FRAMES)


class Fish:
    def __init__(self, weights: Weights) -> None:
        self._bundle = weights.bundle
        config = weights.bundle.read_json()
        self.context, self.text = config["context"], config["text"]
        self.slow = Slow(weights / "slow", config["slow"], self.context)
        self.fast = Fast(weights / "fast", config["fast"], config["books"])
        self.encoder = Encoder(weights / "encoder", config["encoder"])
        self.codec = Codec(weights / "codec", config["codec"])
        self.prompts, self.traces = PromptStore(self.slow.decoder), Traces(weights.form.compiled)
        self.vocabulary_size = self.slow.text.rows

    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        clips = (resample(reference.audio, self._bundle.manifest.sample_rate) for reference in references)
        codes = [self.codec.quantizer.encode(self.encoder(mx.array(clip.samples))) for clip in clips]
        ids = self._tokenizer.system([reference.text or "" for reference in references])
        return {"ids": mx.array(ids, mx.int32), "codes": mx.concatenate(codes, axis=1)}

    def generate(self, tokens: Tokens, settings: Settings, key: mx.array) -> Iterator[mx.array]:
        options = dict(settings.options)
        limit = options.pop("max_frames", frame_limit(tokens.phonemes))
        conversation = self._conversation(settings)
        conversation.begin(tokens)
        caches = yield from self._opening(settings, conversation, len(tokens.ids) + limit)
        x = self._embed_text(tokens.ids)
        yield from prefill(self.slow.decoder, x[:, :-1], caches)
        rules = FishRules(self.slow, self.fast, Sampler(**options))
        spoken: list[mx.array] = []

        def frames() -> Iterator[mx.array]:
            slow = partial(self.slow.decoder, caches=caches)
            for frame in dual_frames(slow, self.fast.decoder, self.traces, x[:, -1:], rules, key):
                spoken.append(frame)
                yield frame

        yield from decode_frames(frames(), self.codec.decode, Carry(), settings.chunk_sizes(), limit)
        if len(spoken) < limit:  # speech that ran away is no example to follow
            conversation.offer(tokens, spoken)

    def embed_opening(self, settings: Settings, turns: Sequence[Turn]) -> mx.array:
        """All that comes before a segment's own turn."""
        end = self._embed_text(self.text["end_of_turn"])
        if voice := settings.conditioning:
            parts = [self.slow.text(voice["ids"][None]), self.slow.embed_frames(voice["codes"]), end]
        else:
            parts = [self._embed_text(self.text["system"]), end]
        for turn in turns:
            parts += [self._embed_text(turn.tokens.ids), self.slow.embed_frames(turn.frames), end]
        return mx.concatenate(parts, axis=1)

    def _opening(
        self, settings: Settings, conversation: Conversation, room: int
    ) -> Generator[mx.array, None, list[Cache]]:
        x = self.embed_opening(settings, conversation.turns)  # computed only if it has to be prefilled
        if x.shape[1] + room > self.context:
            raise InputError(
                f"the voice and a sentence need {x.shape[1] + room} positions and the model has {self.context}; "
                "use fewer or shorter voice samples, or lower max_frames"
            )
        if conversation.turns:
            return conversation.store.caches(tuple(conversation.turns), lambda: x)
        return self.prompts.caches(settings.voice_key, lambda: x)

    def _conversation(self, settings: Settings) -> Conversation:
        if "conversation" not in settings.memory:
            transcripts = [reference.text or "" for reference in settings.references]
            cloned = speakers_in(tag_transcripts(transcripts)) if transcripts else []
            settings.memory["conversation"] = Conversation(cloned, PromptStore(self.slow.decoder, max_prompts=1))
        conversation: Conversation = settings.memory["conversation"]
        return conversation

    def _embed_text(self, ids: Sequence[int]) -> mx.array:
        return self.slow.text(mx.array([list(ids)], mx.int32))

    @cached_property
    def _tokenizer(self) -> FishTokenizer:
        return FishTokenizer(self._bundle.read_json("tokenizer.json"))
