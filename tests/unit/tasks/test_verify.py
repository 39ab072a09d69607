"""The self-check must pass on a sound model, and each of its checks must be able to fail."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import mlx_engines
from mlx_engines import Audio, DownloadError, InputError
from mlx_engines.bundles import catalog
from mlx_engines.bundles.bundle import Bundle, describe_file
from mlx_engines.contract.events import Chunk
from mlx_engines.contract.spec import Cloning
from mlx_engines.loading import registry
from mlx_engines.runtime.coreml import Packages
from mlx_engines.synthesis.speaker import Speaker
from mlx_engines.tasks.verification import agreement, coreml
from mlx_engines.tasks.verification.listening import Faults, round_trip
from mlx_engines.tasks.verification.report import NotRun, without_paths
from mlx_engines.tasks.verification.sentences import sentence_for
from mlx_engines.tasks.verification.subject import Subject
from tests.support.commands import speech
from tests.support.compute import on_path, without_compiling
from tests.support.packages import predicting


def subject_of(path, scratch, spec=registry.DEFAULT, device="cpu"):
    bundle = Bundle.open(path)
    return Subject(spec, bundle, device, bundle.manifest.languages[0], {}, scratch)


@pytest.fixture
def twin(twin_bundle, tmp_path):
    subject = subject_of(twin_bundle, tmp_path)
    subject.sentence = "Good day."
    return subject


@pytest.fixture
def deaf():
    with mock.patch("mlx_engines.tasks.verification.subject.load_recognizer", side_effect=DownloadError("unreachable")):
        yield


def hearing(*texts):
    return mock.Mock(hear=mock.Mock(side_effect=texts))


def statuses(report):
    return {check["name"]: check["status"] for check in report["checks"]}


def faulty(change):
    """`change(samples, model, request)` alters every chunk that a model makes."""
    speak = Speaker.speak

    def altered(model, job):
        for event in speak(model, job):
            yield Chunk(change(event.samples, model, job.request)) if isinstance(event, Chunk) else event

    return mock.patch.object(Speaker, "speak", altered)


def test_piper_passes():
    result = speech("verify", "--whisper", "whisper-tiny", "--device", "cpu", "--json")
    report = json.loads(result.stdout)
    assert report["passed"]
    assert [name for name, status in statuses(report).items() if status != "passed"] == [
        "GPU against CPU",
        "CoreML against MLX",
    ]
    assert {"versions", "device", "BLAS", "TF32"} <= report["about"].keys()
    assert str(mlx_engines.fetch_model("piper").parent) not in result.stdout


def test_scrambled_weights_fail_though_their_hashes_are_right(tmp_path):
    folder = Path(shutil.copytree(mlx_engines.fetch_model("piper"), tmp_path / "my bundle"))
    bundle = Bundle.open(folder)
    path = folder / next(name for name in bundle.weight_files if "flow" in name)
    generator = np.random.default_rng(0)
    save_file({name: generator.permutation(value) for name, value in load_file(path).items()}, path)
    arguments = ("verify", "--model", folder, "--whisper", "whisper-tiny")

    stale = speech(*arguments)
    assert stale.status == 1
    assert "FAILED   the bundle <path> is damaged" in stale.data.decode()
    assert "my bundle" not in stale.data.decode()

    files = bundle.manifest.files | {path.name: describe_file(path)}
    (folder / "manifest.json").write_bytes(replace(bundle.manifest, files=files).to_json())
    result = speech(*arguments, "--json")
    found = statuses(json.loads(result.data))
    assert (result.status, found["bundle hashes"], found["round trip, en-US"]) == (1, "passed", "failed")
    assert "round trip" in result.stderr


def test_without_whisper_the_round_trip_is_not_run_and_a_crash_is_a_failure(twin_bundle, deaf):
    with mock.patch.object(agreement, "streamed", side_effect=RuntimeError("no kernel in /Users/me/lib/a.metallib")):
        report = mlx_engines.verify(twin_bundle)
    checks = {check.name.partition(",")[0]: check for check in report.checks}
    assert checks["round trip"].status == "not run"
    assert checks["streamed against whole"].detail == "RuntimeError('no kernel in <path>')"
    assert not report.passed


def test_an_fp16_bundle_is_used_in_half_precision_and_compared_in_float32(piper_twin, deaf):
    dtypes = []
    with on_path("gpu"), without_compiling(), faulty(lambda samples, model, _: dtypes.append(model.dtype) or samples):
        found = {check.name: check.status for check in mlx_engines.verify(piper_twin, quantize="fp16").checks}
    assert (found["seed repeatability"], found["streamed against whole"]) == ("passed", "passed")
    assert (dtypes[0], dtypes[-1]) == ("float16", "float32")


def test_bad_options_are_refused_and_not_reported(twin_bundle):
    speech("verify", "--model", twin_bundle, "--voice", "nobody").assert_refused("nobody")
    speech("verify", "--model", twin_bundle, "--language", "fr").assert_refused("'fr'")
    speech("verify", "--model", twin_bundle, "--whisper", "whisper-huge").assert_refused("whisper-huge")
    speech("verify", "--model", "whisper-tiny").assert_refused("does not speak")


def test_unseeded_or_frozen_randomness_fails(twin):
    assert agreement.repeatable(twin)[0]
    generator = np.random.default_rng(0)
    with faulty(lambda x, *_: x + generator.normal(0, 1e-3, len(x))):
        assert not agreement.repeatable(twin)[0]
    with mock.patch.object(twin, "settings", lambda options: {"seed": 1}):
        assert agreement.repeatable(twin) == (False, "another seed gives the same audio")


def test_seams_and_silence_fail(twin):
    with pytest.raises(NotRun, match="one chunk"):  # shorter than the vocoder's look-ahead
        agreement.streamed(twin)
    twin.sentence = sentence_for("en")
    assert agreement.streamed(twin)[0]
    with faulty(lambda x, *_: np.append(x[:-1], 0)):
        assert "they part at" in agreement.streamed(twin)[1]
    with faulty(lambda x, *_: x * 0):
        assert not agreement.streamed(twin)[0]


@pytest.mark.parametrize(("seeds", "passes"), [((), True), ((1,), True), ((1, 3), False), ((1, 2, 3), False)])
def test_one_flip_is_forgiven_and_a_fault_is_not(twin, seeds, passes):
    with faulty(lambda x, model, request: -x if model.compute.packed and request.seed in seeds else x):
        passed, detail = agreement.packed(twin)
    assert (passed, "part at 0.00 s" in detail) == (passes, bool(seeds))


@pytest.mark.parametrize(("gain", "passes"), [(1.0001, True), (1.1, False)])
def test_a_stand_in_gpu(twin, gain, passes):
    twin.device, cpu = "gpu", mlx_engines.load(twin.bundle.path, device="cpu")

    def louder(*arguments, **options):
        return (Audio(c.samples * gain, c.sample_rate) for c in cpu.stream(*arguments, **options))

    forms = {"cpu": cpu, "gpu": mock.Mock(stream=louder, sample_rate=cpu.sample_rate)}
    with mock.patch.object(twin, "tts", lambda device, packed, exact: forms[device]):
        assert agreement.devices(twin)[0] == passes


def test_unpacked_bundles_and_unknown_languages_are_not_run(piper_twin, twin, tmp_path):
    with pytest.raises(NotRun, match="no matrix"):
        agreement.packed(subject_of(mlx_engines.fetch_model(piper_twin, quantize="fp32"), tmp_path))
    with pytest.raises(NotRun, match="no test sentence"):
        round_trip(twin, hearing(), "cy-GB")


def test_every_listed_language_has_a_sentence():
    engines = registry.SPECS.keys() - {"fish", "omnivoice"}  # they list some eighty, and some 650
    tags = {tag for entry in catalog.LISTED if entry.engine in engines for tag in entry.languages}
    assert [tag for tag in tags if not sentence_for(tag)] == []


def test_a_model_without_a_voice_gets_a_clip_within_its_limits(twin_bundle, tmp_path):
    subject = subject_of(
        twin_bundle, tmp_path, replace(registry.DEFAULT, cloning=lambda _: Cloning(4.5, 10, "required"))
    )
    with mock.patch.object(subject, "_try", side_effect=[InputError("it needs a clip"), None]):
        subject.find_voice()
    assert 4.5 < mlx_engines.read_audio(subject.options["voice_sample"]).duration < 10
    assert subject.options["voice_text"].endswith("under the green awning.")


def test_coreml_packages_are_compared(piper_twin, tmp_path):
    mlx_engines.convert("piper", piper_twin, output=tmp_path / "bundle", coreml=True)
    subject = subject_of(tmp_path / "bundle", tmp_path)
    call = Packages.call

    def forgetful(packages, name, inputs):
        return {key: value if key == "audio" else value * 0 for key, value in call(packages, name, inputs).items()}

    with predicting(), mock.patch.object(coreml, "has_coreml", lambda: True):
        assert coreml.against_mlx(subject, hearing())[0]
        with mock.patch.object(Packages, "call", forgetful):
            assert not coreml.against_mlx(subject, hearing())[0]


def voice(seconds=1.0, chunks=()):
    """A subject that needs no model."""

    def say(text, **_):
        if text == '"':
            raise InputError("there is nothing to speak")
        return Audio(np.ones(round(100 * seconds), "f"), 100)

    subject = mock.Mock(say=say, cloned=lambda speed=1: {}, settings=dict)
    subject.bundle.manifest.languages = ("en",)
    subject.tts.return_value = mock.Mock(sample_rate=100, stream=lambda *_, **__: chunks)
    return subject


TINY = ["Oh."] * 5 + ["9"] * 5 + ["K."] * 5
BARGE = "the barge drifted past the mill and "


@pytest.mark.parametrize(
    ("case", "seconds", "heard", "passes"),
    [
        ("tiny inputs", 1, TINY, True),
        ("tiny inputs", 2.5, TINY, False),
        ("tiny inputs", 1, ["Oh well then", *TINY[1:]], False),
        ("tiny inputs", 1, [""] * 15, False),
        ("quotation marks", 1, ["Shut the gate, she said, now"], True),
        ("quotation marks", 1, ["Ah, shut the gate, she said, now"], False),
        ("long sentence", 1, [BARGE * 25 + "stopped"], True),
        ("long sentence", 1, [BARGE * 24 + "stopped"], False),
        ("long sentence", 1, [BARGE * 25], False),
        ("long sentence", 1, [BARGE * 26 + "stopped"], False),
        ("long sentence", 1, [BARGE * 23 + "the barged drifted pass the mill the mill and " * 2 + "stopped"], True),
        ("long sentence", 1, [BARGE * 23 + "the barge drifted past the mill the mill and stopped"], False),
        ("reference leak", 1, ["Lunch is ready."], True),
        ("reference leak", 1, ["Awning. Lunch is ready."], False),
    ],
)
def test_known_faults(case, seconds, heard, passes):
    assert Faults(voice(seconds), hearing(*heard)).cases[case]()[0] == passes


@pytest.mark.parametrize(("shrinking", "passes"), [(0, True), (1, False)])
def test_a_quickening_pace_fails(shrinking, passes):
    pieces = [piece for n in range(30) for piece in (np.zeros(25), np.ones(150 - shrinking * n))][1:]
    assert Faults(voice(chunks=[Audio(p, 100) for p in pieces]), hearing()).cases["steady pace"]()[0] == passes


def test_paths_are_hidden_and_names_are_not():
    text = "open '/Users/a b/x.wav' or /opt/me/y: openai/whisper-base, https://example.org/a/b"
    assert without_paths(text, "/Users/a b") == "open '<path>' or <path>: openai/whisper-base, https://example.org/a/b"
