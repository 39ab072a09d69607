"""Runs the qwen-tts package, through its public API, and records what passes inside. Arguments: COMMAND OUT ..."""

import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from qwen_tts import Qwen3TTSModel, Qwen3TTSTokenizer
from transformers import AutoTokenizer

from tests.models.qwen3_tts import cases


def speak(tts, case, frames, **sampling):
    """What upstream's modules saw and gave, call by call."""
    talker, codec, seen = tts.model.talker, tts.model.speech_tokenizer.model, defaultdict(list)

    def spy(owner, method, record):
        original = getattr(owner, method)

        def wrapper(*arguments, **named):
            result = original(*arguments, **named)
            for name, value in record(arguments, named, result).items():
                seen[name].append(value.detach().clone().numpy())
            return result

        spies.enter_context(mock.patch.object(owner, method, wrapper))

    with ExitStack() as spies:
        generate = talker.generate
        spies.enter_context(mock.patch.object(talker, "generate", lambda **n: generate(**n, output_scores=True)))
        spy(talker, "generate", lambda a, n, r: {"prompt": n["inputs_embeds"], "scores": torch.cat(r.scores)})
        spy(talker, "generate", lambda a, n, r: {"first_codes": r.sequences[0]})
        spy(tts.model, "generate", lambda a, n, r: {"codes": r[0][0], "ids": n["input_ids"][0][0, 3:-5]})
        spy(talker.codec_head, "forward", lambda a, n, r: {"first_logits": r[0, -1], "hidden": a[0][0, -1]})
        for head in talker.code_predictor.lm_head:
            spy(head, "forward", lambda a, n, r: {"later_logits": r[0, -1]})
        spy(codec.decoder.pre_transformer.output_proj, "forward", lambda a, n, r: {"latents": r})
        options = {"language": cases.LANGUAGES.get(case.get("language"), "auto"), "max_new_tokens": frames + 1}
        options |= sampling or {"do_sample": False, "subtalker_dosample": False}
        if "clip" in case:
            spy(tts.model.speaker_encoder, "forward", lambda a, n, r: {"mel": a[0], "embedding": r})
            spy(codec.encoder.downsample, "forward", lambda a, n, r: {"sample_latents": r.transpose(1, 2)})
            spy(codec, "encode", lambda a, n, r: {"sample_codes": r.audio_codes[0]})
            sample, transcript = (cases.clip(*case["clip"]), case["clip"][1]), case.get("voice_text")
            audio, _ = tts.generate_voice_clone(
                case["text"], ref_audio=sample, ref_text=transcript, x_vector_only_mode=not transcript, **options
            )
        elif "voice" in case:
            audio, _ = tts.generate_custom_voice(case["text"], case["voice"], instruct=case.get("instruct"), **options)
        else:
            audio, _ = tts.generate_voice_design(case["text"], case["instruct"], **options)
    repeated = ("first_logits", "later_logits", "hidden")
    return {name: np.stack(calls) if name in repeated else calls[0] for name, calls in seen.items()} | {
        "audio": audio[0]
    }


def twin(folder, variant, size):
    tts = Qwen3TTSModel.from_pretrained(folder, dtype=torch.float32)
    talker = tts.model.config.talker_config
    live = [*range(talker.vocab_size - 1024), talker.codec_eos_token_id]
    dead = np.setdiff1d(np.arange(talker.vocab_size), live)
    results = {name: speak(tts, case, cases.FRAMES[size]) for name, case in cases.CASES[variant].items()}
    if (variant, size) == ("0.6b-customvoice", "small"):
        torch.manual_seed(0)
        sampled = speak(tts, cases.CASES[variant]["preset"], 40, **cases.SAMPLING)
        results["sampled"] = {name: sampled[name] for name in ("first_logits", "scores", "first_codes")}
        preset = cases.CASES[variant]["preset"]
        results["languages"] = {
            tag: speak(tts, preset | {"language": tag}, 1)["prompt"][0, 5] for tag in cases.LANGUAGES
        }
        results["stop"] = {"codes": speak(tts, preset, 400)["codes"]}
    for result in results.values():
        if "scores" in result:
            assert np.isneginf(result["scores"][:, dead]).all()
            result |= {name: result[name][:, live] for name in ("first_logits", "scores")}
        if "mel" in result and size == "small":
            result["mel"] = result["mel"][:, :: cases.MEL_STRIDE]
    return {f"{case}.{name}": value for case, result in results.items() for name, value in result.items()}


def ids(folder):
    """With Qwen's own pattern for words, as when upstream loads a model by its name on the hub."""
    tokenizer = AutoTokenizer.from_pretrained(folder, fix_mistral_regex=False)
    turn = "<|im_start|>assistant\n{}<|im_end|>\n<|im_start|>assistant\n"
    return {str(i): np.array(tokenizer(turn.format(text))["input_ids"][3:-5]) for i, text in enumerate(cases.TEXTS)}


def local_ids(folder):
    tts = Qwen3TTSModel.from_pretrained(folder, dtype=torch.float32)
    turns = tts._tokenize_texts([tts._build_assistant_text(text) for text in cases.TEXTS])
    return {str(i): turn[0, 3:-5].numpy() for i, turn in enumerate(turns)}


def long_decode(folder, frames):
    """Upstream's own decoding, which restarts, and one unbroken pass."""
    codec = Qwen3TTSTokenizer.from_pretrained(str(Path(folder) / "speech_tokenizer"), dtype=torch.float32)
    sizes = codec.model.config.decoder_config
    codes = torch.from_numpy(cases.codes(int(frames), sizes.num_quantizers, sizes.codebook_size)).long()
    (chunked,), _ = codec.decode([{"audio_codes": codes[0]}])
    return {"chunked": chunked, "unbroken": codec.model.decoder(codes.transpose(1, 2))[0, 0].numpy()}


if __name__ == "__main__":
    command, out, *arguments = sys.argv[1:]
    with torch.no_grad():
        np.savez(out, **{"twin": twin, "ids": ids, "local_ids": local_ids, "long": long_decode}[command](*arguments))
