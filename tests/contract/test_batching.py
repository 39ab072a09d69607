"""Each row of a ragged batch equals its solo run, and the loop waits for the device once in a step."""

from dataclasses import replace

import numpy as np

from mlx_engines.contract.events import Chunk, Progress
from mlx_engines.runtime import worker
from tests.contract.cases import all_cases, first_cases, for_each, with_networks
from tests.support.loop import exactly, first_job
from tests.support.parity import assert_same_audio
from tests.support.waits import waits_per_frame


def jobs_of(case, tts):
    """They differ in text, seed, options and limit."""
    rows = enumerate(zip(case.texts, ({}, *case.others), strict=True))
    return [first_job(tts, text, seed=seed, **{**case.options, **changes}) for seed, (text, changes) in rows]


def speak(tts, jobs, on_event=lambda event: None):
    audio = [[np.zeros(0, "f")] for _ in jobs]
    for event in worker.iterate(tts._model.speak(jobs)):
        on_event(event)
        if isinstance(event, Chunk):
            audio[event.row].append(event.samples)
    return list(map(np.concatenate, audio))


@for_each(all_cases())
def test_each_row_of_a_ragged_batch_equals_its_solo_run(case, tts):
    assert len({len(job.tokens.ids) for job in jobs_of(case, tts)}) == 3
    together = speak(tts, jobs_of(case, tts))
    for row, job in enumerate(jobs_of(case, tts)):
        assert_same_audio(together[row], *speak(tts, [job]), f"{case}, row {row}")


@for_each(first_cases())
def test_a_cancelled_row_leaves_the_other_as_it_would_be(case, tts):
    kept, dropped, _ = jobs_of(case, tts)

    def cancel(event):
        dropped.state.abandoned |= event != Progress("prompt")

    nothing, audio = speak(tts, [dropped, kept], cancel)
    assert len(nothing) == 0
    assert_same_audio(audio, *speak(tts, jobs_of(case, tts)[:1]))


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
