"""Speech tokens to audio on small twins, against the reference's committed outputs."""

import functools
from types import SimpleNamespace
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.converters.networks.s3gen import S3Parts
from mlx_engines.converters.tensors import Checkpoint, LazyTensor
from mlx_engines.dsp import harmonics
from mlx_engines.errors import CheckpointError, InputError
from mlx_engines.models.cosyvoice.export import components
from mlx_engines.networks import dit
from mlx_engines.networks.s3 import conformer, estimator, flow_stream, hift, hift_stream
from mlx_engines.networks.s3 import flow as s3_flow
from mlx_engines.nn import chunked
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.padding import pad_rows, split_rows, tiled
from tests.contract import layer_checks
from tests.models.chatterbox.test_export import TOTAL, windowed
from tests.models.cosyvoice import acoustic
from tests.models.cosyvoice import cases_acoustic as cases
from tests.models.cosyvoice import twin_acoustic as twins
from tests.support.compute import without_compiling
from tests.support.packages import export, in_mlx
from tests.support.parity import assert_module_matches, assert_same_audio, committed

every_flow = pytest.mark.parametrize("version", [2, 3])
every_vocoder = pytest.mark.parametrize("version", [1, 2, 3])


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = functools.cache(lambda version: acoustic.write(tmp_path_factory.mktemp("acoustic"), version))
    return functools.cache(lambda version, quantize="fp32": acoustic.convert(folder(version), version, quantize))


@pytest.fixture(scope="module")
def network(bundle):
    return functools.cache(lambda version: acoustic.load(bundle(version), version))


def expected(version):
    return committed(f"acoustic-{version}")


@every_flow
def test_the_flow_matches(version, network):
    acoustic.check_flow(network(version).flow, expected(version))
    acoustic.check_global_flow(network(version).flow, expected(version))


@every_vocoder
def test_the_vocoder_matches(version, network):
    acoustic.check_vocoder(network(version).vocoder, expected(version))
    acoustic.check_long_source(network(version).vocoder, expected(version))


@every_flow
def test_the_gpus_path_matches(version, bundle):
    with without_compiling():
        network = acoustic.load(bundle(version), version, Compute.of_path("gpu"))
        acoustic.check_flow(network.flow, expected(version), "unprompted")
        acoustic.check_global_flow(network.flow, expected(version), "unprompted")
        acoustic.check_vocoder(network.vocoder, expected(version))


@pytest.mark.parametrize("speed", cases.SPEEDS)
def test_speed_matches(speed):
    assert_module_matches(s3_flow.at_speed(mx.array(cases.mel()), speed)[..., ::8], expected(1)[f"speed {speed}"])


def test_the_fixed_noise_is_torchs():
    assert_module_matches(flow_stream.fixed_noise()[:, ::149], expected(3)["noise"], "the flow's noise")
    flow, vocoder = (
        Checkpoint("full", {name: LazyTensor(shape, None) for name, shape in layout.shapes.items()})
        for layout in (twins.flow(3, True), twins.hift(3, True))
    )
    start = S3Parts(vocoder, None)._draws_before_noise("", flow)
    np.testing.assert_array_equal(
        next(hift_stream._fixed((1, 24_000, 9), start))[:, ::100], expected(3)["released noise"]
    )


@every_flow
def test_the_constants_are_the_references(version, network):
    flow, theirs = network(version).flow, expected(version)
    ours = [acoustic.STEPS, s3_flow._GUIDANCE, flow.lookahead, s3_flow.FRAMES_PER_TOKEN, flow_stream.MAX_FRAMES]
    np.testing.assert_array_equal(np.float32(ours), theirs["flow constants"])
    with mock.patch.object(hift, "LeakyReLU", lambda slope: slope):
        ours = [harmonics.AMPLITUDE, harmonics.VOICED_NOISE, harmonics.VOICED_ABOVE, hift._LIMIT, hift._activation(())]
    np.testing.assert_array_equal(np.float32(ours), theirs["hift defaults"])
    *voice, tokens = cases.flow_inputs(0, 2)
    with mock.patch.object(mx.fast, "layer_norm", wraps=mx.fast.layer_norm) as norm:
        acoustic.solve(acoustic.new_voice(flow, *voice, steps=1), tokens, 2)
    np.testing.assert_allclose(
        np.log10(sorted({call.args[3] for call in norm.call_args_list})), theirs["epsilons"], 1e-6
    )


def _restarting_phase(self, pitch, start, advance=hift.Hift.advance):
    return advance(self, pitch, start)[0], start


def _fixed_from_the_seed(shape, _, fixed=hift_stream._fixed):
    return fixed(shape, 0)


