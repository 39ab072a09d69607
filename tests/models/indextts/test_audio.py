"""The clip's encoders, the codecs, the flow and the vocoder, against the reference's committed outputs."""

import functools
from types import SimpleNamespace

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.audio.clip import Audio
from mlx_engines.dsp import interpolation
from mlx_engines.errors import InputError
from mlx_engines.models.indextts import acoustics, dit, listening, semantic
from mlx_engines.models.indextts.export import components
from mlx_engines.networks import w2v_bert
from mlx_engines.networks.codecs.quantizer import Codebook
from mlx_engines.networks.conformer_convolution import ConvolutionModule
from mlx_engines.networks.hifigan import Stage
from mlx_engines.networks.speaker import ecapa
from mlx_engines.nn import alias_free
from mlx_engines.nn.activations import Snake
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.streaming import Carry, Stretch
from tests.models.indextts import cases_audio as cases
from tests.models.indextts import checks_audio as checks
from tests.support.compute import without_compiling
from tests.support.packages import decoded, export
from tests.support.parity import assert_same_audio, committed


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    @functools.cache
    def of(version):
        return checks.convert(checks.write(tmp_path_factory.mktemp("audio"), version), version)

    return of


@pytest.fixture(scope="module")
def compare(bundle):
    @functools.cache
    def of(version, compute=checks.CPU):
        with without_compiling():
            network = checks.load(bundle(version), compute)
        return checks.Comparison(network, version, committed(f"indextts-audio-{version}"))

    return of


@pytest.mark.parametrize(
    ("version", "clip"), [*((version, clip) for version in ("1.5", "2") for clip in cases.CLIPS), ("2.5", "odd")]
)
def test_listening(version, clip, compare):
    compare(version).listening(clip)


@pytest.mark.parametrize("name", cases.FLOWS)
@pytest.mark.parametrize("version", ["2", "2.5"])
def test_the_flow(version, name, compare):
    compare(version).flow(name)


@pytest.mark.parametrize("version", ["2", "2.5"])
def test_the_number_of_frames(version, compare):
    own = compare(version)
    speeds, features = ((1,), 1) if version == "2" else (cases.SPEEDS, 2)
    frames = [[own.network.flow.codec.frames(features * n, speed) for n in cases.CODE_COUNTS] for speed in speeds]
    assert frames == own.expected["frames"][: len(speeds)].tolist()


@pytest.mark.parametrize("sizes", [None, [1, 2, 1, 7, 1, 1, 30, 99]], ids=["whole", "streamed"])
@pytest.mark.parametrize("version", ["1.5", "2.5"])
def test_the_vocoder(version, sizes, compare):
    compare(version).vocoder(sizes)


def test_the_vocoders_filter(compare):
    compare("2.5").match("low pass", alias_free.low_pass())


def test_the_gpus_path(compare):
    for version in ("1.5", "2"):
        own = compare(version, Compute.of_path("gpu"))
        own.listening("odd")
        own.vocoder([9, 99])
    own.flow("unguided")


@pytest.mark.parametrize("version", ["1.5", "2.5"])
def test_the_vocoder_lags_by_its_lookahead(version, compare):
    network = compare(version).network
    first, _ = checks.vocode(network, cases.values("lag", 1, 12, network.vocoder.input_dims), [11, 1])
    assert len(first) // network.vocoder.hop == 11 - network.vocoder.lookahead


def test_the_vocoder_of_mels_clips(compare):
    (samples,) = checks.vocode(compare("2.5").network, 30 * cases.values("loud", 1, 8, 80))
    assert np.abs(samples).max() == 1
    assert np.mean(np.abs(samples) == 1) > 0.1


def test_each_row_of_a_batch_is_vocoded_as_if_alone(compare):
    vocoder, mels = compare("2.5").network.vocoder, mx.array(cases.values("rows", 2, 5, 80))
    assert_same_audio(vocoder(mels, Carry(final=True))[1:], vocoder(mels[1:], Carry(final=True)), bound=1e-6)


def test_the_exported_vocoder_repeats_its_edges_as_the_reference_does(compare, tmp_path):
    own = compare("1.5", Compute())
    packages = export(components(SimpleNamespace(acoustics=own.network)), tmp_path)
    speaker = {"speaker": np.array(checks.vocoder_voice(own.network)["speaker"])}
    latents = cases.vocoder_input("1.5", own.network.vocoder.input_dims)
    own.match("audio", decoded(packages, "vocoder", {"latents": latents}, speaker)[None])
    own.match("one frame's audio", decoded(packages, "vocoder", {"latents": latents[:, :1]}, speaker)[None])


