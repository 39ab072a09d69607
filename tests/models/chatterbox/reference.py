"""`FOLDER VARIANT OUT COUNT [SIZES]`: upstream's `generate` on the first samples, with every stage written down."""

import copy
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile
import torch
from chatterbox import mtl_tts, tts, tts_turbo
from chatterbox.models.s3gen import s3gen as s3gen_module
from chatterbox.models.s3gen import xvector
from chatterbox.models.s3gen.utils import mel
from torchaudio.transforms import Resample

from tests.models.chatterbox import cases, upstream
from tests.models.chatterbox.reference_settings import settings


def given_noise():
    def normal(shape):
        return torch.from_numpy(cases.noise(shape[2], shape[1])).transpose(1, 2).to(torch.get_default_dtype())

    def offsets(*_, **__):
        return 2 * np.pi * torch.from_numpy(cases.OFFSETS).to(torch.get_default_dtype()).view(1, 9, 1)

    stack = ExitStack()
    stack.enter_context(mock.patch.object(torch, "randn", lambda *shape, **_: normal(shape)))
    stack.enter_context(mock.patch.object(torch, "randn_like", lambda like: normal(like.shape)))
    stack.enter_context(mock.patch.object(torch.distributions.Uniform, "sample", offsets))
    return stack


def speak(model, family, sample):
    seen, t3, s3gen = defaultdict(list), model.t3, model.s3gen

    def likeliest(probabilities, num_samples):
        seen["probabilities"].append(probabilities[0].numpy())
        return probabilities.argmax(dim=-1, keepdim=True)

    def watch(owner, name, note, **changes):
        original = getattr(owner, name)

        def watched(*args, **given):
            result = original(*args, **given | changes)
            for key, value in note(result, *args, **given).items():
                seen[key].append(torch.as_tensor(value).detach().numpy().copy())
            return result

        stack.enter_context(mock.patch.object(owner, name, watched))

    with given_noise() as stack, tempfile.TemporaryDirectory() as folder:
        stack.enter_context(mock.patch.object(torch, "multinomial", likeliest))
        limit = {"max_gen_len": cases.MAX_TOKENS - 1} if family == "turbo" else {"max_new_tokens": cases.MAX_TOKENS}
        name = "inference_turbo" if family == "turbo" else "inference"
        watch(t3, name, lambda _, **given: {"ids": given["text_tokens"][0]}, **limit)
        watch(t3.cond_enc, "forward", lambda result, *_: {"voice": result})
        watch(t3.speech_head, "forward", lambda result, *_: {"logits": result[:, -1]})
        watch(s3gen.tokenizer.quantizer._codebook.project_down, "forward", lambda result, *_: {"digits": result})
        watch(s3gen.flow.encoder_proj, "forward", lambda result, *_: {"content": result})
        watch(s3gen.flow, "inference", lambda result, **given: {"tokens": given["token"], "mel": result[0].mT})
        watch(s3gen, "embed_ref", lambda _, samples, *__, **___: {"clip": samples})
        watch(xvector.Kaldi, "fbank", lambda result, *_, **__: {"fbank": result})
        watch(s3gen.mel2wav.f0_predictor, "forward", lambda result, *_: {"pitch": result[..., None]})
        watch(s3gen.mel2wav, "decode", lambda result, **given: {"source": given["s"][0], "vocoded": result})
        watch(model.watermarker, "apply_watermark", lambda _, signal, **__: {"unmarked": signal})
        options = dict(sample.options, **({"language_id": sample.language} if family == "multilingual" else {}))
        if sample.clip:
            options["audio_prompt_path"] = f"{folder}/clip.wav"
            soundfile.write(options["audio_prompt_path"], cases.speech(*sample.clip), sample.clip[0], "FLOAT")
        audio = model.generate(sample.text, **options)[0].numpy()
    found = {key: np.stack(values) if key in ("logits", "probabilities") else values[0] for key, values in seen.items()}
    found["audio"] = audio
    if "logits" in found:  # at its limit, upstream takes one step in vain
        found["logits"] = found["logits"][: len(found["probabilities"])]
    if sample.clip:
        heard, flow = model.conds.t3, model.conds.gen
        voice = {"speaker": heard.speaker_emb, "prompt": heard.cond_prompt_speech_tokens}
        voice |= {
            "flow_speaker": flow["embedding"],
            "flow_prompt": flow["prompt_token"],
            "flow_mel": flow["prompt_feat"],
        }
        found |= {key: value.detach().numpy() for key, value in voice.items()}
        found |= in_double(model, found.pop("clip"), found["tokens"], len(audio))
    return {
        key: value.astype(np.int32) if key in ("ids", "tokens", "prompt", "flow_prompt") else value
        for key, value in found.items()
    }