@pytest.mark.parametrize(
    ("version", "owner", "name", "fault", "check", "victim"),
    [
        (2, conformer, "attention_mask", lambda *_: None, "flow", "content"),
        (2, estimator, "layer_cache", lambda *_: None, "flow", "streamed mel"),
        (3, dit, "past_positions", lambda _: 0, "flow", "streamed mel"),
        (3, flow_stream, "fixed_noise", lambda noise=flow_stream.fixed_noise: noise()[:, 1:], "flow", "streamed mel"),
        (3, s3_flow, "_GUIDANCE", 0.699, "global_flow", "global attention"),
        (1, hift, "elu", lambda x: mx.maximum(x, -1), "vocoder", "pitch"),
        (3, hift, "leaky_relu", lambda x, _: mx.maximum(x, 0), "vocoder", "generator"),
        (2, hift.Hift, "advance", _restarting_phase, "vocoder", "streamed audio"),
        (3, hift_stream, "_fixed", _fixed_from_the_seed, "vocoder", "streamed audio"),
        (1, harmonics, "VOICED_ABOVE", 10.5, "long_source", "long source"),
    ],
)
def test_a_planted_fault_is_found(version, owner, name, fault, check, victim, network):
    part = network(version).flow if "flow" in check else network(version).vocoder
    options = {"name": "unprompted"} if "flow" in check else {}
    with mock.patch.object(owner, name, fault), pytest.raises(AssertionError, match=victim):
        getattr(acoustic, f"check_{check}")(part, expected(version), **options)


@pytest.mark.parametrize(("version", "sines"), [(1, "interpolated"), (2, "running"), (2, "held"), (3, "interpolated")])
def test_another_versions_sines_are_found(version, sines, network):
    vocoder = network(version).vocoder
    with mock.patch.dict(vars(vocoder), sines=sines), pytest.raises(AssertionError, match="streamed audio"):
        acoustic.check_vocoder(vocoder, expected(version))


@every_flow
def test_each_token_is_solved_once_however_they_come_and_the_voice_stays_as_it_is(version, network):
    flow, (prompt, mel, speaker, tokens) = network(version).flow, cases.flow_inputs(52, 80)
    with mock.patch.object(type(flow), "integrate", autospec=True, side_effect=s3_flow.Flow.integrate) as integrate:
        voice = acoustic.new_voice(flow, prompt, mel, speaker, steps=2)
        size, results = voice.nbytes, {}
        for step in (80, 1, 60):
            fork = voice.fork()
            results[step] = acoustic.joined(acoustic.solve(fork, tokens, step))
            assert fork.nbytes < size / 20
    frames = [call.args[1].shape[1] for call in integrate.call_args_list]
    assert frames == [50, *[214], *[50, 50, 50, 50, 14], *[150, 64]]
    assert (voice.nbytes, voice.missing) == (size, 1)
    assert results[80].shape == (1, 160, 80)
    assert_module_matches(results[1], results[80], "a token at a time")
    assert_module_matches(results[60], results[80], "three chunks at once")


def test_the_cache_has_no_spare_room_and_a_fork_copies_nothing(network):
    flow, (prompt, mel, speaker, tokens) = network(3).flow, cases.flow_inputs(103, 100)
    voice = acoustic.new_voice(flow, prompt, mel, speaker, steps=2)
    before, fork = mx.get_active_memory(), voice.fork()
    for start in range(0, 100, 25):
        fork.push(tokens[start : start + 25])
        list(fork.solve())
    needed = 200 * 2 * 2 * 2 * 2 * 128 * 4  # frames, steps, layers, branches, keys and values, width, bytes
    assert fork.nbytes - voice.nbytes == needed
    assert mx.get_active_memory() - before < 1.25 * needed


def test_tokens_past_the_fixed_noise_are_refused(network):
    voice = acoustic.new_voice(network(3).flow, *cases.flow_inputs(30, 0)[:3], steps=1)
    voice.push([0] * 7470)
    with pytest.raises(InputError, match="over 7,500 speech tokens"):
        voice.push([0])


@every_flow
def test_ragged_rows_equal_each_alone(version, network):
    flow, rows = network(version).flow, [cases.flow_inputs(*sizes) for sizes in ((10, 30), (3, 6))]
    tokens, padding = pad_rows([mx.array([prompt + speech]) for prompt, _, _, speech in rows])
    mels, speakers = (pad_rows([mx.array(row[index]) for row in rows])[0] for index in (1, 2))
    conditions = flow.conditions(tokens, mels, speakers, chunked.ChunkCarry(25, final=True, padding=padding))
    noise = mx.tile(mx.array(flow_stream.fixed_noise()[:, :80]), (2, 1, 1))
    *_, mel = flow.integrate(conditions, noise, [chunked.ChunkCarry(50, final=True, padding=tiled(padding, 2))] * 2)
    for together, (*voice, speech) in zip(split_rows(mel, padding), rows, strict=True):
        alone = acoustic.joined(acoustic.solve(acoustic.new_voice(flow, *voice, steps=2), speech, 1))
        assert_module_matches(together[:, -2 * len(speech) :], alone)


