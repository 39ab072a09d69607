import asyncio
import os
import subprocess
import sys
from unittest import mock

import mlx.core as mx
import pytest

import mlx_engines
from mlx_engines.runtime import device, worker
from tests.support.compute import on_path


@pytest.fixture
def metal(monkeypatch):
    """Stands in for Metal's memory settings; each starts at its default there."""
    limits = {"cache": [30 * 2**30], "wired": [0]}
    for name, history in limits.items():
        monkeypatch.setattr(mx, f"set_{name}_limit", lambda new, history=history: history.append(new) or history[-2])
    monkeypatch.setattr(mx.metal, "is_available", lambda: True)
    monkeypatch.setattr(mx, "device_info", lambda: {"max_recommended_working_set_size": 1234})
    return limits


def test_the_cache_is_capped_but_never_raised(metal, twin_bundle):
    mlx_engines.load(twin_bundle)
    assert metal["cache"][-1] == device.CACHE_LIMIT
    mx.set_cache_limit(1000)
    mlx_engines.load(twin_bundle)
    assert metal["cache"][-1] == 1000


def test_memory_is_wired_until_the_last_stream_ends_or_is_abandoned(metal, twin_bundle):
    tts = mlx_engines.load(twin_bundle)
    finished, abandoned = (tts.stream("Mind the gap, please.", first_chunk=1, chunk=9) for _ in range(2))
    next(finished), next(abandoned)
    list(finished)
    assert metal["wired"] == [0, 1234]
    del abandoned
    worker.run(lambda: None)
    assert metal["wired"] == [0, 1234, 0]


def test_memory_is_wired_once_for_all_of_a_texts_sentences(metal, twin_bundle, tmp_path):
    tts, sentences = mlx_engines.load(twin_bundle), ["One. ", "Two. ", "Three."]

    async def listen():
        async def fragments():
            for sentence in sentences:
                yield sentence

        return [chunk async for chunk in tts.astream(fragments())]

    tts.synthesize(sentences), tts.synthesize_batch(sentences), list(tts.stream(sentences)), asyncio.run(listen())
    mlx_engines.narrate(tts, sentences, tmp_path / "out.wav")
    worker.run(lambda: None)
    assert metal["wired"] == [0] + [1234, 0] * 5


def test_a_mac_that_cannot_wire_memory_still_speaks(metal, twin_bundle):
    with mock.patch.object(mx, "set_wired_limit", side_effect=RuntimeError):
        assert mlx_engines.load(twin_bundle).synthesize("Hello.").duration > 0


def run_preload(setup, choice="auto"):
    """Pretends to be Linux with only the named libraries, so that it runs anywhere."""
    program = f"""
import ctypes, sys, types, importlib.metadata
from mlx_engines.runtime import blas
sys.platform = "linux"
importlib.metadata.distributions = lambda **_: []
def load(name, mode=0):
    if name not in present:
        raise OSError(name)
    return types.SimpleNamespace(cblas_sgemm=1) if name else object()
ctypes.CDLL = load
{setup}
print(blas.preload(), blas.preload())
"""
    variables = os.environ | {"MLX_ENGINES_BLAS": choice}
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=variables)


@pytest.mark.parametrize(
    ("present", "choice", "chosen"),
    [
        (["libopenblas.so.0", "libmkl_rt.so"], "auto", "MKL"),
        (["libopenblas.so.0", "libmkl_rt.so"], "openblas", "OpenBLAS"),
        (["libopenblas.so.0"], "auto", "OpenBLAS"),
        (["libopenblas.so.0"], "none", "reference"),
    ],
)
def test_the_fastest_blas_is_chosen(present, choice, chosen):
    done = run_preload(f"present = {present}", choice)
    assert (done.stdout.split(), done.stderr) == ([chosen] * 2, "")


@pytest.mark.parametrize(
    ("setup", "advice"),
    [("present = []", "libopenblas0-pthread"), ("present = [None]; sys.modules['mlx.core'] = 1", "before importing")],
)
def test_a_slow_blas_is_mentioned_once(setup, advice):
    done = run_preload(setup)
    assert (done.stdout.split(), done.stderr.count(advice)) == (["reference"] * 2, 1)


def test_an_unknown_blas_is_refused():
    assert "MLX_ENGINES_BLAS=atlas names no BLAS" in run_preload("present = []", "atlas").stderr


FORKING = """
import os, signal, sys, mlx_engines
tts = mlx_engines.load(sys.argv[1], device="cpu")
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
signal.alarm(60)
try:
    mlx_engines.load(sys.argv[1], device="cpu")
except mlx_engines.DependencyError as error:
    print(error, flush=True)
if sys.platform == "linux":  # Apple's frameworks do not outlive a fork
    assert tts.synthesize("Hello.").duration > 0
os._exit(0)
"""


def test_loading_after_a_fork_fails_at_once_and_the_parents_model_still_speaks(twin_bundle):
    done = subprocess.run([sys.executable, "-c", FORKING, twin_bundle], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "'spawn'" in done.stdout


def test_the_compute_path_is_named_in_any_case_and_an_unknown_one_is_refused(twin_bundle):
    with on_path(" GPU "):
        assert mlx_engines.load(twin_bundle, device="cpu")._model.compute.compiled
    with on_path("metal"), pytest.raises(mlx_engines.InputError, match="MLX_ENGINES_COMPUTE='metal'"):
        mlx_engines.load(twin_bundle)