def in_double(model, clip, tokens, length):
    """S3Gen again in float64, from the clip at 24 kHz and with the same tokens."""
    s3gen, prompt = copy.deepcopy(model.s3gen).double(), model.conds.gen["prompt_token"]
    s3gen.mel2wav.stft_window = torch.hann_window(16, dtype=torch.float64)
    with given_noise() as stack, torch.inference_mode():
        stack.callback(torch.set_default_dtype, torch.float32)
        torch.set_default_dtype(torch.float64)
        # Upstream casts to float32 by name in places, and caches its filters.
        stack.enter_context(mock.patch.object(torch, "float32", torch.float64))
        stack.enter_context(mock.patch.object(torch.Tensor, "float", torch.Tensor.double))
        stack.enter_context(mock.patch.multiple(mel, mel_basis={}, hann_window={}))
        stack.enter_context(
            mock.patch.object(
                s3gen_module, "get_resampler", lambda old, new, _: Resample(old, new, dtype=torch.float64)
            )
        )
        spy = stack.enter_context(mock.patch.object(xvector.Kaldi, "fbank", wraps=xvector.Kaldi.fbank))
        voice = s3gen.embed_ref(clip, 24_000) | {"prompt_token": prompt}
        found = {"flow_mel": voice["prompt_feat"], "fbank": spy(*spy.call_args.args, **spy.call_args.kwargs)}
        audio = s3gen.inference(torch.from_numpy(tokens), ref_dict=voice)[0][0, :length]
    assert all(value.dtype == torch.float64 for value in (audio, *found.values()))
    found = {name: value.float().numpy() for name, value in found.items()}
    found["audio"] = model.watermarker.apply_watermark(audio.float().numpy(), sample_rate=24_000)
    return {f"{name}, double": value for name, value in found.items()}


def text_ids(model, family, language, text):
    if family == "turbo":
        return model.tokenizer(tts_turbo.punc_norm(text)).input_ids
    if family == "english":
        return [255, *model.tokenizer.encode(tts.punc_norm(text)), 0]
    return [255, *model.tokenizer.encode(mtl_tts.punc_norm(text), language), 0]


def long_source(model):
    """Every 101st sample of 30 s, in single and in double precision."""
    found = {}
    for name, dtype in (("single", torch.float32), ("double", torch.float64)):
        torch.set_default_dtype(dtype)
        pitch = torch.from_numpy(cases.long_pitch()).to(dtype).repeat_interleave(480).view(1, -1, 1)
        source = copy.deepcopy(model.s3gen.mel2wav.m_source).to(dtype)
        voiced = source.l_sin_gen._f02uv
        source.l_sin_gen._f02uv = lambda f0, voiced=voiced: voiced(f0).to(f0.dtype)
        with given_noise(), torch.inference_mode():
            found[f"long source, {name}"] = source(pitch)[0][0, ::101, 0].float().numpy()
    torch.set_default_dtype(torch.float32)
    return found


def long_speech(model, family):
    """The first sample, with other tokens than T3's."""
    with mock.patch.object(model.t3, "inference", lambda **_: torch.tensor([cases.LONG_SPEECH])):
        found = speak(model, family, cases.SAMPLES[family][0])
    return {
        f"long speech, {name}": found[key][:: cases.STRIDE]
        for name, key in (("single", "audio"), ("double", "audio, double"))
    }


def main(folder, variant, out, count, sizes=None):
    model = upstream.load(Path(folder), variant, sizes)
    family = cases.FAMILIES[variant]
    built_in, found = copy.deepcopy(model.conds), {}
    for i, sample in enumerate(cases.SAMPLES[variant][: int(count)]):
        model.conds = copy.deepcopy(built_in)
        found |= {f"{i} {key}": value for key, value in speak(model, family, sample).items()}
    for i, (language, text) in enumerate(cases.TEXTS[family]):
        found[f"text {i}"] = np.array(text_ids(model, family, language, text), np.int32)
    if family == "english" and int(count):
        found |= long_source(model) | long_speech(model, family)
    model.conds = built_in
    np.savez(out, **found, **settings(model, family))


if __name__ == "__main__":
    main(*sys.argv[1:])
