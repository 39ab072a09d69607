import json

import pytest

import mlx_engines
from mlx_engines.runtime import stages
from tests.support.commands import speech
from tests.support.compute import PATHS, on_path


def test_the_report_describes_the_speech_that_was_timed(twin_bundle):
    report = json.loads(speech("bench", "Mind the gap.", "--model", twin_bundle, "--rounds", 1, "--json").stdout)
    assert report["audio"] == mlx_engines.load(twin_bundle).synthesize("Mind the gap.", seed=1).duration
    assert list(report["stages"]) == ["text", "encoder", "flow", "vocoder"]
    assert 0 < report["first_audio"] <= report["streamed_rtf"] * report["audio"]
    assert 10**6 < report["peak_process_bytes"] < 10**11
    table = speech("bench", "Hi.", "--model", twin_bundle, "--rounds", 1).stdout
    assert all(word in table for word in ("BLAS", "device", "load", "first audio", "streamed", "stage: flow"))


def test_stages_share_out_the_clock_only_while_measuring():
    with stages.measuring(iter([0, 1, 3, 7]).__next__) as seconds:
        for name in ("a", "b", "a"):
            stages.ended(name)
    stages.ended("c")
    assert seconds == {"a": 5, "b": 2}


@pytest.mark.parametrize(("arguments", "cause"), [(["--rounds", 0], "rounds must be"), ([""], "nothing to speak")])
def test_bad_input_is_refused(arguments, cause, twin_bundle):
    speech("bench", "--model", twin_bundle, *arguments).assert_refused(cause)


def test_the_compute_path_is_shown(twin_bundle):
    for path in PATHS:
        with on_path(path):
            about = json.loads(speech("bench", "Hi.", "--model", twin_bundle, "--rounds", 1, "--json").stdout)["about"]
        assert (about["compute"], about["model"].endswith("packed")) == (path, path == "gpu")
