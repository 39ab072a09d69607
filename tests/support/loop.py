"""Watching and steering the token loop, whichever engine runs it."""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

import mlx.core as mx

from mlx_engines.generation import loop


@contextmanager
def watching_rows():
    """A list of every row that takes a step meanwhile."""
    rows, queue = [], loop._queue

    def noting(decoding, batch):
        rows.extend(row for row in batch.rows if row not in rows)
        return queue(decoding, batch)

    with mock.patch.object(loop, "_queue", noting):
        yield rows


@contextmanager
def watching_batches():
    """A list with the rows of each step that is taken meanwhile."""
    batches, queue = [], loop._queue

    def noting(decoding, batch):
        if steps := queue(decoding, batch):
            batches.append([row for row, _ in steps])
        return steps

    with mock.patch.object(loop, "_queue", noting):
        yield batches


@contextmanager
def exactly(tokens):
    """Every row gets that many tokens. Its engine still reads each step, but is not heeded when it would stop."""
    queue, read = loop._queue, loop._read

    def limited(decoding, batch):
        for row in batch.rows:
            row.limit = tokens
        return queue(decoding, batch)

    def unstopped(decoding, row, step):
        read(SimpleNamespace(stop=lambda *both: (decoding.stop(*both), None)[1]), row, step)

    with mock.patch.multiple(loop, _queue=limited, _read=unstopped):
        yield


def without_look_ahead():
    """For noise that is drawn in sequence, as a reference's is: no step is then queued beyond a row's end."""
    return mock.patch.object(loop, "_is_awaited", lambda row: True)


@contextmanager
def scripted(decoding, tokens):
    """Stands in for an engine's language models: a row gets these tokens, and then stops."""
    tokens = list(tokens)

    def step(self, batch):
        return [loop.Step(mx.array([tokens[min(row.steps, len(tokens) - 1)]], mx.int32)) for row in batch.rows]

    with mock.patch.multiple(
        decoding, step=step, stop=lambda self, row, _: 0 if len(row.tokens) == len(tokens) else None
    ):
        yield


def first_job(tts, text, **options):
    """What the engine is given for the text's first segment."""
    utterance = tts._begin(options)
    return utterance.job(next(utterance.script.read(text)))
