"""Encoders that only cloning needs are read at their first use."""

import gc
import pickle
import shutil
import subprocess
import sys

import mlx.core as mx
from mlx.utils import tree_flatten

import mlx_engines
from mlx_engines.runtime import worker
from tests.contract.cases import first_cases, for_each
from tests.support.parity import assert_same_audio

CLONING = [case for case in first_cases() if case.spec.cloning and case.has_voice_encoder]


def cloning_options(case):
    return next(own for more in ({}, *case.others) if "voice_sample" in (own := {**case.options, **more}))


def memory():
    gc.collect()
    worker.run(mx.synchronize)
    return mx.get_active_memory()


@for_each(CLONING)
def test_they_take_no_memory_until_then_even_if_the_bundle_is_gone(case, path, bundle_of, loaded, tmp_path):
    folder = shutil.copytree(bundle_of(case), tmp_path / "bundle")
    tts, before = mlx_engines.load(folder), memory()
    parts = [part for part in tts._model._network.modules() if getattr(part, "is_deferred", False)]
    size = sum(x.nbytes for part in parts for _, x in tree_flatten(part.parameters()))
    for file in folder.glob("*.safetensors"):
        file.unlink()
    if path == "gpu":
        tts._model.read_all()
        assert memory() - before > 0.95 * size
    else:
        found, expected = (
            own.synthesize(case.texts[2], seed=1, **cloning_options(case)) for own in (tts, loaded(case, path))
        )
        assert_same_audio(found.samples, expected.samples)
        assert not all(part.is_deferred for part in parts)
    assert size > 0


FORKING = """
import os, pickle, signal, sys, warnings, mlx_engines
warnings.simplefilter("ignore")
bundle, text, options = pickle.load(sys.stdin.buffer)
tts = mlx_engines.load(bundle, device="cpu")
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
signal.alarm(120)
os._exit(0 if sys.platform != "linux" or tts.synthesize(text, **options).duration else 1)
"""


@for_each(CLONING[:1])
def test_a_forked_child_can_clone(case, bundle_of):
    job = pickle.dumps((bundle_of(case), case.texts[2], cloning_options(case)))
    done = subprocess.run([sys.executable, "-c", FORKING], input=job, capture_output=True)
    assert done.returncode == 0, done.stderr
