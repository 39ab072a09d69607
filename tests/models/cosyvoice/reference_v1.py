"""Runs Mizuoto's CosyVoice 1 on a twin: `models FOLDER OUT.npz [CASE...]`, or `texts TEXTS.json OUT.json`."""

import json
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import tiktoken
import torch
from mizuoto.engines.cosyvoice import llm as their_llm
from mizuoto.engines.cosyvoice.flow import Flow
from mizuoto.text.tokenize import whisper

from tests.models.cosyvoice import cases_v1 as cases


def small_encoding():
    """tiktoken on the twin's vocabulary, with Whisper's own pattern and order of control tokens."""
    real, subwords = whisper.get_encoding("multilingual", 100), cases.subwords()
    controls = {name: token - real.eot_token + len(subwords) for name, token in real._special_tokens.items()}
    ranks = {subword: rank for rank, subword in enumerate(subwords)}
    return tiktoken.Encoding("twin", pat_str=whisper.PATTERN, mergeable_ranks=ranks, special_tokens=controls)


def giving_noise(seed):
    """Each normal draw comes from NumPy's generator, in the order of our (batch, frames, bands)."""
    generator = np.random.default_rng(seed)

    def draw(x, **_):
        return torch.from_numpy(generator.standard_normal(x.mT.shape, "f")).to(x.dtype).mT

    return mock.patch.object(torch.Tensor, "normal_", draw)


def recording(owner, name, calls):
    """Appends (positional arguments, named ones, result) of each call."""
    original = getattr(owner, name)

    def call(*positional, **named):
        calls.append((positional, named, original(*positional, **named)))
        return calls[-1][2]

    return mock.patch.object(owner, name, call)


def load(module, path):
    module.load_state_dict(torch.load(path, weights_only=True, mmap=True), strict=True)
    return module.eval()


def run_language_model(model, name):
    """Its own loop, with the case's tokens in place of the sampler's."""
    text, speaker, speech, forced = cases.prompt_inputs(name)
    text, speaker = torch.from_numpy(text), torch.zeros(0, 192) if speaker is None else torch.from_numpy(speaker)
    chunks, heads = [], []
    with (
        mock.patch.object(their_llm, "ras_sampling", side_effect=[*forced[0].tolist(), model.eos_token]),
        recording(model.llm, "forward_chunk", chunks),
        recording(model.llm_decoder, "forward", heads),
    ):
        list(model.inference(text[:, 2:], text[:, :2], torch.from_numpy(speech), speaker, None, lambda: None))
    logits = torch.cat([result for *_, result in heads])
    return {"prompt": chunks[0][0][0][:, :24], "logits": logits[:, ::16], "argmax": logits.argmax(dim=1)}


def run_flow(model, name):
    prompt_tokens, tokens, mel, speaker = map(torch.from_numpy, cases.flow_inputs(name))
    encoded, solved = [], []
    with (
        giving_noise(cases.NOISE_SEED),
        recording(model.encoder_proj, "forward", encoded),
        recording(model.decoder, "forward", solved),
    ):
        result, _ = model.inference(tokens, prompt_tokens, mel, speaker, torch.Generator())
    given = solved[0][1]
    settings = [given["n_timesteps"], model.decoder.inference_cfg_rate, model.input_frame_rate]
    return {
        "encoded": encoded[0][2][..., ::4],
        "regulated": given["mu"].mT[..., ::4],
        "mel": result.mT,
        "settings": np.array(settings),
    }


def run_estimator(model, frames):
    x, mu, speaker, known = torch.from_numpy(cases.estimator_input(frames)).mT.chunk(4, dim=1)
    return model.decoder.estimator(x, torch.ones(1, 1, frames), mu, torch.tensor([0.3]), speaker[:, :, 0], known).mT


def run_stretch(length, frames):
    return torch.nn.functional.interpolate(torch.from_numpy(cases.signal(length)).mT, size=frames, mode="linear").mT


@torch.inference_mode()
def run_models(folder, wanted):
    settings = json.loads((folder / "settings.json").read_text())
    language_model = load(their_llm.TransformerLM(settings["llm"]), folder / "llm.pt")
    flow = load(Flow(1, settings["flow"]), folder / "flow.pt")
    results = {"stop": language_model.eos_token}
    for part, model, run, names in (
        ("lm", language_model, run_language_model, cases.PROMPTS),
        ("flow", flow, run_flow, cases.SEGMENTS),
    ):
        for name in (name for name in names if name in wanted or not wanted):
            results |= {f"{part}.{name}.{key}": value for key, value in run(model, name).items()}
    results |= {f"estimator.{frames}": run_estimator(flow, frames) for frames in (24, 25)}
    results |= {f"stretch.{length}": run_stretch(length, frames) for length, frames in cases.STRETCHES}
    encoding = small_encoding()
    results |= {f"text.{i}": encoding.encode(text, allowed_special="all") for i, text in enumerate(cases.TEXTS)}
    return {key: np.asarray(value) for key, value in results.items()}


if __name__ == "__main__":
    job, source, target, *rest = sys.argv[1:]
    if job == "models":
        np.savez(target, **run_models(Path(source), rest))
    else:
        texts = json.loads(Path(source).read_text())
        Path(target).write_text(json.dumps([whisper.WhisperTokenizer().encode(text) for text in texts]))
