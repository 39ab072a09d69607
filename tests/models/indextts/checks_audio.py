"""The networks around the GPT by themselves, from a twin's files, and their comparison with the reference."""

import json

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.writer import writing_bundle
from mlx_engines.converters.conversion import Conversion
from mlx_engines.converters.models.indextts.acoustics import convert_acoustics, locate_acoustics
from mlx_engines.generation.chunks import stream_latents
from mlx_engines.models.indextts.acoustics import AcousticConfig, Acoustics
from mlx_engines.networks import w2v_bert
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.weights import loading, read_config
from tests.models.indextts import cases_audio as cases
from tests.models.indextts.twin_audio import write_audio
from tests.support.parity import assert_module_matches, given_noise

VERSIONS = ("1.5", "2", "2.5")
CPU = Compute.of_path("cpu")


def write(folder, version, full=False):
    config = write_audio(folder, version, full)
    (folder / "settings.json").write_text(json.dumps(config))
    return folder


def convert(folder, version, quantize="fp32"):
    config = json.loads((folder / "settings.json").read_text())
    with writing_bundle(folder / quantize) as writer:
        converted = convert_acoustics(locate_acoustics(folder, version), Conversion(writer, quantize), version, config)
        writer.add_json("config.json", converted.config)
        names = dict.fromkeys(("engine", "variant", "source", "revision", "license", "default_voice"), "test")
        writer.finish(**names, quantize=quantize, sample_rate=1, voices=("test",), languages=("en",))
    return Bundle.open(folder / quantize)


def load(bundle, compute=CPU):
    with loading(bundle, packed=compute.packed, dtype=compute.dtype) as weights:
        network = Acoustics(weights, read_config(bundle, AcousticConfig))
    compute.apply(network)
    return network


def returned(generator):
    while True:
        try:
            next(generator)
        except StopIteration as stop:
            return stop.value


def flow_inputs(network, version, name):
    """The codes, the GPT's latents and the voice."""
    known, count, *_ = cases.FLOWS[name]
    voice = cases.voice(version, known, network.flow.regulator.in_proj.input_dims)
    latents = None
    if version == "2":
        latents = mx.array(cases.values("latents", 1, count, network.flow.codec.latent_projs[0].input_dims))
    return mx.array(cases.codes(count)), latents, {key: mx.array(value) for key, value in voice.items()}


def solve(network, version, name):
    """The default case passes no options, so that it also tests the defaults."""
    *_, speed, steps, guidance = cases.FLOWS[name]
    options = (
        {} if name == "default" else {"speed": 1 if version == "2" else speed, "steps": steps, "guidance": guidance}
    )
    with given_noise(cases.NOISE_SEED):
        return returned(network.solve(*flow_inputs(network, version, name), mx.random.key(0), **options))


def vocoder_voice(network):
    if network.flow is not None:
        return {}
    return {"speaker": network.listener.speaker_encoder(mx.array(cases.values("mel", 1, 50, 100)))}


def vocode(network, frames, sizes=None):
    """The samples of each chunk."""
    frames, voice = mx.array(frames), vocoder_voice(network)
    count = frames.shape[1]
    return list(
        stream_latents(lambda span, carry: network.vocode(frames[:, span], carry, voice), count, sizes or [count])
    )


class Comparison:
    def __init__(self, network, version, expected, full=False):
        self.network, self.version, self.expected = network, version, expected
        self.most = cases.MOST_VALUES["full" if full else "small"]

    def thinned(self, name, ours):
        ours = np.array(ours)
        assert list(ours.shape) == self.expected[f"{name} shape"].tolist(), name
        return cases.thinned(ours, self.most)

    def match(self, name, ours):
        assert_module_matches(self.thinned(name, ours), self.expected[name], name)

    def listening(self, clip):
        audio = Audio(*cases.clip(clip))
        for name, value in self.network.listen(audio).items():
            if name == "codes":
                np.testing.assert_array_equal(value, self.expected[f"{clip} codes"], "codes")
            elif (exact := f"{clip} {name} in float64") in self.expected:
                # For a long clip, or at full width, the reference's own rounding is about as large as the bound.
                rounded = self.expected[f"{clip} {name}"]
                for whose, own in (("its own in float64", self.expected[exact]), ("ours", self.thinned(exact, value))):
                    error = np.abs(own - rounded).max() / np.abs(rounded).max()
                    print(f"{name}: from the reference to {whose}, {error:.1e}")
                self.match(exact, value)
            else:
                self.match(f"{clip} {name}", value)
        if self.version != "1.5" and clip != "long":
            inputs, valid = w2v_bert.input_features(self.network.listener._as_librosa(audio, w2v_bert.RATE))
            self.match(f"{clip} input features", inputs)
            np.testing.assert_array_equal(valid, self.expected[f"{clip} mask"].astype(bool), "mask")
            self.match(f"{clip} emotion", self.network.emotion_features(audio))

    def flow(self, name):
        flow, (codes, latents, voice) = self.network.flow, flow_inputs(self.network, self.version, name)
        self.match(f"{name} decoded", flow.codec.decode(codes, latents))
        speed = 1 if self.version == "2" else cases.FLOWS[name][2]
        self.match(f"{name} content", flow.content(codes, latents, voice, speed))
        self.match(f"{name} flow", solve(self.network, self.version, name))

    def vocoder(self, sizes=None):
        frames = cases.vocoder_input(self.version, self.network.vocoder.input_dims)
        if self.version == "1.5":
            self.match("speaker", vocoder_voice(self.network)["speaker"])
        self.match("audio", np.concatenate(vocode(self.network, frames, sizes))[None])
        self.match("one frame's audio", vocode(self.network, frames[:, :1])[0][None])
