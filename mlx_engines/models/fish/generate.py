"""Token ids to audio: the prompt, the frames that follow it, and the codec."""

from collections.abc import Generator, Iterator, Sequence
from functools import cached_property

import mlx.core as mx

from mlx_engines.audio.reader import resample
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Barrier, Event, Progress
from mlx_engines.contract.job import Example, Job, Reference, Voice
from mlx_engines.errors import InputError
from mlx_engines.g2p.models import fish as g2p
from mlx_engines.generation.chunks import decode_frames
from mlx_engines.generation.loop import generate_tokens
from mlx_engines.generation.prompts import PromptCache
from mlx_engines.models.fish.codes import checked_codes
from mlx_engines.models.fish.conversation import Conversation
from mlx_engines.models.fish.model import Fish
from mlx_engines.models.fish.sampling import Sampler
from mlx_engines.models.fish.tokens import FishDecoding, FishRow
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.residency import read_if_deferred

MAX_FRAMES = 4096


def frame_limit(text: str) -> int:
    """Three seconds, and about three times what ordinary speech takes. Bytes even out dense scripts."""
    return min(64 + 4 * len(text.encode()), MAX_FRAMES)


class FishEngine:
    def __init__(self, model: Fish, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.config = model.config
        self.decoding = FishDecoding(model, compute.compiled)
        self.prompts = PromptCache(model.slow.decoder)
        self.vocabulary_size = model.slow.text_embedding.rows
        self._bundle = bundle

    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        codes = [self.codes_of(reference) for reference in references]
        ids = self._tokenizer.system([reference.text or "" for reference in references])
        return {"ids": mx.array(ids, mx.int32), "codes": mx.concatenate(codes, axis=1)}

    def codes_of(self, reference: Reference) -> mx.array:
        """(1, frames, codebooks)."""
        if reference.codes is not None:
            return checked_codes(reference.codes, self.model.codec)
        read_if_deferred(self.model.encoder)
        clip = resample(reference.audio, self._bundle.manifest.sample_rate)
        return self.model.codec.quantizer.encode(self.model.encoder.encode(mx.array(clip.samples)))

    def generate(self, job: Job) -> Iterator[Event]:
        row, conversation = self.new_row(job), self._conversation(job)
        if conversation.wants(job.tokens):
            yield Barrier()
        yield from decode_frames(generate_tokens(self.decoding, row, job.loop), row, job.request, self.model.codec)
        if row.outcome == "stop":  # speech that ran away is no example to follow
            conversation.offer(job.tokens, row.tokens)

    def new_row(self, job: Job) -> FishRow:
        options = dict(job.request.options)
        limit = options.pop("max_frames", frame_limit(job.tokens.phonemes))
        conversation = self._conversation(job)
        return FishRow(
            limit=limit,
            key=job.key,
            is_cancelled=job.state.is_cancelled,
            awaited=job.request.first_chunk,
            inputs=self._embed_text(job.tokens.ids),
            sampler=Sampler(**options),
            opening=self._opening(job.voice, conversation, len(job.tokens.ids) + limit),
        )

    def embed_opening(self, voice: Voice, turns: Sequence[Example]) -> mx.array:
        """All that comes before a segment's own turn."""
        slow, end = self.model.slow, self._embed_text(self.config.text.end_of_turn)
        if cloned := voice.conditioning:
            parts = [slow.text_embedding(cloned["ids"][None]), slow.embed_frames(cloned["codes"]), end]
        else:
            parts = [self._embed_text(self.config.text.system), end]
        for turn in turns:
            parts += [self._embed_text(turn.tokens.ids), slow.embed_frames(mx.array(turn.frames)), end]
        return mx.concatenate(parts, axis=1)

    def _opening(self, voice: Voice, conversation: Conversation, room: int) -> Generator[Progress, None, DecoderCache]:
        x = self.embed_opening(voice, conversation.turns)  # computed only if it has to be prefilled
        if x.shape[1] + room > self.config.context:
            raise InputError(
                f"the voice and a sentence need {x.shape[1] + room} positions and the model has {self.config.context}; "
                "use fewer or shorter voice samples, or lower max_frames"
            )
        if conversation.turns:
            return conversation.prompts.fetch(tuple(conversation.turns), lambda: x)
        return self.prompts.fetch(voice.key, lambda: x)

    def _conversation(self, job: Job) -> Conversation:
        if job.state.memory is None:
            transcripts = [reference.text or "" for reference in job.voice.references]
            cloned = g2p.speakers_in(g2p.tag_transcripts(transcripts)) if transcripts else []
            prompts = PromptCache(self.model.slow.decoder, max_prompts=1)
            job.state.memory = Conversation(job.state.examples, cloned, prompts)
        conversation: Conversation = job.state.memory
        return conversation

    def _embed_text(self, ids: Sequence[int]) -> mx.array:
        return self.model.slow.text_embedding(mx.array([list(ids)], mx.int32))

    @cached_property
    def _tokenizer(self) -> g2p.FishTokenizer:
        return g2p.load(self._bundle)
