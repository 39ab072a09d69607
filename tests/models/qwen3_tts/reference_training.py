"""The qwen-tts package's training passes, with the alignment mended: `reference_training.py TWIN OUT.npz`.

The prompt is the one that its `generate` builds for a preset.
"""

import sys
from contextlib import suppress
from unittest import mock

import numpy as np
import torch
from qwen_tts import Qwen3TTSModel

from tests.models.qwen3_tts import cases_training as cases
from tests.support.training_reference import sketch

IGNORED = -100


class _Prompted(Exception):
    pass


def prompt_of(model, example):
    """The talker's inputs, and the text track of each frame, both with their gradients."""
    voice = {"ref_spk_embedding": [example["speaker"]], "ref_code": None, "x_vector_only_mode": [True]}
    with mock.patch.object(model.talker, "generate", side_effect=_Prompted) as generate, suppress(_Prompted):
        type(model).generate.__wrapped__(
            model, [example["turn"]], voice_clone_prompt=voice, languages=["english"], non_streaming_mode=True
        )
    return (generate.call_args.kwargs[name] for name in ("inputs_embeds", "tts_pad_embed", "suppress_tokens"))


def loss_of(model, example):
    talker, frames = model.talker, example["frames"]
    prompt, padding, suppressed = prompt_of(model, example)
    tables = [talker.get_input_embeddings(), *talker.code_predictor.get_input_embeddings()]
    end = torch.tensor([talker.config.codec_eos_token_id])
    spoken = torch.cat([sum(table(codes) for table, codes in zip(tables, frames.T, strict=True)), tables[0](end)])
    inputs = torch.cat([prompt, spoken + padding], dim=1)
    labels = torch.cat([torch.full((prompt.shape[1],), IGNORED), frames[:, 0], end])[None]

    def suppress_codes(_, __, logits):
        return logits.index_fill(-1, torch.tensor(suppressed), -torch.inf)

    # The talker shifts its labels itself, so they are given unshifted.
    with talker.codec_head.register_forward_hook(suppress_codes):
        out = talker(inputs_embeds=inputs, labels=labels, output_hidden_states=True, use_cache=False)
    before_each_frame = out.hidden_states[0][-1][0, prompt.shape[1] - 1 : -2]
    logits, _ = talker.forward_sub_talker_finetune(frames, before_each_frame)  # its own loss is shifted once too often
    return out.loss + 0.3 * torch.nn.functional.cross_entropy(logits.flatten(0, 1), frames[:, 1:].flatten())


def prepare(folder, seconds=cases.SECONDS):
    """The module that is trained, its example, and the loss as a function."""
    tts = Qwen3TTSModel.from_pretrained(folder, dtype=torch.float32)
    (voice,) = tts.create_voice_clone_prompt((cases.samples(seconds), cases.RATE), cases.TEXT)
    (turn,) = tts._tokenize_texts([tts._build_assistant_text(cases.TEXT)])
    example = {"turn": turn, "frames": voice.ref_code.clone(), "speaker": voice.ref_spk_embedding.clone()}
    return tts.model, example, lambda: loss_of(tts.model, example)


def main(folder, out):
    model, example, forward = prepare(folder)
    (loss := forward()).backward()
    gradients = {name: x.grad.numpy() for name, x in model.named_parameters() if x.grad is not None}
    inputs = {"ids": example["turn"][0, 3:-5], "frames": example["frames"], "speaker": example["speaker"]}
    np.savez(out, **sketch(loss.item(), gradients), **inputs)


if __name__ == "__main__":
    main(*sys.argv[1:])
