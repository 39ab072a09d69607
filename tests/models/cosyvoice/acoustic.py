"""A flow and a vocoder by themselves, from a twin's files, and their comparison with the reference."""

import json
from unittest import mock

import mlx.core as mx
import msgspec
import numpy as np
from mlx import nn

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.writer import writing_bundle
from mlx_engines.converters.conversion import Conversion
from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.converters.networks.s3gen import S3Parts
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.generation.chunks import read_samples
from mlx_engines.networks.s3 import hift_stream
from mlx_engines.networks.s3.flow import DiTFlow, S3Flow
from mlx_engines.networks.s3.flow_stream import FlowStream
from mlx_engines.networks.s3.hift import Hift, HiftConfig
from mlx_engines.nn.chunked import ChunkCarry
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.streaming import Carry, chunk_spans
from mlx_engines.nn.weights import loading
from tests.models.cosyvoice import cases_acoustic as cases
from tests.models.cosyvoice import twin_acoustic as twins
from tests.support.parity import assert_module_matches, assert_same_audio
from tests.support.torch_writer import save_torch

STEPS = 10
CPU = Compute.of_path("cpu")


def write(folder, version, full=False, flows=cases.FLOWS):
    """Version 1's flow is another network, with tests of its own."""
    settings = {"hift": twins.hift_settings(version, full), "cases": flows}
    save_torch(twins.hift(version, full), folder / "hift.pt")
    if version > 1:
        settings["flow"] = twins.flow_settings(version, full)
        save_torch(twins.flow(version, full), folder / "flow.pt")
    (folder / "settings.json").write_text(json.dumps(settings))
    return folder


def convert(folder, version, quantize="fp32"):
    sources = {path.stem: Checkpoint(path.name, state_dict(read_torch(path))) for path in folder.glob("*.pt")}
    with writing_bundle(folder / quantize) as writer:
        out, flow = Conversion(writer, quantize), sources.get("flow")
        if version == 2:
            S3Parts(flow, out).flow("", "flow", 192, mean_flow=False)
        elif version == 3:
            S3Parts(flow, out).dit_flow("", "flow", 192)
        vocoder = S3Parts(sources["hift"], out).vocoder(
            "", "vocoder", twins.RATES[version], twins.STRIDES[version], sines=twins.SINES[version], flow=flow
        )
        for source in sources.values():
            source.check_all_used()
        writer.add_json("config.json", vocoder)
        names = dict.fromkeys(("engine", "variant", "source", "revision", "license", "default_voice"), "test")
        writer.finish(**names, quantize=quantize, sample_rate=1, voices=("test",), languages=("en",))
    return Bundle.open(folder / quantize)


def load(bundle, version, compute=CPU):
    network = nn.Module()
    with loading(bundle, packed=compute.packed, dtype=compute.dtype) as weights:
        if version > 1:
            network.flow = (S3Flow if version == 2 else DiTFlow)(weights / "flow")
        network.vocoder = Hift(weights / "vocoder", msgspec.convert(bundle.read_json("config.json"), HiftConfig))
    compute.apply(network)
    return network


def given_source_noise():
    """The vocoders of versions 1 and 2 get what `reference_acoustic.given_source_noise` gives the reference's."""

    def normal(shape, _):
        draw = cases.source_noise()
        while True:
            yield mx.array(draw(shape))

    return mock.patch.multiple(hift_stream, _normal=normal, _offsets=lambda *_: mx.array(cases.OFFSETS))


def new_voice(flow, prompt, mel, speaker, chunk=twins.CHUNK, steps=STEPS):
    voice = FlowStream(flow, prompt, mx.array(mel), mx.array(speaker), chunk=chunk, steps=steps)
    list(voice.solve())
    return voice


def solve(stream, tokens, size):
    """The mel of each pass, when the tokens come `size` at a time."""
    passes = []
    for span, final in chunk_spans(len(tokens), [size] * len(tokens)):
        stream.push(tokens[span])
        passes += list(stream.solve(final=final))[-1:]
    return passes


def joined(passes):
    return np.concatenate([np.array(mel) for mel in passes], axis=1)


def vocode(hift, mel, sizes, seed=0):
    """The samples of each piece."""
    stream = hift_stream.HiftStream(hift, mx.random.key(seed))
    return [
        read_samples(stream.push(mx.array(mel[:, span]), final=final), stream.carry, "vocoder")
        for span, final in chunk_spans(mel.shape[1], sizes)
    ]


def check_flow(flow, expected, name="prompted", sizes=None):
    """Streamed from a voice's fork, against the reference's chunk masks over the whole sequence."""
    prompt, mel, speaker, tokens = cases.flow_inputs(*sizes or cases.FLOWS[name])
    content = flow.content(mx.array([prompt + tokens]), ChunkCarry(twins.CHUNK, final=True))
    assert_module_matches(content[..., ::8], expected[f"{name}, content"], "content")
    streamed = joined(solve(new_voice(flow, prompt, mel, speaker).fork(), tokens, 1))
    assert_module_matches(streamed[..., ::2], expected[name], "streamed mel")
    return streamed


def check_global_flow(flow, expected, name="prompted", sizes=None):
    prompt, mel, speaker, tokens = cases.flow_inputs(*sizes or cases.FLOWS[name])
    (whole,) = solve(new_voice(flow, prompt, mel, speaker, None), tokens, 1)
    assert_module_matches(whole[..., ::2], expected[f"{name}, global"], "mel with global attention")
    apart = expected[name] - expected[f"{name}, global"]
    print(
        f"the reference's two modes: {np.abs(apart).max():.2f} apart, {apart.std() / expected[name].std():.1%} in RMS"
    )


def check_vocoder(hift, expected):
    mel = cases.mel()
    assert_module_matches(hift.pitch(mx.array(mel)), expected["pitch"], "pitch")
    decoded = hift.stream(mx.array(mel), mx.array(expected["source"]), Carry(final=True))
    assert_module_matches(decoded[:, ::3], expected["decoded"], "generator")
    # Against the reference in float64, since in float32 it rounds its own phase.
    print(f"the reference's audio in float32 against float64: {expected['audio spread']:.1e}")
    with given_source_noise():
        assert_same_audio(np.concatenate(vocode(hift, mel, [7] * 6))[::3], expected["audio"][0], "streamed audio")


def check_long_source(hift, expected):
    """The source of a stream, from a given pitch, against the reference in float64."""
    with (
        given_source_noise(),
        mock.patch.object(Hift, "pitch", lambda _, pitch, __: pitch),
        mock.patch.object(Hift, "stream", lambda _, mel, source, __: source),
    ):
        source = np.concatenate(vocode(hift, cases.long_pitch(), [1, 1, 37, *[250] * 6]))
    print(f"the reference's source in float32 against float64: {expected['long source spread']:.1e}")
    assert_module_matches(source[::211], expected["long source"], "long source")
