"""Importing and loading the `f5-tts` package, for the runners in its environment."""

import sys
from importlib.resources import files
from unittest import mock

import soundfile
import torch
import torchaudio
import yaml

# These bring a training stack and a codec that inference does not use.
sys.modules.update({"f5_tts.model.trainer": mock.Mock(), "encodec": mock.Mock()})

import f5_tts.model  # noqa: E402
from f5_tts.infer import utils_infer  # noqa: E402

ARGUMENTS = {"speed": "speed", "steps": "nfe_step", "guidance": "cfg_strength", "sway": "sway_sampling_coef"}


def _read(path):
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return torch.from_numpy(samples.T.copy()), rate


torchaudio.load = _read  # its own needs torchcodec
torch.set_grad_enabled(False)


def config(name):
    return yaml.safe_load(files("f5_tts").joinpath(f"configs/{name}.yaml").read_text())["model"]


def load(job):
    """The model and the vocoder. A small twin's sizes go over those of upstream's own config."""
    own = config(job["name"])
    backbone = getattr(f5_tts.model, own["backbone"])
    model = utils_infer.load_model(
        backbone, own["arch"] | job["arch"], job["model"], vocab_file=job["vocabulary"], device="cpu"
    )
    return model.eval(), utils_infer.load_vocoder("vocos", True, job["vocoder"], "cpu")


def speak(model, vocoder, clip, transcript, text, options):
    """As its command line does."""
    prepared = utils_infer.preprocess_ref_audio_text(str(clip), transcript)
    named = {ARGUMENTS[name]: value for name, value in options.items()}
    return utils_infer.infer_process(*prepared, text, model, vocoder, progress=mock.Mock(tqdm=iter), **named)
