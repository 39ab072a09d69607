"""`FOLDER`: Mizuoto's CosyVoice front end and onnxruntime, on the ONNX files and the `job.json` in that folder.

With `export` after the folder, it first writes the ONNX files: torch's export of s3tokenizer's module and of
3D-Speaker's CAM++ as Mizuoto has it, holding `weights.npz`. Those modules then give the outputs.
"""

import json
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import onnxruntime
import soundfile
import torch
from mizuoto.engines.cosyvoice.engine import LoadedCosyVoice
from mizuoto.nn.codecs import s3tokenizer
from mizuoto.nn.dsp import resample, wav
from mizuoto.nn.dsp.kaldi import fbank
from mizuoto.nn.dsp.mel import matcha_basis, whisper_log_mel
from mizuoto.nn.speaker import campplus, campplus_torch
from mizuoto.runtime import ops
from mizuoto.runtime.convert.onnx import read_onnx
from mizuoto.runtime.loading import load_into
from torch.nn.functional import normalize

_load_wav = LoadedCosyVoice._load_wav


def adapt_mizuoto(folder):
    """Sizes its CAM++ to the file's, and has it read version 1's prompt at the model's rate instead of 24 kHz."""
    state = campplus.state_dict_from_onnx(read_onnx(Path(folder) / "campplus.onnx"))
    _size_campplus(campplus, len(state["head.conv1.weight"]))
    LoadedCosyVoice._load_wav = lambda self, path, rate: _load_wav(
        self, path, self.sample_rate if rate == 24_000 else rate
    )


def _size_campplus(module, growth):
    module.FCM.__init__.__defaults__ = (growth, 80)
    module.CAMPPlus.__init__.__defaults__ = (80, 192, growth, 4, 4 * growth, ops.default)


def front_end(folder, version, mel):
    """Mizuoto's engine, with only the parts that hear a clip."""
    adapt_mizuoto(folder)
    engine = object.__new__(LoadedCosyVoice)
    state = s3tokenizer.state_dict_from_onnx(read_onnx(folder / f"speech_tokenizer_v{version}.onnx"), version)
    engine.speech_tokenizer = s3tokenizer.S3Tokenizer.from_state(version, state).eval()
    load_into(engine.speech_tokenizer, state)
    engine.campplus = campplus.CAMPPlus().eval()
    state = campplus.state_dict_from_onnx(read_onnx(folder / "campplus.onnx"))
    load_into(engine.campplus, state, ignore=["*.num_batches_tracked"])
    engine.device, engine.sample_rate, engine.h_frontend = torch.device("cpu"), mel["sampling_rate"], None
    engine.tokenizer = SimpleNamespace(encode=lambda text: [])
    engine.feat_params = mel
    engine.feat_basis = matcha_basis(*(mel[name] for name in ("sampling_rate", "n_fft", "num_mels", "fmin", "fmax")))
    return engine


@contextmanager
def in_float64(engine):
    torch.set_default_dtype(torch.float64)
    with (
        mock.patch.object(wav, "read_wav", soundfile.read),
        mock.patch.object(resample, "Resample", partial(resample.Resample, dtype=torch.float64)),
        mock.patch.object(engine, "feat_basis", engine.feat_basis.double()),
    ):
        yield
    torch.set_default_dtype(torch.float32)


def quantiser_input(tokenizer, mel, lengths):
    """Mizuoto's module and s3tokenizer's have the same names."""
    hidden, _ = tokenizer.encoder(mel, lengths)
    codebook = tokenizer.quantizer._codebook
    return codebook.project_down(hidden) if hasattr(codebook, "project_down") else normalize(hidden, dim=-1)


def encoder_inputs(samples):
    bank = fbank(samples, num_mel_bins=80, dither=0, sample_frequency=16_000)
    return whisper_log_mel(samples, n_mels=128), (bank - bank.mean(dim=0))[None]


