"""mizuoto-fishspeech on a checkpoint: `FOLDER OUT small|full|tokens`. It is non-commercial, and only ever run."""

import itertools
import json
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from mizuoto.runtime.loading import load_into, load_state_dict, unwrap
from mizuoto.text.tokenize.bpe import load_bpe
from mizuoto_fishspeech import codec as codecs
from mizuoto_fishspeech import generate, model
from mizuoto_fishspeech.engine import _weights

from tests.models.fish import cases


def load_model(folder):
    config = model.ModelArgs.from_config(json.loads((folder / "config.json").read_text()))
    network = model.DualARTransformer(config)
    load_into(network, model.remap_keys(_weights(folder)))
    return network.float().eval()


def load_codec(folder, full):
    inner = codecs.TransformerConfig(n_layer=2, n_head=2, dim=128, intermediate_size=384)
    small = {"encoder_dim": 4, "encoder_transformer_layers": [0, 0, 0, 1], "latent_dim": 128, "decoder_dim": 64}
    codec = codecs.FishCodec(None if full else codecs.CodecConfig(**small, quantizer_transformer=inner))
    state = codecs.codec_state(unwrap(load_state_dict(folder / "codec.pth"), "state_dict"))
    load_into(codec, state, ignore=codecs.IGNORED)
    return codec.float().eval()


def prompts(tokenizer):
    """Whole prompts, with no reference and with two clips of one and two frames."""
    first = tokenizer.token_to_id("<|semantic:0|>")
    codes = torch.from_numpy(cases.codes(3).T).split([1, 2], dim=1)
    for index, text in enumerate(cases.TEXTS):
        system = generate.system_parts(list(cases.TRANSCRIPTS), list(codes)) if index % 2 else None
        parts = generate.message("system", system or generate.system_parts([], []))
        parts += generate.message("user", generate.batches_of(text, 200))
        parts += generate.message("assistant", [], voice=True, end=False)
        yield f"prompt{index}", generate.encode(parts, tokenizer, first, 10)[0]


def nuclei():
    for top_p, top_k in cases.NUCLEI:
        rows = torch.from_numpy(cases.sampler_logits())
        kept = [generate.logits_to_probs(row, torch.tensor(1e3), torch.tensor(top_p), top_k) > 0 for row in rows]
        yield f"nucleus-{top_p}-{top_k}", torch.stack(kept)


def codec_outputs(codec, full):
    for index, clip in enumerate(cases.clips(full)):
        latents = []
        hook = codec.quantizer.pre_module.register_forward_hook(lambda _, __, out, seen=latents: seen.append(out[0].T))
        codes, _ = codec.encode(torch.from_numpy(clip)[None], torch.tensor([len(clip)]))
        hook.remove()
        yield f"clip{index}.latents", latents[0][cases.KEPT_FRAMES]
        yield f"clip{index}.codes", codes[0].T
    # Longer than the attention's window.
    codes = torch.from_numpy(cases.codes(cases.LONG).T).long()[None]
    latents = []
    hook = codec.quantizer.post_module.register_forward_hook(lambda _, __, out: latents.append(out[0].T))
    upsampled = codec.quantizer.decode(codes)
    hook.remove()
    yield "codec.latents", latents[0][cases.KEPT_FRAMES]
    yield "codec.audio", codec.decoder(upsampled[..., : 4 * cases.HEARD])[0, 0]


def speech(name, network, codec, tokenizer, voices, full):
    """Upstream's own loop over segments, with its noise taken from `cases.uniform` and its logits noted."""
    clips, lines, sampling, seed = cases.SPEECHES[name]
    config, stop = network.config, tokenizer.token_to_id("<|im_end|>")
    allowed = [*range(config.semantic_begin_id, config.semantic_end_id + 1), stop]
    draws, slow, fast, sample = itertools.count(), [], [], generate.sample

    def uniform_(tensor, generator):
        places = allowed if len(tensor) == config.vocab_size else range(len(tensor))
        tensor.fill_(0.5)[list(places)] = torch.from_numpy(cases.uniform(seed, next(draws), len(places)))
        return tensor

    def noting(logits, *arguments):
        row = logits[0, -1]
        slow.append(row[allowed]) if len(row) == config.vocab_size else fast.append(row)
        return sample(logits, *arguments)

    # Upstream drops its last frame, stop or not.
    limit = cases.frame_limit(name, full)
    options = generate.Sampling(sampling["temperature"], sampling["top_p"], limit + 1)
    with (
        mock.patch.object(torch.Tensor, "uniform_", uniform_),
        mock.patch.object(generate, "sample", noting),
        mock.patch.object(generate, "TOP_K", sampling["top_k"]),
        mock.patch.object(generate, "batches_of", lambda *_: list(lines)),
    ):
        voice = list(cases.TRANSCRIPTS[:clips]), voices[:clips]
        spoken = list(
            generate.generate_long(network, tokenizer, "", *voice, options, 200, torch.Generator(), lambda: None)
        )
    yield f"{name}.lengths", np.array([codes.shape[1] for codes in spoken])
    yield f"{name}.frames", torch.cat(spoken, dim=1).T
    yield f"{name}.audio", torch.cat([codec.from_indices(codes[None].clone())[0, 0] for codes in spoken])
    count = spoken[0].shape[1]
    for kind, logits in (("slow", torch.stack(slow[::2][:count])), ("fast", torch.stack(fast[: 9 * count]))):
        yield f"{name}.{kind}.best", logits.argmax(dim=-1)
        yield f"{name}.{kind}.logits", logits[:, cases.KEPT_LOGITS]


def outputs(folder, size):
    tokenizer = load_bpe(folder)
    yield from prompts(tokenizer)
    if size == "tokens":
        return
    yield from nuclei()
    full = size == "full"
    codec = load_codec(folder, full)
    found = dict(codec_outputs(codec, full))
    yield from found.items()
    network, voices = load_model(folder), [found[f"clip{index}.codes"].T for index in range(2)]
    for name in cases.speeches(full):
        yield from speech(name, network, codec, tokenizer, voices, full)


if __name__ == "__main__":
    with torch.inference_mode():
        np.savez(sys.argv[2], **{name: np.asarray(value) for name, value in outputs(Path(sys.argv[1]), sys.argv[3])})
