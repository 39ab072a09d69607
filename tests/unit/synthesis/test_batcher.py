"""Who goes first in a batch, and how large it gets. The engine counts: a text of n ids takes n steps."""

import threading
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines import InputError
from mlx_engines.contract.events import Barrier, Chunk
from mlx_engines.generation.loop import generate_tokens
from mlx_engines.loading import registry
from mlx_engines.runtime import device
from tests.support.compute import on_path
from tests.support.loop import watching_batches
from tests.unit.generation.test_loop import Counted, Counting

BOOK = "One more. Two by two. Three rows. Four. Five of us. Six at last."


class Engine:
    vocabulary_size = 1000
    barriers = failing = ()

    def __init__(self, *_):
        self.decoding, self.log = Counting(), []

    def generate(self, job):
        name = job.tokens.phonemes
        self.log.append(("start", name))
        if name in self.failing:
            raise InputError("too hard")
        if name in self.barriers:
            yield Barrier()
        row, done = Counted(limit=len(job.tokens.ids), is_cancelled=job.state.is_cancelled), 0
        for progress in generate_tokens(self.decoding, row, job.loop):
            yield progress
            while len(row.tokens) >= done + 4:
                done += 4
                self.log.append(("chunk", name))
                yield Chunk(np.full(4, row.limit, "f"))
        self.log.append(("end", name))


@pytest.fixture
def load(twin_bundle, monkeypatch):
    spec = replace(registry.SPECS["piper"], engine=mock.Mock(load=lambda: Engine))
    monkeypatch.setitem(registry.FAMILIES, "piper", spec)
    return lambda: mlx_engines.load(twin_bundle)


@pytest.fixture
def tts(load):
    return load()


def names(tts, text):
    return [line.tokens.phonemes for line in tts._begin({}).script.read(text)]


def widest(run):
    with watching_batches() as batches:
        run()
    return max(map(len, batches))


@pytest.mark.parametrize("size", [None, 1, 2, 4])
def test_a_batch_fills_up_to_its_size_and_no_further(tts, size):
    assert widest(lambda: tts.synthesize(BOOK, batch_size=size)) == (size or 1)
    assert widest(lambda: list(tts.stream(BOOK, batch_size=size))) <= (size or 1)
    assert widest(lambda: tts.synthesize_batch([BOOK, "Oh."] * 6, batch_size=size)) == (size or 8)
    assert np.array_equal(tts.synthesize(BOOK, batch_size=size).samples, tts.synthesize(BOOK).samples)


def test_a_batch_stays_nearly_full_as_rows_end(tts):
    with watching_batches() as batches:
        tts.synthesize(" ".join([BOOK] * 10), batch_size=4)
    later = [len(rows) for rows in batches if not all(row.steps == 1 for row in rows)]
    assert np.mean(later) > 3.3


def test_memory_bounds_the_batch_and_without_any_each_row_runs_alone(tts):
    text = "Row on. " * 9
    row = 8 * (1 + len(mlx_engines.phonemize("Row on.", tts.path)[0].ids))
    for rows, free in ((3, 2 * 3 * row), (2, 2 * 3 * row - 1), (1, -5)):
        with mock.patch.object(device, "free_memory", return_value=free):
            assert widest(lambda: tts.synthesize(text, batch_size=8)) == rows
            assert widest(lambda: tts.synthesize_batch(["Row on."] * 9)) == rows


def test_a_new_streams_first_chunk_goes_before_the_later_ones_of_others(tts):
    old, log = tts.stream(BOOK, batch_size=2), tts._model.engine.log
    next(old), next(old)
    new = tts._begin({"batch_size": 2})
    turns = new.turns(new.script.read("Hello there."))
    line, events = next(turns)
    next(events)  # it has asked, and is not heard from again
    del log[:]
    next(old)
    assert [name for kind, name in log if kind == "chunk"] == [line.tokens.phonemes, names(tts, BOOK)[0]]


def test_streams_share_steps_unless_they_have_a_seed(tts):
    def both(**options):
        list(zip(*(tts.stream("Three rows.", **options) for _ in range(2)), strict=True))

    assert widest(lambda: both(batch_size=2)) == 2
    assert widest(lambda: both(batch_size=2, seed=1)) == widest(both) == 1


def test_a_stream_reads_ahead_only_in_the_text_that_has_come(tts):
    def fragments():
        yield "One more. Two by two. Three"
        raise AssertionError("it would wait here")

    chunks = tts.stream(fragments(), batch_size=4, pause=0)
    count = sum(len(tokens.ids) // 4 for tokens in mlx_engines.phonemize("One more. Two by two.", tts.path))
    assert widest(lambda: [next(chunks) for _ in range(count)]) == 2


def test_nothing_starts_after_a_barrier_until_it_has_ended(tts):
    engine, lines = tts._model.engine, names(tts, BOOK)
    engine.barriers = [lines[1]]
    assert widest(lambda: tts.synthesize(BOOK, batch_size=8)) == 4
    assert engine.log.index(("start", lines[1])) < engine.log.index(("end", lines[0]))
    assert engine.log.index(("start", lines[2])) > engine.log.index(("end", lines[1]))


def test_a_fault_in_a_later_line_comes_after_the_lines_before_it(tts):
    def fragments():
        yield "One more. Two by two. Three"
        raise InputError("too hard")

    before = tts.synthesize("One more. Two by two.", pause=0).samples
    tts._model.engine.failing = [names(tts, BOOK)[2]]
    for text in (BOOK, fragments()):
        heard = []
        with pytest.raises(InputError, match="too hard"):
            heard.extend(tts._begin({"batch_size": 8, "pause": 0}, in_blocks=True).read_aloud(text))
        assert np.array_equal(np.concatenate([chunk.samples for chunk in heard]), before)


def test_a_bad_text_in_a_batch_is_named_before_any_is_spoken(tts):
    for texts, cause in ((["Oh.", " "], r"texts\[1\].*nothing to speak"), ("Oh.", "list of texts"), ([3], "not int")):
        with pytest.raises(InputError, match=cause):
            tts.synthesize_batch(texts)
    with pytest.raises(InputError, match="batch_size must be"):
        tts.synthesize_batch(["Oh."], batch_size=0)
    assert tts._model.engine.log == tts.synthesize_batch([]) == []


def test_a_cancelled_batch_gives_an_audio_for_each_text(tts):
    cancel = threading.Event()
    cancel.set()
    assert [audio.duration for audio in tts.synthesize_batch(["Oh."] * 9, cancel=cancel)] == [0] * 9


def test_texts_without_a_seed_each_get_their_own(twin_bundle):
    first, second = mlx_engines.load(twin_bundle).synthesize_batch(["Row on."] * 2)
    assert not np.array_equal(first.samples, second.samples)


@pytest.mark.parametrize(
    ("path", "options", "rows"),
    [
        ("gpu", {}, 6),
        ("gpu", {"seed": 1}, 1),
        ("gpu", {"stream": True}, 1),
        ("cpu", {}, 1),
        ("cpu", {"batch_size": 3}, 3),
    ],
)
def test_narration_to_a_file_batches_by_default_on_a_gpu(load, tmp_path, path, options, rows):
    with on_path(path):
        assert widest(lambda: mlx_engines.narrate(load, BOOK, tmp_path / "book.wav", **options)) == rows
