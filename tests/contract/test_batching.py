"""Each row of a ragged batch equals its solo run, and the loop waits for the device once in a step."""

import random
from collections import Counter, deque
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from mlx_engines.contract.events import Chunk
from mlx_engines.runtime import worker
from tests.contract.cases import all_cases, first_cases, for_each, with_networks
from tests.support.loop import exactly, first_job, watching_batches
from tests.support.parity import assert_same_audio
from tests.support.waits import waits_per_frame


def jobs_of(case, tts):
    """They differ in text, seed, options and limit."""
    rows = enumerate(zip(case.texts, ({}, *case.others), strict=True))
    return [first_job(tts, text, seed=seed, **{**case.options, **changes}) for seed, (text, changes) in rows]


def speak(tts, jobs):
    """In one batch."""

    def together():
        batcher = tts._model.new_batcher()
        wide = [replace(job, request=replace(job.request, batch_size=len(jobs))) for job in jobs]
        takes = [batcher.add(job, live=False, first=True) for job in wide]
        events = [list(iter(partial(batcher.step, take), None)) for take in takes]
        return [np.concatenate([event.samples for event in own if isinstance(event, Chunk)]) for own in events]

    return worker.run(together)


def shares_steps(case):
    return case.tokens_in_a_step and not case.spec.runs_packages


@for_each(all_cases())
def test_each_row_of_a_ragged_batch_equals_its_solo_run(case, tts):
    assert len({len(job.tokens.ids) for job in jobs_of(case, tts)}) == 3
    with watching_batches() as batches:
        together = speak(tts, jobs_of(case, tts))
    assert not shares_steps(case) or max(map(len, batches)) == 3
    for row, job in enumerate(jobs_of(case, tts)):
        assert_same_audio(together[row], *speak(tts, [job]), f"{case}, row {row}")


@for_each(with_networks(first_cases()))
def test_streams_that_join_leave_and_are_cancelled_at_random_equal_their_solo_runs(case, tts):
    texts = [f"{case.texts[0]}\n\n{case.texts[2]}", *case.texts[1:]]
    options = [
        {**case.options, **changes, "seed": seed, "first_chunk": 2, "chunk": 3}
        for seed, changes in enumerate(({}, *case.others))
    ]
    solo = [list(tts.stream(text, **own)) for text, own in zip(texts, options, strict=True)]
    batcher, chance, fates = tts._model.new_batcher(), random.Random(7), Counter()

    def listen(which, fate):
        """A step of work at a time. It checks each chunk, so a stream that is cut short is right as far as it goes."""
        utterance = replace(tts._begin(options[which] | {"batch_size": 4}), batcher=batcher)
        expected, patience = deque(solo[which]), chance.randrange(1, 8)
        with closing(utterance.turns(utterance.script.read(texts[which]))) as turns:
            for line, events in turns:
                if utterance.pause(line).duration:
                    expected.popleft()
                for event in events:
                    if isinstance(event, Chunk) and len(event.samples):
                        assert_same_audio(event.samples, expected.popleft().samples, f"{case}, text {which}")
                    yield
                    patience -= 1
                    if patience == 0 and fate == "closed":
                        return
                    utterance.state.abandoned |= patience == 0 and fate == "cancelled"
        assert fate != "heard" or not expected
        fates[fate] += 1

    # The GPU's path is slow on a CPU.
    plan = [(0, "heard"), (1, "cancelled"), (2, "heard"), (0, "closed"), (1, "heard")]
    plan *= 3 if tts._model.path == "cpu" else 1
    waiting, running = [listen(*own) for own in chance.sample(plan, len(plan))], []
    with watching_batches() as batches:
        while waiting or running:
            if waiting and (not running or chance.random() < 0.4):
                running.append(waiting.pop())
            if next(stream := chance.choice(running), "over") == "over":
                running.remove(stream)
    assert fates["heard"] == sum(fate == "heard" for _, fate in plan)
    if shares_steps(case):
        changes = [(set(before), set(after)) for before, after in pairwise(own for own in batches if len(own) > 1)]
        assert any(before & after and after != before for before, after in changes)
    assert worker.run(lambda: (batcher._takes, batcher._loop._batches)) == ([], [])


@for_each(first_cases())
def test_a_batch_of_texts_equals_each_spoken_alone(case, loaded):
    tts, options = loaded(case, "cpu"), {**case.options, "seed": 3, "sample_rate": 16_000}
    texts = [f"{case.texts[2]}\n\n{case.texts[0]}", case.texts[2], case.texts[0]]
    with watching_batches() as batches:
        together = tts.synthesize_batch(texts, batch_size=2, **options)
    assert not shares_steps(case) or max(map(len, batches)) == 2
    for audio, text in zip(together, texts, strict=True):
        assert_same_audio(audio.samples, tts.synthesize(text, **options).samples, str(case))


@for_each(with_networks(all_cases()))
def test_a_step_waits_once_for_the_device_however_many_rows_it_has(case, tts):
    """With the engine's default options but for those that shorten the work."""

    lengths = {}

    def generate(tokens):
        jobs = [first_job(tts, case.texts[0], seed=seed, first_chunk=4096, **case.options) for seed in range(rows)]
        if not case.tokens_in_a_step:  # more text, then
            jobs = [replace(job, tokens=replace(job.tokens, ids=job.tokens.ids[: 8 * tokens])) for job in jobs]
        with exactly(tokens):
            lengths[tokens] = sum(map(len, speak(tts, jobs)))

    few, many = 2, 4
    rows = 2 if tts._model.path == "cpu" else 1  # the GPU's path is slow on a CPU, and runs the same loop
    assert waits_per_frame(generate, few, many) == (1 / case.tokens_in_a_step if case.tokens_in_a_step else 0)
    assert lengths[many] > lengths[few]
