"""Magpie's token loop over CoreML packages. MLX only draws the random numbers, moves the prior and finds the end."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import mlx.core as mx
import numpy as np

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Chunk, Event
from mlx_engines.contract.job import Job
from mlx_engines.generation.guidance import Branches
from mlx_engines.models.magpie.backend import DecoderOutput
from mlx_engines.models.magpie.config import load_config
from mlx_engines.models.magpie.generate import MagpieDecoding, Sampler
from mlx_engines.models.magpie.sentence import Sentence, Sentences, token_limit
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compiling import Traces
from mlx_engines.nn.streaming import Carry
from mlx_engines.runtime import coreml


class CoreMLBackend:
    """For one segment of one row, whose caches stay with its `Sentence`."""

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.hidden = np.zeros(0, np.float32)  # the last step's, for both branches even if the row has one

    def prefill(self, ids: mx.array, speaker: mx.array, branches: int) -> DecoderCache:
        self.sentence.prefill(np.array(ids)[0], int(np.array(speaker)[0]))
        return DecoderCache([])

    def step(self, codes: mx.array, prior: mx.array, cache: DecoderCache) -> DecoderOutput:
        results = self.sentence.step(np.array(codes)[0], np.array(prior)[0])
        self.hidden, branches = results["hidden"], len(codes)
        alignment = mx.array(results["alignment"][None, : prior.shape[1]])
        return DecoderOutput(mx.array(self.hidden[:branches]), mx.array(results["logits"][:branches]), alignment)

    def new_local_cache(self) -> DecoderCache:
        return DecoderCache([])

    def local_step(self, slot: int, hidden: mx.array, previous: mx.array | None, cache: DecoderCache) -> mx.array:
        code = 0 if previous is None else int(np.array(previous)[0])
        return mx.array(self.sentence.local_step(slot, self.hidden, code)[: len(hidden)])

    def decode(self, codes: mx.array, carry: Carry) -> mx.array:
        return mx.array(self.sentence.decode(np.array(codes)))[None]


class _SamplingInCoreML(MagpieDecoding):
    """For packages whose local transformer chooses all of a step's codes. Those of format 1 take a call for each."""

    backend: CoreMLBackend

    def sample_in_turn(
        self,
        branches: Branches,
        samplers: tuple[Sampler, ...],
        hidden: mx.array,
        allowed: Sequence[mx.array],
        keys: Sequence[mx.array],
    ) -> mx.array:
        (sampler,), slots = samplers, self.facts.stack * self.facts.codebooks
        # The numbers that `mx.random.categorical` draws from these keys, so that a seed chooses as it does on MLX.
        uniform = mx.stack([mx.random.uniform(key=key) for key in mx.random.split(keys[0], slots)])
        codes = self.backend.sentence.sample(
            hidden=self.backend.hidden,
            guidance=branches.strengths,
            temperature=[sampler.temperature],
            top_k=[sampler.top_k],
            allowed=np.tile(np.isfinite(np.array(allowed[0])), (slots, 1)),
            uniform=np.array(uniform),
        )
        return mx.array(codes)[None]


class CoreMLEngine:
    """The packages have room for one row, so a job joins no batch."""

    def __init__(self, bundle: Bundle, folder: Path) -> None:
        config, sentences = load_config(bundle), Sentences(folder)
        self._new_sentence = coreml.in_helper(sentences)
        samples = "codes" in sentences.components["local_transformer"]["outputs"]
        self._decoding = _SamplingInCoreML if samples else MagpieDecoding
        generation = replace(config.generation, max_tokens=token_limit(sentences.components))
        self._config = replace(config, generation=generation)
        self.vocabulary_size = generation.text_vocabulary

    def generate(self, job: Job) -> Iterator[Event]:
        options = dict(job.request.options)
        sentence = self._new_sentence(options.pop("compute_units", "all"))
        job = replace(job, request=replace(job.request, options=options), loop=None)
        yield from self._decoding(CoreMLBackend(sentence), self._config, Traces(False)).generate(job)
        yield Chunk(sentence.flush())