def run_front_end(folder, job):
    version, found = job["version"], {}
    engine = front_end(folder, version, job["mel"])
    sessions = [
        onnxruntime.InferenceSession(folder / name) for name in (f"speech_tokenizer_v{version}.onnx", "campplus.onnx")
    ]
    context = SimpleNamespace(run=lambda phase, handles, work, memory: work())
    for name in job["clips"]:
        path = str(folder / f"{name}.wav")
        voice = engine._zero_shot("", path, context)
        mel, bank = encoder_inputs(engine._load_wav(path, 16_000))
        lengths = np.array([mel.shape[2]], np.int32)
        own = {
            "tokens": voice["flow_prompt_speech_token"],
            "speaker": voice["flow_embedding"],
            "mel, single": voice["prompt_speech_feat"],
            "untrimmed tokens": engine._speech_token(path)[0],
            "encoded": quantiser_input(engine.speech_tokenizer, mel, torch.from_numpy(lengths)),
            "onnxruntime tokens": sessions[0].run(None, {"feats": mel.numpy(), "feats_length": lengths})[0],
            "onnxruntime speaker": sessions[1].run(None, {"input": bank.numpy()})[0],
        }
        with in_float64(engine):
            own["mel, double"] = engine._speech_feat(path)[0][:, : own["mel, single"].shape[1]].float()
        found |= {f"{name}: {key}": np.asarray(value) for key, value in own.items()}
    return found


class _Traceable(torch.nn.Module):
    """s3tokenizer's `quantize` branches on the length, and flattens its batch, which the released graphs do not."""

    def __init__(self, tokenizer):
        super().__init__()
        self.encoder, self.quantizer = tokenizer.encoder, tokenizer.quantizer

    def forward(self, mel, lengths):
        x, codebook = quantiser_input(self, mel, lengths), self.quantizer._codebook
        return x if hasattr(codebook, "project_down") else type(codebook).quantize.__wrapped__(codebook, x[0])


def export(folder, job):
    from s3tokenizer import model, model_v2, model_v3

    version, width, depth = job["version"], job["width"], job["depth"]
    weights = {name: torch.from_numpy(value) for name, value in np.load(folder / "weights.npz").items()}
    kind, config = {
        1: (model.S3Tokenizer, model.ModelConfig),
        2: (model_v2.S3TokenizerV2, model_v2.ModelConfig),
        3: (model_v3.S3TokenizerV3, model_v3.ModelConfigV3),
    }[version]
    tokenizer = kind(
        f"speech_tokenizer_v{version}", config(n_audio_state=width, n_audio_head=width // 64, n_audio_layer=depth)
    )
    _size_campplus(campplus_torch, len(weights["head.conv1.weight"]))
    speaker = campplus_torch.CAMPPlus()
    for module in (tokenizer, speaker):
        module.eval().load_state_dict({name: weights[name] for name in module.state_dict()})
    if version > 1:  # the exporter has no complex numbers, and s3tokenizer takes them apart at once
        table, torch.view_as_real = torch.view_as_real(tokenizer.encoder.freqs_cis), lambda x: x
        tokenizer.encoder.freqs_cis = table
    samples = torch.from_numpy(soundfile.read(folder / f"{job['clips'][0]}.wav", dtype="float32")[0])[None]
    mel, bank = encoder_inputs(samples)
    options = {"dynamo": False, "opset_version": job["opset"], "input_names": ["input"]}
    path, lengths = folder / f"speech_tokenizer_v{version}.onnx", torch.tensor([mel.shape[2]])
    torch.onnx.export(_Traceable(tokenizer).eval(), (mel, lengths), path, dynamic_axes={"input": [2]}, **options)
    torch.onnx.export(speaker, (bank,), folder / "campplus.onnx", dynamic_axes={"input": [0, 1]}, **options)
    tokens, _ = tokenizer.quantize(mel, lengths)
    found = {"tokens": tokens, "encoded": quantiser_input(tokenizer, mel, lengths), "speaker": speaker(bank)}
    return {name: value.numpy() for name, value in found.items()}


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    place = Path(sys.argv[1])
    run = export if sys.argv[2:] == ["export"] else run_front_end
    np.savez(place / "found.npz", **run(place, json.loads((place / "job.json").read_text())))
