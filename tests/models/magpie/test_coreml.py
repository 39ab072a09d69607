"""Magpie's packages, and the engine that runs them, against the MLX engine on the small twins."""

import shutil
import sys
from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines import BundleError, InputError, SpeechError
from mlx_engines.bundles.download import HubFile
from mlx_engines.loading.coreml import store
from mlx_engines.models.magpie import coreml
from mlx_engines.runtime import coreml as runtime
from tests.models.magpie import twin as twins
from tests.models.magpie.coreml_checks import in_coreml, stage_outputs
from tests.support.commands import speech
from tests.support.loop import watching_rows
from tests.support.packages import components_of, export, in_mlx, predicting, snr
from tests.support.parity import assert_same_audio, joined
from tests.support.values import normal

TEXT = "Hello there."
CPU = {"compute_units": "cpu"}  # the other units may compute in float16


@pytest.fixture(scope="module")
def twin(tmp_path_factory):
    return twins.write(tmp_path_factory.mktemp("twin"))


@pytest.fixture(scope="module")
def bundle(twin, tmp_path_factory):
    return mlx_engines.convert("magpie", twin, output=tmp_path_factory.mktemp("b"), quantize="fp32", coreml=True).path


@pytest.fixture(scope="module")
def mlx(bundle):
    return mlx_engines.load(bundle)


@pytest.fixture(scope="module")
def engine(bundle):
    with predicting():
        return mlx_engines.load("magpie-coreml", model=bundle)


def spoken(tts, text=TEXT, **options):
    with predicting(), watching_rows() as rows:
        samples = tts.synthesize(text, **options).samples
    return [frame for row in rows for frame in row.tokens], samples


def assert_components_match(folder, network, **sizes):
    found = in_coreml(folder, network.config.generation, **sizes)
    for component, outputs in stage_outputs(network, network.config.generation, **sizes).items():
        for name, wanted in outputs.items():
            assert wanted.std() > 1e-3
            assert found[component][name].shape == wanted.shape
            assert np.abs(found[component][name] - wanted).max() <= 1e-4, component


def test_every_component_matches(bundle, mlx):
    assert_components_match(bundle / "coreml", mlx._model.network)


def test_a_cache_written_in_the_wrong_place_is_caught(bundle, mlx, monkeypatch):
    write = coreml.CoreMLBackend._write
    monkeypatch.setattr(
        coreml.CoreMLBackend, "_write", lambda own, results, at: write(own, results, at and at - 1) + bool(at)
    )
    with pytest.raises(AssertionError, match="decoder_step"):
        assert_components_match(bundle / "coreml", mlx._model.network)


@pytest.mark.parametrize(
    "options",
    [
        {"temperature": 0},
        {"temperature": 0, "cfg_scale": 1, "attention_prior": False, "local_transformer": False, "voice": "leo"},
        {"seed": 5, "language": "es"},
    ],
)
def test_the_loop_gives_the_same_codes_and_audio(options, mlx, engine):
    (codes, audio), (wanted_codes, wanted_audio) = spoken(engine, **options, **CPU), spoken(mlx, **options)
    assert len(wanted_codes) > 8
    assert codes == wanted_codes
    assert_same_audio(audio, wanted_audio, "magpie-coreml")


def test_it_streams(engine, mlx):
    with predicting():
        chunks = list(engine.stream(TEXT, seed=2, chunk=5, **CPU))
    assert len(chunks) > 2
    assert len(chunks[0].samples) == 8 * 1024
    assert_same_audio(joined(chunks), mlx.synthesize(TEXT, seed=2).samples)


def test_a_bundle_without_packages_is_exported_once(tmp_path):
    """On the release with two frames in a step."""
    bundle = mlx_engines.fetch_model(twins.write(tmp_path, "v2607"), quantize="fp32")
    with predicting(), mock.patch.object(store, "write_packages", side_effect=store.write_packages) as export:
        engine, _ = (mlx_engines.load("magpie-coreml", model=bundle) for _ in range(2))
    assert export.call_count == 1
    mlx = mlx_engines.load(bundle)
    (codes, audio), wanted = spoken(engine, temperature=0, **CPU), spoken(mlx, temperature=0)
    assert codes == wanted[0]
    assert_same_audio(audio, wanted[1], "v2607")
    assert_components_match(store.packages_folder(mlx._bundle), mlx._model.network, steps=3, frames=9)
    (cached,) = (model.name for model in mlx_engines.list_models() if model.name.startswith("magpie-coreml-"))
    assert not mlx_engines.remove_model(cached)[0].exists()


def test_float16_follows_at_late_positions_with_padded_text(bundle, tmp_path):
    step = components_of(bundle)["decoder_step"]
    packages = export([step], tmp_path, "fp16")
    assert packages.components["decoder_step"]["compute"] == "fp16"
    inputs = {name: normal(name, port.shape) for name, port in step.inputs.items()}
    for position in (255, 256, 257, 300, step.inputs["keys_0"].shape[2] - 1):
        inputs |= {"codes": np.arange(8) * 251, "position": [position], "token_count": [9]}
        with predicting():
            found = packages.call("decoder_step", inputs)
        # Rounding to float16 once leaves 70 dB; a lost position or mask leaves next to nothing.
        assert min(snr(found[name], wanted) for name, wanted in in_mlx(step, inputs).items()) > 35


def test_compute_units_reach_coreml(bundle):
    with predicting():
        engine = mlx_engines.load("magpie-coreml", model=bundle)
        with mock.patch.object(runtime, "load_function", side_effect=RuntimeError("no\nplan")) as load:
            for options, units in [({}, "all"), ({"compute_units": "cpu_and_ne"}, "cpu_and_ne")]:
                with pytest.raises(SpeechError, match=r"could not run text_encoder \(no plan\)"):
                    engine.synthesize(TEXT, **options)
                assert load.call_args.args[2] == units
    (option,) = (option for option in engine.engine.options if option.name == "compute_units")
    assert set(option.choices) == set(runtime.COMPUTE_UNITS)


def test_what_the_packages_have_no_room_for_is_refused(engine):
    with pytest.raises(InputError, match="room for 500 frames"):
        engine.stream(TEXT, max_frames=501)
    with pytest.raises(InputError, match="takes 512"):
        engine.synthesize("ộ" * 200, language="vi")


def test_a_damaged_package_is_refused(bundle, tmp_path):
    copy = shutil.copytree(bundle, tmp_path / "copy")
    with next(copy.glob("coreml/decoder.mlpackage/**/weight.bin")).open("r+b") as file:
        file.seek(5000)
        file.write(b"damage")
    with predicting(), pytest.raises(BundleError, match=r"weight\.bin"):
        mlx_engines.load("magpie-coreml", model=copy)


@pytest.mark.parametrize(("system", "version"), [("linux", ""), ("darwin", "14.7")])
def test_without_coreml_it_says_so_before_any_download(system, version, monkeypatch, tmp_path):
    monkeypatch.setattr(runtime, "sys", mock.Mock(wraps=sys, platform=system))
    monkeypatch.setattr(runtime.platform, "mac_ver", lambda: (version, (), ""))
    monkeypatch.setattr(HubFile, "fetch", lambda file: pytest.fail("a download began"))
    result = speech("speak", TEXT, "--engine", "magpie-coreml", "-o", tmp_path / "out.wav")
    result.assert_refused("macOS 15", "use the engine magpie")
    speech("bench", "--engine", "magpie-coreml").assert_refused("macOS 15")
