"""mizuoto-fishspeech's training pass: `FOLDER OUT gradients|lora|full`. It is non-commercial, and only ever run."""

import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from mizuoto.text.tokenize.bpe import load_bpe
from mizuoto_fishspeech import finetune, generate

from tests.models.fish import cases
from tests.models.fish.reference import load_codec, load_model
from tests.support.training_reference import seconds_of, sketch


def batch_of(network, tokenizer, codes):
    """The prompt is its generation's, and the rest its trainer's."""
    first = network.config.semantic_begin_id
    parts = generate.message("system", generate.system_parts([], [])) + generate.message("user", [cases.LINES[0]])
    prompt = generate.encode(parts + generate.message("assistant", [], voice=True, end=False), tokenizer, first, 10)
    tokens, labels = finetune.encode_sentence("", np.asarray(codes), tokenizer, first)
    frames = codes.shape[1]
    tokens = torch.cat([prompt.long(), tokens[:, -frames:]], dim=1)
    labels = torch.nn.functional.pad(labels[:, -frames - 1 :], (prompt.shape[1] - 1, 0), value=-100)
    return finetune.collate([{"tokens": tokens, "labels": labels}], 4096, 0)


@contextmanager
def as_in_generation(network, tokenizer, batch):
    """The first layer gets generation's embeddings, and only what generation can choose is scored."""
    config, forward = network.config, finetune.forward
    bias = torch.full((config.vocab_size,), -torch.inf)
    bias[[*range(config.semantic_begin_id, config.semantic_end_id + 1), tokenizer.token_to_id("<|im_end|>")]] = 0

    def constrained(*arguments):
        slow, fast = forward(*arguments)
        return slow + bias, fast

    def embedded(_, arguments):
        return network.input_embeddings(batch["inputs"]), *arguments[1:]

    with network.layers[0].register_forward_pre_hook(embedded), mock.patch.object(finetune, "forward", constrained):
        yield


def released_name(name):
    if name.startswith(("fast_", "codebook_")):
        return "audio_decoder." + name.removeprefix("fast_")
    return "text_model.model." + name


def gradients(folder):
    network, tokenizer, clip = load_model(folder).requires_grad_(), load_bpe(folder), cases.clips(False)[0]
    with torch.no_grad():
        codes = load_codec(folder, False).encode(torch.from_numpy(clip)[None], torch.tensor([len(clip)]))[0][0]
    batch = batch_of(network, tokenizer, codes)
    with as_in_generation(network, tokenizer, batch):
        (loss := finetune.losses(network, batch)["loss"]).backward()
    return sketch(loss.item(), {released_name(name): p.grad.numpy() for name, p in network.named_parameters()})


def seconds(folder, full):
    """A step of its own recipe, without its checkpointing, which would run each layer twice."""
    network, config = load_model(folder), finetune.LORA_CONFIGS["r_8_alpha_16"]
    batch = batch_of(network, load_bpe(folder), cases.codes(cases.TIMED).T)
    if full:
        network.requires_grad_()
    else:
        finetune.setup_lora(network, config, finetune.initial_lora(network.config, config, finetune.Draws()))
    trained = [p for p in network.parameters() if p.requires_grad]
    optimizer = torch.optim.AdamW(trained, 1e-4)

    def step():
        finetune.losses(network, batch)["loss"].backward()
        torch.nn.utils.clip_grad_norm_(trained, 1)
        optimizer.step()
        optimizer.zero_grad()

    return {"seconds": seconds_of(step)}


if __name__ == "__main__":
    twin, out, job = Path(sys.argv[1]), *sys.argv[2:]
    np.savez(out, **(gradients(twin) if job == "gradients" else seconds(twin, job == "full")))
