"""Streams, seeds, threads, cancelling and refusals, through the public API."""

import itertools
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines import InputError
from mlx_engines.audio.stretch import stretch
from mlx_engines.runtime import worker
from tests.contract.cases import all_cases, first_cases, for_each, with_networks
from tests.support.loop import watching_rows
from tests.support.parity import assert_same_audio, joined

FINELY = {"first_chunk": 1, "chunk": 3}


def say(tts, case, seed=1):
    return tts.synthesize(case.texts[0], seed=seed, **case.options).samples


def stream(tts, case, seed=1, **options):
    return tts.stream(case.texts[0], seed=seed, **case.options, **FINELY, **options)


@for_each(first_cases())
def test_interleaved_streams_pulled_from_any_thread_equal_the_whole_and_follow_their_seeds(case, tts):
    streams, chunks = [stream(tts, case, seed) for seed in (1, 2)], [[], []]
    with ThreadPoolExecutor(1) as left, ThreadPoolExecutor(1) as right:
        for thread in itertools.cycle([left, right]):
            pulled = [thread.submit(next, own, None).result() for own in streams]
            for own, chunk in zip(chunks, pulled, strict=True):
                own += [chunk] if chunk else []
            if not any(pulled):
                break
    assert len(chunks[0]) > 1
    first, second = map(joined, chunks)
    assert_same_audio(first, say(tts, case))
    shared = min(len(first), len(second))
    assert np.abs(first[:shared] - second[:shared]).max() > 0.01


@for_each(with_networks(first_cases()))
def test_speed_is_the_models_own_as_far_as_that_goes_and_stretches_time_beyond(case, loaded):
    tts = loaded(case, "cpu")
    (option,) = [option for option in tts.engine.options if option.name == "speed"]
    own, options = option.nearest_own(4, tts.name), {**case.options, "seed": 1}
    plain = tts.synthesize(case.texts[0], **options | {"speed": own if own > 1 else None})
    fast = joined(tts.stream(case.texts[0], **options | {"speed": 4}, first_chunk=2, chunk=40))
    assert (option.low, option.high) == (0.25, 4)
    assert len(fast) == round(len(plain.samples) * own / 4)
    assert_same_audio(fast, (plain if own == 4 else stretch(plain, 4 / own)).samples)
    for speed in (0.25, 1):
        request = tts._begin(options | {"speed": speed}).request
        assert request.options.get("speed", 1) * request.stretch == pytest.approx(speed)
    assert request.stretch == 1


@for_each(all_cases())
def test_the_gpus_path_gives_the_audio_of_the_cpus(case, loaded):
    cpu, gpu = loaded(case, "cpu"), loaded(case, "gpu")
    assert (cpu._model.compute.packed, gpu._model.compute.packed, gpu._model.compute.compiled) == (False, True, True)
    assert_same_audio(say(gpu, case), say(cpu, case), str(case))


@for_each(with_networks(first_cases()))
def test_packed_equals_expanded(case, path, bundle_of):
    """In INT4, where the sensitive tensors have eight bits."""
    packed, expanded = (mlx_engines.load(bundle_of(case, "int4"), packed=packed) for packed in (True, False))
    assert [any("scales" in layer for layer in tts._model.network.modules()) for tts in (packed, expanded)] == [
        True,
        False,
    ]
    assert_same_audio(say(packed, case), say(expanded, case), str(case))


@for_each(first_cases())
def test_the_process_keeps_its_device_and_its_random_state(case, path, bundle_of):
    def draw():
        return mx.random.uniform().item()

    def seed():
        mx.random.seed(3)

    seed()
    expected = draw()
    seed(), worker.run(seed)
    changing = mock.Mock(side_effect=AssertionError("the default device belongs to the whole process"))
    with mock.patch.multiple(mx, stream=changing, set_default_device=changing):
        tts = mlx_engines.load(
            case.engine, model=bundle_of(case), device="gpu" if mx.default_device() == mx.gpu else "cpu"
        )
        next(stream(tts, case))
    assert draw() == worker.run(draw) == expected


@for_each(first_cases())
def test_cancelling_ends_a_stream_and_its_work(case, tts):
    cancel = threading.Event()
    with watching_rows() as rows:
        chunks = stream(tts, case, cancel=cancel)
        next(chunks)
        steps = [row.steps for row in rows]
        cancel.set()
        assert list(chunks) == []
        assert list(stream(tts, case, cancel=cancel)) == []
    assert len(steps) == len(rows) == bool(case.tokens_in_a_step)
    assert all(row.steps <= before + 2 for row, before in zip(rows, steps, strict=True))


@for_each(first_cases())
def test_what_cannot_be_honoured_is_refused_at_once(case, tts):
    own = {option.name: option for option in tts.engine.options}
    others = {option.name for engine in mlx_engines.engines() for option in engine.options} - own.keys()
    refused = [({name: 1}, f"cannot honour {name}") for name in others]
    refused += [
        ({name: option.high + 1}, f"{name} must be") for name, option in own.items() if option.kind in (int, float)
    ]
    refused += [({name: float("nan")}, f"{name} must be") for name in own]
    refused += [({"colour": 1}, "unknown option"), ({"language": "tlh"}, "does not speak"), ({"chunk": 0}, "must be")]
    refused += [({"voice": "nobody", "voice_sample": None, "voice_text": None}, "no voice 'nobody'")]
    for options, cause in refused:
        with pytest.raises(InputError, match=cause):
            tts.stream(case.texts[0], **{**case.options, **options})
    with pytest.raises(InputError, match="nothing to speak"):
        tts.synthesize(" ", **case.options)


SCRIPT = """
import contextlib, io, pickle, sys, warnings
import mlx_engines
from mlx_engines.runtime import blas
blas.preload()
import mlx.core  # on the main thread, as in a program that uses MLX itself: only then can the worker's end abort
warnings.simplefilter("ignore", mlx_engines.SpeechWarning)
engine, bundle, text, options = pickle.load(sys.stdin.buffer)
if engine.endswith("-coreml"):
    with contextlib.redirect_stderr(io.StringIO()):  # coremltools reports each part that Linux lacks
        from tests.support.packages import predicting
    evaluator = predicting()
    evaluator.__enter__()
tts = mlx_engines.load(engine, model=bundle)
unfinished = tts.stream(text, first_chunk=1, **options)
print(len(next(unfinished).samples))
"""


def run_script(case, bundle):
    job = pickle.dumps((case.engine, bundle, case.texts[0], dict(case.options)))
    root = Path(__file__).parents[2]
    return subprocess.run([sys.executable, "-c", SCRIPT], input=job, capture_output=True, cwd=root, timeout=600)


@for_each(first_cases())
def test_a_script_that_holds_a_model_and_a_stream_in_globals_exits_cleanly(case, path, bundle_of):
    done = run_script(case, bundle_of(case))
    assert (done.returncode, done.stderr) == (0, b"")
    assert int(done.stdout) > 0
