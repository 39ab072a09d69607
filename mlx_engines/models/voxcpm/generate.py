"""Text to audio: the prompt, the patches that follow it, and the VAE."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import mlx.core as mx
import numpy as np

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Barrier, Event
from mlx_engines.contract.job import Example, Job, Reference
from mlx_engines.errors import InputError
from mlx_engines.g2p.models import voxcpm as g2p
from mlx_engines.generation.chunks import decode_frames
from mlx_engines.generation.loop import generate_tokens
from mlx_engines.generation.prompts import PromptCache
from mlx_engines.models.voxcpm import voices
from mlx_engines.models.voxcpm.config import Options
from mlx_engines.models.voxcpm.model import VoxCpm
from mlx_engines.models.voxcpm.tokens import PatchDecoding, PatchRow
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.streaming import Carry

AUDIO_START, REFERENCE_START, REFERENCE_END = 101, 103, 104
MOST_PATCHES = 4096


def patch_limit(tokens: int) -> int:
    return min(6 * tokens + 10, MOST_PATCHES)


def prompt_of(model: VoxCpm, ids: Sequence[int], continued: mx.array | None = None) -> mx.array:
    """The language models' inputs: the text, and then any speech that they are to go on from."""
    text = model.lm.text_inputs([*ids, AUDIO_START])
    return text if continued is None else mx.concatenate([text, continued], axis=1)


class _Sound:
    """Decodes a row's patches in their order, after the tail of any voice that they continue."""

    def __init__(self, model: VoxCpm, row: PatchRow) -> None:
        self._model, self._row, self._done = model, row, 0

    def __call__(self, tokens: mx.array, carry: Carry) -> mx.array:
        model, start, count = self._model, self._done, tokens.shape[1]
        self._done += count
        patches = mx.concatenate(([] if start else [self._row.tail]) + self._row.patches[start : self._done])
        return model.vae_decoder(patches.flatten(0, 1)[None], carry)[:, -count * model.patch_samples :]


class VoxCpmEngine:
    def __init__(self, model: VoxCpm, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.decoding = PatchDecoding(model, compute.compiled)
        self.prompts = PromptCache(model.lm)
        self.vocabulary_size = model.lm.text_embedding.rows
        self._bundle = bundle

    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        return voices.condition(self.model, references[0].audio, bool(references[0].text))

    def generate(self, job: Job) -> Iterator[Event]:
        sets_the_voice = not job.voice.references and not voices.is_settled(self.model, job.state.examples)
        if sets_the_voice:
            yield Barrier()
        row = self.new_row(job)
        steps = generate_tokens(self.decoding, row, job.loop)
        yield from decode_frames(steps, row, job.request, _Sound(self.model, row))
        if sets_the_voice and row.outcome == "stop":  # speech that ran away is no example to follow
            job.state.examples.append(Example(job.tokens, np.array(mx.concatenate(row.patches))))

    def new_row(self, job: Job) -> PatchRow:
        model, options = self.model, Options(**job.request.options)
        voice, transcript, prompts = self._voice(job)
        text = g2p.instructed(options.instruct, job.tokens.phonemes)
        is_instructed = text != job.tokens.phonemes
        ids = self._tokenizer.ids(text) if is_instructed else job.tokens.ids
        # A model that continues a voice would read an instruction aloud.
        if transcript and not is_instructed and not options.cross_lingual:
            both = self._tokenizer.ids(g2p.joined(transcript, text))
            prompt, tail = prompt_of(model, both, voice["continued"]), voice["tail"]
        else:
            prompt, tail = prompt_of(model, ids), mx.zeros((0, *model.patch_shape))
        opening, room = None, model.config.context - prompt.shape[1]
        if "reference" in voice:
            start, end = (model.lm.text_inputs([token]) for token in (REFERENCE_START, REFERENCE_END))
            reference = mx.concatenate([start, voice["reference"], end], axis=1)
            opening, room = prompts.fetch(job.voice.key, lambda: reference), room - reference.shape[1]
        if room < 1:
            raise InputError(
                f"the voice and a sentence need more than the model's {model.config.context} positions; "
                "use a shorter voice sample"
            )
        return PatchRow(
            limit=min(options.max_frames or patch_limit(len(ids)), room),
            key=job.key,
            is_cancelled=job.state.is_cancelled,
            awaited=job.request.first_chunk,
            options=options,
            schedule=self.decoding.flow.schedule(options.steps),
            opening=opening,
            prompt=prompt,
            tail=tail,
            previous=tail[-1:] if len(tail) else mx.zeros((1, *model.patch_shape)),
        )

    def _voice(self, job: Job) -> tuple[voices.Conditioning, str | None, PromptCache]:
        """With its transcript, and the cache that keeps its reference."""
        state = job.state
        if job.voice.references:
            return job.voice.conditioning, job.voice.references[0].text, self.prompts
        if not state.examples:
            return {}, None, self.prompts
        if state.memory is None or state.memory.examples != state.examples:
            state.memory = voices.InventedVoice(self.model, state.examples)
        return state.memory.conditioning, state.memory.transcript, state.memory.prompts

    @cached_property
    def _tokenizer(self) -> g2p.VoxCpmTokenizer:
        return g2p.load(self._bundle)
