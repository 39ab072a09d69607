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

from tests.models.chatterbox import cases, upstream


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
        watch(s3gen.mel2wav.f0_predictor, "forward", lambda result, *_: {"pitch": result[..., None]})
        watch(s3gen.mel2wav, "decode", lambda result, **given: {"source": given["s"][0], "vocoded": result})
        watch(model.watermarker, "apply_watermark", lambda _, signal, **__: {"unmarked": signal})
        options = dict(sample.options, **({"language_id": sample.language} if family == "multilingual" else {}))
        if sample.clip:
            options["audio_prompt_path"] = f"{folder}/clip.wav"
            soundfile.write(options["audio_prompt_path"], cases.clip(*sample.clip), sample.clip[0], "FLOAT")
        audio = model.generate(sample.text, **options)[0].numpy()
    found = {key: np.stack(values) if key in ("logits", "probabilities") else values[0] for key, values in seen.items()}
    found["audio"] = audio
    found["logits"] = found["logits"][: len(found["probabilities"])]  # at its limit, upstream takes one step in vain
    if sample.clip:
        heard, flow = model.conds.t3, model.conds.gen
        voice = {"speaker": heard.speaker_emb, "prompt": heard.cond_prompt_speech_tokens}
        voice |= {
            "flow_speaker": flow["embedding"],
            "flow_prompt": flow["prompt_token"],
            "flow_mel": flow["prompt_feat"],
        }
        found |= {key: value.detach().numpy() for key, value in voice.items()}
    return {
        key: value.astype(np.int32) if key in ("ids", "tokens", "prompt", "flow_prompt") else value
        for key, value in found.items()
    }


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


def main(folder, variant, out, count, sizes=None):
    model = upstream.load(Path(folder), variant, sizes)
    family = cases.FAMILIES[variant]
    built_in, found = copy.deepcopy(model.conds), {}
    for i, sample in enumerate(cases.SAMPLES[variant][: int(count)]):
        model.conds = copy.deepcopy(built_in)
        found |= {f"{i} {key}": value for key, value in speak(model, family, sample).items()}
    for i, (language, text) in enumerate(cases.TEXTS[family]):
        found[f"text {i}"] = np.array(text_ids(model, family, language, text), np.int32)
    if family == "english":
        found |= long_source(model)
    np.savez(out, **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