@every_vocoder
def test_the_vocoder_streams_from_its_first_frame_at_any_length(version, network):
    vocoder = network(version).vocoder
    for frames in (1, 2, 30):
        mel = cases.mel(frames)
        (whole,) = acoustic.vocode(vocoder, mel, [frames])
        assert len(whole) == frames * vocoder.hop
        pieces = acoustic.vocode(vocoder, mel, [0, 1, 1, 1, 2, 20, 1, 3, 1])
        assert_same_audio(np.concatenate(pieces), whole)
    lag = 29 - sum(map(len, pieces[:-1])) / vocoder.hop
    assert vocoder.stream_lookahead - 2 < lag <= vocoder.stream_lookahead
    stream = hift_stream.HiftStream(vocoder, mx.random.key(0))
    batch = mx.array(np.concatenate([mel[:, ::-1], mel]))
    assert_same_audio(mx.concatenate([stream.push(batch), stream.push(batch[:, :0], final=True)], axis=1)[1], whole)
    assert np.array_equal(acoustic.vocode(vocoder, mel, [30], seed=1)[0], whole) == (version == 3)


def speak(network):
    *voice, tokens = cases.flow_inputs(28, 4)
    (mel,) = acoustic.solve(acoustic.new_voice(network.flow, *voice, steps=1).fork(), tokens, 4)
    stream = hift_stream.HiftStream(network.vocoder, mx.random.key(0))
    mx.eval(stream.push(mel), stream.push(mel, final=True))


@every_flow
def test_the_layers_can_be_trained_narrowed_and_run_on_metal(version, bundle):
    network = acoustic.load(bundle(version), version, Compute())
    layer_checks.check_parameters(SimpleNamespace(bundle=bundle(version), network=network, compute=Compute()))
    calls = layer_checks.calls_of(network, lambda: speak(network))
    layer_checks.check_gradient_step(network, calls)
    layer_checks.check_float16(network, calls)
    packed = acoustic.load(bundle(version, "int8"), version, Compute(packed=True))
    layer_checks.check_metal_refuses_nothing(lambda: speak(packed))


@every_flow
def test_half_precision_halves_the_cache(version, bundle, network):
    *voice, tokens = cases.flow_inputs(28, 4)
    half = acoustic.load(bundle(version), version, Compute(dtype=mx.float16))
    wide, narrow = (acoustic.new_voice(own.flow, *voice, steps=2) for own in (network(version), half))
    assert wide.nbytes == 2 * narrow.nbytes
    (exact,), (mel,) = (acoustic.solve(stream, tokens, 4) for stream in (wide, narrow))
    assert (mel - exact).std() < 0.01 * exact.std()
    audio = hift_stream.HiftStream(half.vocoder, mx.random.key(0)).push(mel, final=True)
    assert audio.dtype == mx.float16
    assert audio.astype(mx.float32).std() > 5e-3


@every_vocoder
@pytest.mark.parametrize("packaged", [False, pytest.param(True, marks=pytest.mark.reference)])
def test_the_exported_windows_join_into_the_same_audio(version, packaged, bundle, network, tmp_path):
    """Packages are slow to write and evaluate, so by default the declared functions run in MLX."""
    exported_form = acoustic.load(bundle(version), version, Compute()) if packaged else network(version)
    declared = {own.name: own for own in components(exported_form)}
    functions = SimpleNamespace(call=lambda name, inputs: in_mlx(declared[name], inputs))
    packages = export(list(declared.values()), tmp_path) if packaged else functions
    vocoder, mel = network(version).vocoder, cases.mel(TOTAL)
    pitch = np.array(vocoder.pitch(mx.array(mel)))
    for exported in windowed(packages, declared["pitch"], "pitch", mel=mel):
        assert_module_matches(exported, pitch, "exported pitch")
    turns = pitch.astype(np.float64) * np.arange(1, 10) * declared["vocoder"].facts["hop"] / twins.RATES[version]
    start = [0, *cases.OFFSETS[1:]] if "anywhere" in declared["vocoder"].usage else 0
    shape = (1, TOTAL * vocoder.hop, 9)
    noise = (
        np.array(next(hift_stream._fixed(shape, vocoder.noise_start))) if version == 3 else cases.source_noise()(shape)
    )
    with acoustic.given_source_noise():
        (whole,) = acoustic.vocode(vocoder, mel, [TOTAL])
    phases = ((turns.cumsum(axis=1) - turns + start) % 1).astype(np.float32)
    for exported in windowed(packages, declared["vocoder"], "audio", mel=mel, pitch=pitch, phases=phases, noise=noise):
        assert_same_audio(exported[0], whole, "exported vocoder")


def test_another_versions_vocoder_is_refused(tmp_path):
    acoustic.write(tmp_path, 3)
    acoustic.save_torch(twins.hift(2), tmp_path / "hift.pt")
    with pytest.raises(CheckpointError, match=r"hift.pt: the tensor f0_predictor.condnet.0.weight_v has the shape"):
        acoustic.convert(tmp_path, 3)
