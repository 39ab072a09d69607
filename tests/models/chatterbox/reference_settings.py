"""Upstream's defaults, limits and epsilons, read from a loaded model or seen in its calls."""

import inspect
import io
import itertools
from contextlib import suppress
from unittest import mock

import numpy as np
import soundfile
import torch
from chatterbox import mtl_tts, tts_turbo
from chatterbox.models.s3gen import xvector
from chatterbox.models.s3gen.s3gen import get_resampler
from chatterbox.models.voice_encoder import voice_encoder
from perth.perth_net.perth_net_implicit import utils as perth_utils

from tests.models.chatterbox import cases

_OPTIONS = ("temperature", "top_k", "top_p", "min_p", "repetition_penalty", "cfg_weight", "exaggeration")


def settings(model, family):
    found = _generation(model, family) | _cloning(model, family) | _decoders(model) | _epsilons(model)
    if family == "multilingual":
        found["languages"] = sorted(mtl_tts.SUPPORTED_LANGUAGES)
    found = {f"setting {name}": np.array(value) for name, value in found.items()}
    return found | {f"faint {name}": value.numpy() for name, value in _floors(model.s3gen).items()}


def _default(function, name):
    return inspect.signature(function).parameters[name].default


def _spy(owner, name):
    return mock.patch.object(owner, name, wraps=getattr(owner, name))


def _generation(model, family):
    t3, hp, turbo = model.t3, model.t3.hp, family == "turbo"
    with (
        mock.patch.object(
            t3, "inference_turbo" if turbo else "inference", return_value=torch.tensor([[1, 2, 3]])
        ) as run,
        _spy(model.s3gen.flow, "inference") as flow,
        _spy(torch, "clip") as clip,
    ):
        model.generate("Hi.", **({"language_id": "en"} if family == "multilingual" else {}))
    parameters = inspect.signature(model.generate).parameters
    found = {name: parameters[name].default for name in _OPTIONS if name in parameters}
    found |= {
        "steps": flow.call_args.kwargs["n_timesteps"],
        "max tokens": _default(t3.inference_turbo, "max_gen_len") if turbo else run.call_args.kwargs["max_new_tokens"],
        "speech ends": (hp.start_speech_token, hp.stop_speech_token),
        "max magnitude": clip.call_args.kwargs["max"],
    }
    if turbo:
        return found | {"silence": tts_turbo.S3GEN_SIL}
    rope = t3.cfg.rope_parameters
    return found | {
        "text ends": (hp.start_text_token, hp.stop_text_token),
        "text positions": t3.text_pos_emb.emb.num_embeddings,
        **{f"rope {name}": value for name, value in rope.items()},
    }


def _hear(model, seconds):
    file = io.BytesIO()
    soundfile.write(file, cases.speech(*cases.LONG)[: 16_000 * seconds], 16_000, format="WAV")
    file.seek(0)
    model.prepare_conditionals(file)


def _cloning(model, family):
    with _spy(voice_encoder, "get_num_wins") as windows:
        for seconds in itertools.count(1):
            with suppress(AssertionError):
                _hear(model, seconds)
                break
    _, step, coverage, hp = windows.call_args.args
    resampler = get_resampler(24_000, 16_000, "cpu")
    found = {
        "prompt samples": model.ENC_COND_LEN,
        "prompt tokens": model.t3.hp.speech_cond_prompt_len,
        "flow prompt samples": model.DEC_COND_LEN,
        "voice encoder windows": (hp.ve_partial_frames, step, coverage),
        "voice encoder trim": _default(model.ve.embeds_from_wavs, "trim_top_db"),
        "resampler": (resampler.lowpass_filter_width, resampler.rolloff),
        "CAM++ segment": _default(xvector.CAMLayer.seg_pooling, "seg_len"),
    }
    if family == "turbo":
        found |= {"lufs": _default(model.norm_loudness, "target_lufs"), "clip longer than": seconds - 1}
    return found


def _decoders(model):
    vocoder, perth = model.s3gen.mel2wav, model.watermarker.perth_net.hp
    sines = vocoder.m_source.l_sin_gen
    return {
        "flow guidance": model.s3gen.flow.decoder.inference_cfg_rate,
        "harmonic source": (sines.sine_amp, sines.noise_std, sines.voiced_threshold),
        "audio limit": vocoder.audio_limit,
        "fade samples": len(model.s3gen.trim_fade),
        "watermark transform": (perth.sample_rate, perth.n_fft, perth.hop_size),
        "watermark decibels": [perth_utils.denormalize_spectrogram(perth, level) for level in (0, 1)],
    }


def _epsilons(model):
    def each(network, *names):
        return sorted(getattr(layer, name) for layer in network.modules() for name in names if hasattr(layer, name))

    s3gen = model.s3gen
    return {
        "t3 epsilons": each(model.t3.tfmr, "eps", "variance_epsilon") + each(model.t3.cond_enc, "eps"),
        "conformer epsilons": each(s3gen.flow.encoder, "eps"),
        "estimator epsilons": each(s3gen.flow.decoder, "eps"),
        "tokenizer epsilons": each(s3gen.tokenizer, "eps"),
        "batch norm epsilon": sorted({*each(s3gen.speaker_encoder, "eps")}),
        "snake epsilon": sorted({*each(s3gen.mel2wav, "no_div_by_zero")}),
        "normalize epsilon": _default(torch.nn.functional.normalize, "eps"),
    }


def _floors(s3gen):
    """Constants that are written into an expression show in what it makes of an input near them."""
    faint, codebook = torch.from_numpy(cases.faint())[None], s3gen.tokenizer.quantizer._codebook
    with mock.patch.object(codebook.project_down, "forward", lambda x: x):
        codes = codebook.encode(torch.from_numpy(cases.near_ties()))
    return {
        "flow mel": s3gen.mel_extractor(faint).mT,
        "tokenizer mel": s3gen.tokenizer.log_mel_spectrogram(faint).mT,
        "fbank": xvector.Kaldi.fbank(faint, num_mel_bins=80),
        "codes": codes,
    }
