"""Runs upstream's `voxcpm` package: `python -m tests.models.voxcpm.reference TWIN VARIANT OUT [LORA]`.

Without a LoRA's folder, the twin is a full one and gets the few samples that suit that.
"""

import inspect
import json
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile
import torch
import torchaudio
from voxcpm import VoxCPM
from voxcpm.model import voxcpm, voxcpm2
from voxcpm.modules.locdit import UnifiedCFM

from tests.models.voxcpm import cases


def load(twin, lora=None):
    """In float32. The package ignores a LoRA's saved config; upstream's source has read it since June 2026."""
    module = voxcpm2 if json.loads(Path(twin, "config.json").read_bytes())["architecture"] == "voxcpm2" else voxcpm
    config = lora and module.LoRAConfig(**json.loads(Path(lora, "lora_config.json").read_bytes())["lora_config"])
    with mock.patch.object(module, "pick_runtime_dtype", lambda *_: "float32"):
        return VoxCPM(str(twin), None, False, optimize=False, device="cpu", lora_config=config, lora_weights_path=lora)


def _read_wav(path):
    samples, rate = soundfile.read(path, dtype="float32")
    return torch.from_numpy(samples)[None], rate


def _watch(model, undo):
    """What the last call of `_inference` was given, and each of its steps; and the ties of every call."""
    seen, inference = defaultdict(list), model._inference

    def noting(text, text_mask, feat, feat_mask, **named):
        ties = seen["ties"]
        seen.clear()
        seen["ties"] = ties
        is_patch = feat_mask[0].bool()
        seen.update(ids=torch.where(is_patch, -1, text[0]), heard=feat[0, is_patch], limit=named["max_len"])
        return inference(text, text_mask, feat, feat_mask, **named)

    def unrounded(_, made):
        return model.fsq_layer.scale * made.tanh().flatten(0, -2)

    def ties(*both):
        """The channel and the value, wherever the quantiser could as well have rounded the other way."""
        values = unrounded(*both)
        is_tie = (values % 1 - 0.5).abs() < cases.TIE
        return torch.stack([is_tie.nonzero()[:, 1], values[is_tie]], dim=1)

    undo.enter_context(mock.patch.object(model, "_inference", noting))
    for name, layer, pick in (
        ("semantic", model.lm_to_dit_proj, lambda given, _: given[0]),
        ("acoustic", model.res_to_dit_proj, lambda given, _: given[0]),
        ("stop", model.stop_head, lambda _, made: made),
        ("patches", model.feat_decoder, lambda _, made: made.transpose(1, 2)),
        ("unrounded", model.fsq_layer.in_proj, unrounded),
        ("ties", model.fsq_layer.in_proj, ties),
    ):
        hook = layer.register_forward_hook(lambda _, *both, name=name, pick=pick: seen[name].append(pick(*both)))
        undo.callback(hook.remove)
    return seen


def speak(pipeline, sample, folder):
    model, options, generator = pipeline.tts_model, sample.options, np.random.default_rng(1)
    second, instruction = isinstance(model, voxcpm2.VoxCPM2Model), options.get("instruct")
    names = {"cfg_scale": "cfg_value", "steps": "inference_timesteps", "max_frames": "max_len"}
    settings = {names[name]: value for name, value in options.items() if name in names} | {"retry_badcase": False}
    texts = [f"({instruction}){text}" if instruction else text for text in sample.sentences]

    def randn(shape, **_):
        return torch.from_numpy(generator.standard_normal(shape[:0:-1], "f")).T[None]

    with ExitStack() as undo:
        undo.enter_context(mock.patch.object(torch, "randn", randn))
        undo.enter_context(mock.patch.object(torchaudio, "load", _read_wav))  # its own needs torchcodec
        seen, voice = _watch(model, undo), {}
        if sample.clip:
            soundfile.write(path := f"{folder}/clip.wav", cases.clip(*sample.clip), sample.clip[0], "FLOAT")
            voice = {"reference_wav_path": path} if second else {}
            if sample.transcript and not instruction and not options.get("cross_lingual"):
                voice |= {"prompt_wav_path": path, "prompt_text": sample.transcript}
        if len(texts) == 1:
            audio = pipeline.generate(texts[0], **voice, **settings)
        else:
            audio = _in_one_voice(model, sample, texts, settings, seen)
    arrays = {name: torch.cat(value) if isinstance(value, list) else value for name, value in seen.items()}
    return {name: np.asarray(value) for name, value in arrays.items() if np.size(np.asarray(value))} | {"audio": audio}


