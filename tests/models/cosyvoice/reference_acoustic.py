"""Runs Mizuoto's CosyVoice flow and HiFT. Arguments: the version, a folder from `acoustic.write`, the npz to write."""

import copy
import inspect
import json
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from mizuoto.engines.cosyvoice.engine import hift_kwargs
from mizuoto.engines.cosyvoice.flow import Flow
from mizuoto.nn.vocoders import hift as hift_module

from tests.models.cosyvoice import cases_acoustic as cases


@contextmanager
def given_source_noise():
    """For one call of the vocoder of version 1 or 2. `acoustic.given_source_noise` gives ours the same."""
    draw, rand = cases.source_noise(), torch.rand

    def randn_like(x, _):
        if x.shape[1] == 9:  # version 1 has the harmonics first
            return torch.from_numpy(draw((1, x.shape[2], 9))).mT.to(x.dtype)
        return torch.from_numpy(draw(tuple(x.shape))).to(x.dtype)

    def offsets(*shape, **options):
        return (
            torch.from_numpy(cases.OFFSETS + 0.5)[None, :, None] if shape == ((1, 9, 1),) else rand(*shape, **options)
        )

    with mock.patch.object(hift_module, "randn_like", randn_like), mock.patch.object(torch, "rand", offsets):
        yield


@contextmanager
def _precision(double):
    with ExitStack() as undo:
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float64 if double else torch.float32)
        yield torch.get_default_dtype()


def _fresh(hift, dtype):
    """A copy in that precision. The fixed noise is drawn now, since float64 would draw other values."""
    noise = hift.m_source.causal_noise
    if noise is not None:
        noise.noise(cases.LONG * 480)
    copied = copy.deepcopy(hift, {id(noise): noise} if noise else {})
    return copied.double() if dtype == torch.float64 else copied


def vocode(hift, mel, *, double):
    """(1, 80, frames) to the audio and the source. Float32 rounds the phase, so `double` is the yardstick."""
    hift = _fresh(hift, torch.float64 if double else torch.float32)
    with given_source_noise(), _precision(double) as dtype:
        return hift.inference(mel.to(dtype), None, None)


def long_source(hift, *, double):
    hift = _fresh(hift, torch.float64 if double else torch.float32)
    with given_source_noise(), _precision(double) as dtype:
        pitch = torch.from_numpy(cases.long_pitch()).to(dtype).repeat_interleave(hift.upsample_scale, dim=1)
        return hift.m_source(pitch, None, None)[0, ::211, 0]


def load_hift(folder, settings):
    hift = hift_module.HiFTGenerator(**hift_kwargs(settings))
    if hift.causal:
        hift.f0_predictor.double()
        hift.m_source.causal_noise = hift_module.cosyvoice3_noise(f0_cond=settings["f0_predictor"]["cond_channels"])
    hift.load_state_dict(hift.fold(torch.load(folder / "hift.pt")))
    return hift.eval()


def run_hift(hift):
    mel = torch.from_numpy(cases.mel()).mT
    (audio, source), (exact, _) = (vocode(hift, mel, double=double) for double in (False, True))
    single, double = (long_source(hift, double=double) for double in (False, True))
    defaults = {name: value.default for name, value in inspect.signature(hift_module.HiFTGenerator).parameters.items()}
    names = ("nsf_alpha", "nsf_sigma", "nsf_voiced_threshold", "audio_limit", "lrelu_slope")
    found = {
        "pitch": hift.f0_predictor(mel.double() if hift.causal else mel)[..., None],
        "source": source[0],
        "decoded": audio[:, ::3],
        "audio": exact[:, ::3],
        "audio spread": (audio - exact).abs().max(),
        "long source": double,
        "long source spread": (single - double).abs().max(),
        "hift defaults": torch.tensor([defaults[name] for name in names]),
    }
    if hift.causal:
        found["released noise"] = hift_module.cosyvoice3_noise().noise(24_000)[:, ::100]
    return found


def run_flow(version, folder, settings, flows):
    flow = Flow(version, settings).eval()
    flow.load_state_dict(torch.load(folder / "flow.pt", mmap=True), assign=True)
    found = {"noise": flow.decoder.rand_noise.mT[:, ::149]}
    for name, sizes in flows.items():
        prompt, mel, speaker, tokens = cases.flow_inputs(*sizes)
        given = torch.tensor([tokens]), torch.tensor([prompt], dtype=torch.long), *map(torch.from_numpy, (mel, speaker))
        for suffix, streaming in (("", True), (", global", False)):
            with mock.patch.object(flow.decoder, "forward", wraps=flow.decoder.forward) as decoder:
                found[name + suffix] = flow.inference(*given, streaming=streaming)[0].mT[..., ::2]
            if streaming:
                found[f"{name}, content"] = decoder.call_args.kwargs["mu"].mT[..., ::8]
    steps = decoder.call_args.kwargs["n_timesteps"]
    guidance = inspect.signature(type(flow.decoder)).parameters["inference_cfg_rate"].default
    limits = [steps, guidance, flow.pre_lookahead_len, flow.token_mel_ratio, flow.decoder.rand_noise.shape[2]]
    epsilons = sorted({layer.eps for layer in flow.modules() if hasattr(layer, "eps")})
    return found | {"flow constants": torch.tensor(limits), "epsilons": torch.tensor(epsilons).log10()}


def at_speeds():
    """Upstream's own line, in `token2wav`."""
    mel = torch.from_numpy(cases.mel()).mT
    return {
        f"speed {speed}": torch.nn.functional.interpolate(mel, size=int(cases.FRAMES / speed), mode="linear").mT[
            ..., ::8
        ]
        for speed in cases.SPEEDS
    }


@torch.no_grad()
def main(version, folder, target):
    settings = json.loads((folder / "settings.json").read_text())
    found = run_hift(load_hift(folder, settings["hift"]))
    found |= run_flow(version, folder, settings["flow"], settings["cases"]) if version > 1 else at_speeds()
    np.savez(target, **{name: value.float().numpy() for name, value in found.items()})


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
