"""An engine's repeated work, with default options: a step of its token loop or flow, and a chunk of its decoder.

`tests/models/NAME/counts.py` has its `VARIANT` and `subject(network, engine, sample_rate)`. It may name as `UNNEEDED`
the functions that read a tokenizer, which is not among the shapes, and give the most `KERNELS` in each kind of work.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass

import mlx.core as mx

from mlx_engines.contract.job import Job, Request, UtteranceState, Voice
from mlx_engines.g2p.types import Tokens
from mlx_engines.loading import registry
from tests.benchmarks.counts.hollow import zeros

SENTENCE = 5  # seconds, for a flow that solves a sentence at a time
PROMPT = 10  # seconds of the voice, which that flow solves with it
TOKENS = 40


@dataclass(frozen=True)
class Subject:
    frame_rate: float  # of the decoder's input
    decode: Callable  # (span of frames, carry) to samples
    decoding: object = None  # the engine's part in the token loop
    new_row: Callable | None = None  # from a seed
    step_rate: float = 0
    solve: Callable | None = None  # gives the flow's states for one sentence
    flow_steps: int = 0


def job(seed):
    request = Request(
        language="en",
        locale="en",
        seed=seed,
        normalize=True,
        prephonemized=False,
        lexicon=None,
        pause=0,
        first_chunk=1,
        chunk=1,
        options={},
    )
    return Job(Tokens((1,) * TOKENS, "a" * TOKENS), request, Voice(speaker=0), UtteranceState(), mx.random.key(seed))


def frames_of(span, width, dtype=mx.float32):
    return zeros((1, span.stop - span.start, width), dtype)


def of_codec(codec, codebooks, frame_rate, decoding, engine):
    return Subject(
        frame_rate,
        lambda span, carry: codec(frames_of(span, codebooks, mx.int32), carry),
        decoding,
        lambda seed: engine.new_row(job(seed)),
        frame_rate,
    )


def declared(engine):
    return importlib.import_module(f"tests.models.{engine.replace('-', '_')}.counts")


ENGINES = [name for name, spec in registry.SPECS.items() if not spec.runs_packages]
