"""Magpie's packages, and the engine that runs them, against the MLX engine on the small twins."""

import json
import math
import shutil
import sys
from collections import Counter
from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines import BundleError, InputError, SpeechError
from mlx_engines.bundles.download import HubFile
from mlx_engines.loading.coreml import store
from mlx_engines.models.magpie import export
from mlx_engines.models.magpie.sentence import Sentence
from mlx_engines.nn.export.declare import NEXT
from mlx_engines.runtime import coreml as runtime
from tests.benchmarks.counts.hollow import HollowBundle
from tests.models.magpie import twin as twins
from tests.models.magpie.coreml_checks import in_coreml, stage_outputs, watching_predictions
from tests.support.commands import speech
from tests.support.loop import watching_rows
from tests.support.mil.evaluator import Evaluator
from tests.support.packages import Predicting, components_of, in_mlx, in_this_process, opened, predicting, snr
from tests.support.parity import assert_same_audio, joined
from tests.support.values import normal

TEXT = "Hello there."
CPU = {"compute_units": "cpu"}  # the other units may compute in float16
STEP = ["decoder_step", "local_transformer"]


@pytest.fixture(scope="module")
def twin(tmp_path_factory):
    return twins.write(tmp_path_factory.mktemp("twin"))


@pytest.fixture(scope="module")
def bundle(twin, tmp_path_factory):
    return mlx_engines.convert("magpie", twin, output=tmp_path_factory.mktemp("b"), quantize="fp32", coreml=True).path


@pytest.fixture(scope="module")
def half(twin, tmp_path_factory):
    """A bundle whose decoder computes in float16, and so has state."""
    return mlx_engines.convert("magpie", twin, output=tmp_path_factory.mktemp("h"), quantize="fp16", coreml=True).path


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
    write = Sentence._write

    def early(sentence, results):
        position = sentence._position
        sentence._position = max(position - 1, 0)
        write(sentence, results)
        sentence._position = position

    monkeypatch.setattr(Sentence, "_write", early)
    with pytest.raises(AssertionError, match="decoder_step"):
        assert_components_match(bundle / "coreml", mlx._model.network)


