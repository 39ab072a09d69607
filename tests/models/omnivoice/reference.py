"""Runs the `omnivoice` package on a checkpoint: `reference.py FOLDER OUT.npz small|full`."""

import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from safetensors import safe_open

from tests.models.omnivoice import cases, upstream


@contextmanager
def given_noise():
    """Drawn in our layout, which has frames before codebooks."""
    generator = np.random.default_rng(cases.NOISE_SEED)

    def draw(like):
        return torch.from_numpy(generator.random(like.transpose(1, 2).shape, np.float32)).transpose(1, 2)

    with mock.patch.object(torch, "rand_like", draw):
        yield


def check_layout(model, folder):
    """transformers would fill a tensor that the twin lacks with values of its own."""
    own = {name: x for name, x in model.state_dict().items() if not name.startswith("audio_tokenizer.")}
    for state, path in ((own, folder), (model.audio_tokenizer.state_dict(), folder / "audio_tokenizer")):
        with safe_open(path / "model.safetensors", "pt") as file:
            stored = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
        assert stored == {name: list(x.shape) for name, x in state.items()}


def modules(model):
    codec, config = model.audio_tokenizer, model.config
    voice, frames = (
        torch.from_numpy(cases.codes(seed, config.num_audio_codebook, config.audio_mask_id, masked)).long().mT
        for seed, masked in ((1, 0), (2, 0.6))
    )
    inputs = model._prepare_inference_inputs("Row on.", cases.FRAMES, cases.TRANSCRIPT, voice[0], "en")
    ids, is_audio = inputs["input_ids"], inputs["audio_mask"]
    ids[..., -cases.FRAMES :] = frames
    logits = [
        model(ids[..., -length:], is_audio[:, -length:], attention_mask=torch.ones(1, 1, length, length, dtype=bool))
        .logits[:, :, -cases.FRAMES :]
        .transpose(1, 2)
        for length in (ids.shape[-1], cases.FRAMES)
    ]
    samples, latents = torch.from_numpy(cases.speech_samples())[None, None], []
    with codec.fc.register_forward_hook(lambda _, __, output: latents.append(output)):
        codec.encode(samples)
    return {
        "logits": torch.cat(logits),
        "argmax": torch.cat(logits).argmax(-1),
        "acoustic": codec.acoustic_encoder(samples).mT,
        "semantic": codec.encoder_semantic(codec._extract_semantic_features(samples).mT).mT,
        "latents": latents[0],
        "codec": codec.decode(voice).audio_values[0],
    }


def speech(model, name, clips, full):
    (clip, text, _), options = cases.SPEECH[name], cases.options_at(name, full)
    voice = {"ref_audio": str(clips[clip]), "ref_text": cases.TRANSCRIPTS[clip]} if clip else {}
    if name == "two segments":
        voice = {"audio_chunk_threshold": 1, "audio_chunk_duration": 4.5}
    codec = model.audio_tokenizer
    with given_noise(), mock.patch.object(codec, "decode", wraps=codec.decode) as decode:
        audio = upstream.speak(model, text, options, **voice)
    codes = torch.cat([call.args[0] for call in decode.call_args_list], dim=2).mT
    return {name: audio, f"{name} length": len(audio), f"{name} codes": codes}


def outputs(folder, scratch, full):
    check_layout(model := upstream.load(folder), folder)
    clips = {name: cases.write_clip(name, scratch) for name in cases.CLIPS}
    out = modules(model)
    for name, path in clips.items():
        out[f"{name} voice"] = model.create_voice_clone_prompt(str(path), "Words.").ref_audio_tokens.T[None]
    for name in cases.AT_FULL_SIZE if full else cases.SPEECH:
        out |= speech(model, name, clips, full)
    return {name: np.asarray(value) for name, value in out.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        np.savez(sys.argv[2], **outputs(Path(sys.argv[1]), temporary, sys.argv[3] == "full"))
