"""Counting, on any machine, the times that the host would wait for a GPU."""

from contextlib import ExitStack, contextmanager
from unittest import mock

import mlx.core as mx
import numpy as np

_READS = ("item", "tolist", "__int__", "__float__", "__bool__")


def _arrays(tree):
    if isinstance(tree, mx.array):
        yield tree
    elif isinstance(tree, list | tuple | dict):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _arrays(branch)


class Waits:
    """A device works through its queue in order, so one wait also settles all that was queued with it or before."""

    def __init__(self):
        self.count = 0
        self._turns = {}  # by an array's id, its place in the queue; the array is kept so that the id stays its own
        self._queued = self._settled = 0

    def queue(self, tree):
        self._queued += 1
        return max((self._turns.setdefault(id(x), (self._queued, x))[0] for x in _arrays(tree) if x.size), default=0)

    def read(self, tree):
        self._wait_for(self.queue(tree))

    def drain(self, _arguments):
        self._queued += 1
        self._wait_for(self._queued)

    def _wait_for(self, turn):
        if turn > self._settled:
            self.count, self._settled = self.count + 1, turn


@contextmanager
def counting_waits():
    """Sees `mx.eval`, `mx.synchronize` and reads by Python or by `np.array`, on every thread."""
    waits = Waits()

    def noting(original, note):
        def noted(*arguments, **named):
            note(arguments)
            return original(*arguments, **named)

        return noted

    watched = [(mx, "async_eval", waits.queue), (mx, "synchronize", waits.drain), (mx, "eval", waits.read)]
    watched += [(np, name, waits.read) for name in ("array", "asarray")]
    watched += [(mx.array, name, waits.read) for name in _READS]
    with ExitStack() as undo:
        for owner, name, note in watched:
            undo.enter_context(mock.patch.object(owner, name, noting(getattr(owner, name), note)))
        yield waits


def waits_per_frame(generate, few=4, many=12):
    """What each further frame of `generate(frames)` costs; loading, the prompt and the last decoding cancel out."""
    generate(few)  # fills whatever is kept between utterances
    counts = []
    for frames in (few, many):
        with counting_waits() as waits:
            generate(frames)
        counts.append(waits.count)
    return (counts[1] - counts[0]) / (many - few)