@pytest.mark.parametrize(
    "options",
    [
        {"temperature": 0},
        {"temperature": 0, "cfg_scale": 1, "attention_prior": False, "local_transformer": False, "voice": "leo"},
        {"seed": 5, "language": "es"},
        {"seed": 6, "temperature": 1.5, "top_k": 0, "cfg_scale": 1},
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
    with predicting(), mock.patch.object(store, "write_packages", side_effect=store.write_packages) as write:
        engine, _ = (mlx_engines.load("magpie-coreml", model=bundle) for _ in range(2))
    assert write.call_count == 1
    mlx = mlx_engines.load(bundle)
    for options in ({"temperature": 0}, {"seed": 5}):
        (codes, audio), wanted = spoken(engine, **options, **CPU), spoken(mlx, **options)
        assert codes == wanted[0]
        assert_same_audio(audio, wanted[1], "v2607")
    assert_components_match(store.packages_folder(mlx._bundle), mlx._model.network, steps=3, frames=9)
    (cached,) = (model.name for model in mlx_engines.list_models() if model.name.startswith("magpie-coreml-"))
    assert not mlx_engines.remove_model(cached)[0].exists()


def test_float16_follows_at_late_positions_with_padded_text(bundle, half):
    step, packages = components_of(bundle)["decoder_step"], opened(half / "coreml")
    assert packages.components["decoder_step"]["compute"] == "fp16"
    inputs = {name: normal(name, port.shape) for name, port in (step.inputs | step.mlstate).items()}
    for position in (255, 256, 257, 300, step.mlstate["keys_0"].shape[2] - 1):
        inputs |= {"codes": np.arange(8) * 251, "position": [position], "token_count": [9]}
        with predicting():
            state = packages.make_state("decoder_step", inputs)
            found = packages.call("decoder_step", inputs, state)
        found |= {NEXT + name: state.read_state(name) for name in step.mlstate}
        # Rounding to float16 once leaves 70 dB; a lost position or mask leaves next to nothing.
        assert min(snr(found[name], wanted) for name, wanted in in_mlx(step, inputs).items()) > 35


def test_the_stateful_step_is_the_stateless_one_before_any_rounding(bundle):
    stateful = components_of(bundle)["decoder_step"]
    stateless, position = stateful.in_float32, 300
    inputs = {name: normal(name, port.shape) for name, port in (stateful.inputs | stateful.mlstate).items()}
    inputs |= {"codes": np.arange(8) * 251, "position": [position], "token_count": [9]}
    caches = [name for name in stateful.mlstate if not name.startswith("text_")]
    found = in_mlx(stateful, inputs)
    wanted = in_mlx(
        stateless, inputs | {name: inputs[name][:, :, : stateless.inputs[name].shape[2]] for name in caches}
    )
    for name in stateful.outputs:
        np.testing.assert_allclose(found[name], wanted[name], rtol=0, atol=1e-5)
    for name in caches:
        inputs[name][:, :, position : position + 1] = wanted[f"new_{name}"]
        np.testing.assert_allclose(found[NEXT + name], inputs[name], rtol=0, atol=1e-5)


def assert_float16_follows(folder, network):
    found = in_coreml(folder, network.config.generation, frames=8)
    for component, outputs in stage_outputs(network, network.config.generation, frames=8).items():
        for name, wanted in outputs.items():
            assert snr(found[component][name], wanted) > 35, component


def test_the_state_carries_a_sentence(half, mlx):
    assert_float16_follows(half / "coreml", mlx._model.network)


def test_a_state_that_forgets_its_steps_is_caught(half, mlx, monkeypatch):
    make, call, first = runtime.Packages.make_state, runtime.Packages.call, []
    monkeypatch.setattr(runtime.Packages, "make_state", lambda *given: first.extend(given) or make(*given))
    monkeypatch.setattr(
        runtime.Packages, "call", lambda own, name, inputs, state=None: call(own, name, inputs, state and make(*first))
    )
    with pytest.raises(AssertionError, match="decoder_step"):
        assert_float16_follows(half / "coreml", mlx._model.network)


def test_interleaved_utterances_each_have_their_own_state(half):
    requests = [(TEXT, {"voice": "leo", "seed": 1}), ("Another, longer sentence.", {"voice": "aria", "seed": 2})]
    common = {"min_frames": 10, "max_frames": 10, **CPU}
    with predicting(), pytest.warns(mlx_engines.SpeechWarning, match="cut off"):
        engine = mlx_engines.load("magpie-coreml", model=half)
        alone = [joined(engine.stream(text, **options, **common)) for text, options in requests]
        turns = list(zip(*(engine.stream(text, **options, **common) for text, options in requests), strict=True))
    assert len(turns) >= 2
    for chunks, wanted in zip(zip(*turns, strict=True), alone, strict=True):
        np.testing.assert_array_equal(joined(chunks), wanted)


def test_a_frame_takes_two_predictions_of_the_declared_inputs(half):
    with predicting(), in_this_process(), watching_predictions() as predictions:
        codes, _ = spoken(mlx_engines.load("magpie-coreml", model=half), seed=5, **CPU)
    per_step = [own for own in predictions if own.component in STEP]
    steps = len(per_step) // 2
    assert 8 < len(codes) <= steps <= len(codes) + 2  # the step that stops, and one queued ahead of it
    assert [own.component for own in per_step] == STEP * steps
    others = Counter(own.component for own in predictions if own.component not in STEP)
    assert others == {"text_encoder": 1, "decoder_prefill": 1, "codec": math.ceil(len(codes) / 8)}
    assert sum(own.input_bytes for own in per_step) == steps * input_bytes(components_of(half))


def test_a_step_takes_under_a_megabyte_at_the_released_shapes():
    components = {own.name: own for own in export.components(HollowBundle.of("magpie", "fp16").network())}
    assert input_bytes(components) <= 1e6
    assert input_bytes(components | {"decoder_step": components["decoder_step"].in_float32}) > 96e6


def input_bytes(components):
    """Of one step. Every input has four bytes to a value."""
    ports = [port for name in STEP for port in (components[name].inputs | components[name].state).values()]
    return sum(4 * math.prod(port.shape) for port in ports)


def test_the_description_lists_the_state_that_the_package_has(half, bundle):
    description = json.loads((half / "coreml" / "description.json").read_bytes())
    assert (description["format_version"], description["requires"]) == (2, {"iOS": 18, "macOS": 15})
    step = Evaluator(half / "coreml" / "decoder.mlpackage", "decoder_step")
    listed = description["components"]["decoder_step"]["mlstate"]
    assert step.states == {name: tuple(port["shape"]) for name, port in listed.items()}
    kinds, layers = Counter(kind for kind, *_ in step.steps), listed["text_keys"]["shape"][0]
    assert kinds["write_state"] == kinds["scaled_dot_product_attention"] == 2 * layers
    assert not Evaluator(bundle / "coreml" / "decoder.mlpackage", "decoder_step").states


@pytest.mark.filterwarnings("ignore:.*cut off")
def test_it_speaks_the_same_from_the_helper_process(half):
    options = {"seed": 5, "min_frames": 4, "max_frames": 4, **CPU}
    with predicting():
        wanted = spoken(mlx_engines.load("magpie-coreml", model=half), **options)
    in_helper = runtime.in_helper
    with predicting(), mock.patch.object(runtime, "in_helper", lambda factory: in_helper(Predicting(factory))):
        engine = mlx_engines.load("magpie-coreml", model=half)
    with watching_predictions() as predictions:
        codes, audio = spoken(engine, **options)
    assert not predictions
    assert codes == wanted[0]
    assert_same_audio(audio, wanted[1])


def test_the_local_transformer_samples_in_float32_between_float16_layers(half):
    local = Evaluator(half / "coreml" / "local_transformer.mlpackage")
    for kinds, dtype in [(("linear",), "FLOAT16"), (("topk", "real_div", "exp", "cumsum"), "FLOAT32")]:
        assert {local.types[names[0]][0] for kind, _, names in local.steps if kind in kinds} == {dtype}


def test_packages_of_a_later_format_are_refused(twin, tmp_path, monkeypatch):
    def write_later(bundle, folder, quantize):
        (folder / "description.json").write_text(json.dumps({"format_version": 3}))

    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path))
    monkeypatch.setattr(store, "write_packages", write_later)
    with predicting(), pytest.raises(BundleError, match="another version of mlx-engines"):
        mlx_engines.load("magpie-coreml", model=twin)


def test_compute_units_reach_coreml(bundle):
    with predicting(), in_this_process():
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