@pytest.mark.parametrize("version", checks.VERSIONS)
def test_the_shortest_clip_and_a_silent_one_give_finite_voices(version, compare):
    network = compare(version).network
    for samples in (cases.clip("odd")[0][8000:8800], np.zeros(800, np.float32)):
        assert all(x.size and np.isfinite(x).all() for x in network.listen(Audio(samples, 8000)).values())
    with pytest.raises(InputError, match=r"lasts 0\.05 s; IndexTTS takes 0\.1 s at least"):
        network.listen(Audio(np.zeros(400, np.float32), 8000))


def test_the_first_version_listens_to_fifty_seconds(compare):
    samples = np.resize(cases.clip("long")[0], 60 * 8000)
    assert compare("1.5").network.listen(Audio(samples, 8000))["mel"].shape[1] == 50 * 24_000 // 256 + 1


def test_no_codes_and_the_start_token(compare):
    network = compare("2.5").network
    _, _, voice = checks.flow_inputs(network, "2.5", "unguided")

    def solve(*codes, speed=1):
        codes = mx.array(codes, mx.int32)[None]
        return np.array(checks.returned(network.solve(codes, None, voice, mx.random.key(0), steps=1, speed=speed)))

    assert solve().shape == (1, 0, 80)
    assert [len(chunk) for chunk in checks.vocode(network, solve(), [1])] == [0]
    assert solve(5, speed=4).shape == (1, 1, 80)
    np.testing.assert_array_equal(solve(5, 8192), solve(5, 8191))


def _padding_with_zeros(original):
    def call(layer, x, carry, bias=None):
        if not isinstance(carry, Stretch):
            return original(layer, x, carry, bias)
        return original(layer, carry.window("", x, 5, 5), Stretch(first=False, final=False), bias)

    return call


def _by_soxr(clip, rate, **_):
    return listening.resample(clip, rate).samples


def _by_product(codebook, x):
    return mx.argmax(codebook.in_proj(x) @ codebook.vectors.T, axis=-1)


def _plain(voice):
    return voice | {"style": 0 * voice["style"]}


# Each fault is made from what it replaces.
FAULTS = {
    "no mask": ("2", w2v_bert.W2vBert, "__call__", lambda f: lambda m, x, valid: f(m, x, valid | True), "features"),
    "distances": ("2", w2v_bert._Layer, "__call__", lambda f: lambda m, x, v, d: f(m, x, v, d.T), "features"),
    "unmasked convolution": ("2", ConvolutionModule, "__call__", lambda f: lambda m, x, _: f(m, x), "features"),
    "resampler": ("2", listening, "resample_as_torchaudio", lambda _: _by_soxr, "features"),
    "codes by product": ("2", Codebook, "encode", lambda _: _by_product, "codes"),
    "mel floor": ("1.5", listening, "_MEL_FLOOR", lambda _: 1e-5, "mel"),
    "ECAPA's padding": ("1.5", ecapa, "Reflection", lambda _: lambda: None, "speaker"),
    "no latents": ("2", semantic.RepCodec, "decode", lambda f: lambda m, c, x: f(m, c, 0 * x), "decoded"),
    "linear stretch": ("2.5", semantic, "stretched_nearest", lambda _: interpolation.stretched, "content"),
    "WaveNet's padding": ("2.5", dit, "Reflection", lambda _: lambda: Carry(final=True), "flow"),
    "final epsilon": ("2.5", dit, "_FINAL_EPS", lambda _: 1e-3, "flow"),
    "no rotation": ("2.5", dit.Block, "__call__", lambda f: lambda m, x, a, b, _: f(m, x, a, b, None), "flow"),
    "no style": ("2.5", acoustics.Flow, "solve", lambda f: lambda m, c, v, *r: f(m, c, _plain(v), *r), "flow"),
    "zeros at the edges": ("2.5", alias_free.AliasFree, "__call__", _padding_with_zeros, "audio"),
    "alpha for beta": ("2.5", Snake, "own_operands", lambda _: lambda m: (m.alpha, m.alpha), "audio"),
    "no speaker in stages": ("1.5", Stage, "__call__", lambda f: lambda m, x, carry, _: f(m, x, carry), "audio"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault, compare, monkeypatch):
    version, owner, name, make, victim = FAULTS[fault]
    own = compare(version)
    monkeypatch.setattr(owner, name, make(getattr(owner, name)))
    with pytest.raises(AssertionError, match=victim):
        if victim == "audio":
            own.vocoder()
        elif victim in ("decoded", "content", "flow"):
            own.flow("unguided")
        else:
            own.listening("odd")