def _in_one_voice(model, sample, texts, settings, seen):
    """Each sentence follows the first five seconds of those that ended by themselves, through `merge_prompt_cache`."""
    merged = cache = None
    pieces, kept = [], 0
    for text, sentence in zip(texts, sample.sentences, strict=True):
        audio, _, patches = model.generate_with_prompt_cache(text, cache, **settings)
        pieces.append(audio[0].numpy())
        if kept >= 5 * model.sample_rate or len(seen["stop"]) == seen["limit"]:
            continue
        kept += len(pieces[-1])
        # Version 1 also returns the patches that it continued from, which version 2 has mended.
        cache = merged = model.merge_prompt_cache(merged, sentence, patches[-len(seen["stop"]) :])
        if isinstance(model, voxcpm2.VoxCPM2Model):
            mode = "reference" if "instruct" in sample.options else "ref_continuation"
            cache = merged | {"ref_audio_feat": merged["audio_feat"], "mode": mode}
    return np.concatenate(pieces)


def modules(model):
    size, channels, vae = model.patch_size, model.feat_dim, model.audio_vae
    patches = torch.from_numpy(cases.noise((3, size, channels)))
    states = torch.from_numpy(cases.noise((1, 2, model.config.lm_config.hidden_size), 1))
    semantic, acoustic = model.lm_to_dit_proj(states[:, 0]), model.res_to_dit_proj(states[:, 1])
    mu = torch.cat([semantic, acoustic], -1) if isinstance(model, voxcpm2.VoxCPM2Model) else semantic + acoustic
    x, previous = patches.transpose(1, 2)[:2, None]
    samples = cases.clip(16_000, 8)[: 9 * size * vae.chunk_size]
    return {
        "encoded": vae.encode(torch.from_numpy(samples)[None], vae.sample_rate)[0].T,
        "decoded": vae.decode(patches.flatten(0, 1).T[None])[0, 0],
        "embedded": model.enc_to_lm_proj(model.feat_encoder(patches[None]))[0],
        "velocity": model.feat_decoder.estimator(x, mu, torch.tensor([0.7]), previous, torch.tensor([0.1]))[0].T,
    }


def times(model):
    """Those at which the DiT is asked, for each number of steps, joined."""
    asked = []

    def estimator(x, mu, time, *_):
        asked.append(time[0].item())
        return x

    flow = UnifiedCFM(1, model.config.dit_config.cfm_config, estimator)
    for steps in cases.STEPS:
        flow(torch.zeros(1, 1), steps, 1, torch.zeros(1, 1, 1))
    return np.float32(asked)


def constants(model):
    defaults = inspect.signature(VoxCPM._generate).parameters
    found = {name: defaults[name].default for name in ("cfg_value", "inference_timesteps", "min_len", "max_len")}
    return found | {"context": inspect.signature(model._inference).parameters["streaming_prefix_len"].default - 1}


@torch.inference_mode()
def main(twin, variant, out, lora=None):
    pipeline = load(twin)
    model, adapted = pipeline.tts_model, lora and load(twin, lora)
    results = {**modules(model), **constants(model), "times": times(model)}
    results |= {f"text {index}": model.text_tokenizer(" ".join(text.split())) for index, text in enumerate(cases.TEXTS)}
    with tempfile.TemporaryDirectory() as folder:
        for name, sample in (cases.SAMPLES[variant] if lora else cases.FULL).items():
            spoken = speak(adapted if sample.lora else pipeline, sample, folder)
            results |= {f"{name}/{key}": value for key, value in spoken.items()}
    np.savez(out, **{name: np.asarray(value) for name, value in results.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
