"""NeMo's Magpie. Runs in the NEMO environment: `python -m tests.models.magpie.reference SIZE MODEL CODEC OUT ...`.

Each MODEL CODEC OUT is a job, whose results go to OUT/out.npz. With the size "small", wide arrays are thinned out so
that they can be committed. With "full", NeMo also saves the model and the codec into OUT.
"""

import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import FunctionType, MethodType
from unittest import mock

import numpy as np
import torch
from nemo.collections.tts.models import MagpieTTSModel
from nemo.collections.tts.modules.magpietts_modules import EOSDetectionMethod
from nemo.utils import AppState, logging
from transformers import ByT5Tokenizer

from tests.models.magpie import cases

# In each of these, the largest whole number is the visits after which a token counts as an attention sink.
SINK_LITERALS = {
    name: max(n for n in getattr(MagpieTTSModel, name).__code__.co_consts if type(n) is int)
    for name in ("get_most_attended_text_timestep", "construct_inference_prior")
}
THEIR_NAMES = {
    "temperature": "temperature",
    "top_k": "topk",
    "cfg_scale": "cfg_scale",
    "attention_prior": "apply_attention_prior",
    "max_frames": "max_decoder_steps",
    "min_frames": "min_generated_frames",
}


def restore(path, codec, byt5):
    config = MagpieTTSModel.restore_from(path, return_config=True)
    config.codecmodel_path = codec
    for entry in config.text_tokenizers.values():
        if "pretrained_model" in entry:
            entry.pretrained_model = byt5
    model = MagpieTTSModel.restore_from(path, override_config_path=config, map_location="cpu").eval()
    # Restoring the codec made NeMo forget where the dictionaries are, which it must know to save the model.
    AppState().register_model_guid(model.model_guid, path)
    for tokenizer in model.tokenizer.tokenizers.values():
        if hasattr(getattr(tokenizer, "g2p", None), "phoneme_probability"):
            tokenizer.g2p.phoneme_probability = 1.0
    if threshold := config.inference_parameters.get("attention_sink_threshold"):
        set_sink_threshold(model, threshold)
    return model


def set_sink_threshold(model, threshold):
    """NeMo 3.0.0 has two literals where its later source reads the archive's value. This swaps those constants."""
    for name, literal in SINK_LITERALS.items():
        method = getattr(MagpieTTSModel, name)
        constants = list(method.__code__.co_consts)
        constants[constants.index(literal)] = threshold
        code = method.__code__.replace(co_consts=tuple(constants))
        setattr(model, name, MethodType(FunctionType(code, method.__globals__, name, method.__defaults__), model))


def speak(model, case, cached=True):
    """`do_tts`, and what passed through the model on the way."""
    seen = defaultdict(list)
    changes = {THEIR_NAMES[name]: value for name, value in case.options.items() if name in THEIR_NAMES}
    parameters = replace(model.inference_parameters, **changes, **case.config)
    noise = np.random.default_rng(cases.NOISE_SEED)
    generate, detect_eos = model.generate_speech, model.detect_eos

    def multinomial(probabilities, _count):
        """An exact draw, from Gumbel noise that our side can be given too."""
        if (probabilities[0] > 0).sum() == 1:  # how NeMo takes an argmax
            return probabilities.argmax(-1, keepdim=True)
        gumbel = torch.from_numpy(noise.gumbel(size=probabilities.shape[-1]).astype("f"))
        return (probabilities.log() + gumbel).argmax(-1, keepdim=True)

    def generate_speech(batch, **arguments):
        seen["ids"].append(batch["text"][0].clone())
        local = case.options.get("local_transformer", True)
        output = generate(batch, **arguments | {"use_local_transformer_for_inference": local})
        seen["codes"].append(output.predicted_codes[0].T)
        return output

    def record_stop(sampled, likeliest, method):
        seen["sampled"].append(sampled.T.flatten())
        seen["likeliest"].append(likeliest.T.flatten())
        return detect_eos(sampled, likeliest, method)

    def record_step(_module, _inputs, arguments, output):
        prior = arguments["attn_prior"]
        prior = next((each for each in prior if each is not None), None) if isinstance(prior, list) else prior
        seen["prior"].append(torch.ones(len(seen["ids"][0])) if prior is None else prior[0, 0].clone())
        seen["hidden"].append(output["output"][:, -1].clone())
        layers = parameters.estimate_alignment_from_layers
        seen["alignment"].append(model.get_cross_attention_scores(output["attn_probabilities"], layers)[0][0])

    hooks = [
        model.encoder.register_forward_hook(lambda _m, _i, output: seen["text"].append(output["output"].clone())),
        model.decoder.register_forward_hook(record_step, with_kwargs=True),
        model.final_proj.register_forward_hook(lambda _m, _i, output: seen["logits"].append(output[:, -1].clone())),
        *(
            head.register_forward_hook(lambda _m, _i, output: seen["local"].append(output.clone()))
            for head in model.local_transformer_out_projections
        ),
    ]
    with ExitStack() as undo:
        for hook in hooks:
            undo.callback(hook.remove)
        replaced = {"inference_parameters": parameters, "generate_speech": generate_speech, "detect_eos": record_stop}
        undo.enter_context(mock.patch.multiple(model, **replaced))
        undo.enter_context(mock.patch.object(torch, "multinomial", multinomial))
        model.decoder.reset_cache(use_cache=cached)
        guided = parameters.cfg_scale != 1
        audio, _ = model.do_tts(case.text, case.language, use_cfg=guided, speaker_index=case.speaker)
    assert len(seen["ids"]) == 1, "NeMo split the text"
    found = {name: torch.stack(values).numpy() for name, values in seen.items()}
    return found | {name: found[name][0] for name in ("ids", "codes", "text")} | {"audio": audio[0].numpy()}


def outputs(model, small):
    logit_stride, audio_stride = (397, 16) if small else (1, 1)
    results = {"strides": np.array([logit_stride, audio_stride])}
    for name, case in (cases.SMALL if small else cases.FULL).items():
        found = speak(model, case)
        kept = {key: found[key].astype(np.int16) for key in ("ids", "codes", "sampled", "likeliest")}
        kept["audio"] = found["audio"][::audio_stride]
        if name in cases.TRACED:
            kept |= {key: found[key] for key in ("text", "prior", "hidden", "alignment")}
            (steps, branches, _), slots = found["hidden"].shape, found["sampled"].shape[1]
            both = {
                "logits": found["logits"].reshape(steps, branches, slots, -1),
                "local": found["local"].reshape(steps, slots, branches, -1).swapaxes(1, 2),
            }
            for key, logits in both.items():
                kept |= {key: logits[..., ::logit_stride], f"{key} argmax": logits.argmax(-1).astype(np.int16)}
        results |= {f"{name}/{key}": value for key, value in kept.items()}
    codes = torch.from_numpy(cases.codec_codes()).transpose(1, 2)
    results["codec"] = model._codec_helper.codes_to_audio(codes, torch.tensor([codes.shape[2]]))[0].numpy()
    return results


def decisions(model):
    """NeMo's stop rules and prior, on inputs that reach every branch."""
    results = {}
    for rule in cases.STOP_RULES:
        trials = torch.from_numpy(cases.stop_trials()).transpose(2, 3)
        frames = [min(model.detect_eos(*trial, EOSDetectionMethod(rule)), 2) for trial in trials]
        results[f"stop/{rule}"] = np.array(frames)
    for tokens, floor, lookahead in cases.PRIOR_SETTINGS:
        attended, visits, lengths, priors = [1], [{}], torch.tensor([tokens]), []
        for scores in torch.from_numpy(cases.alignments(tokens))[:, None]:
            attended, visits = model.get_most_attended_text_timestep(scores, [attended], lengths, lookahead, visits, 1)
            prior = model.construct_inference_prior(floor, scores, lengths, attended, visits, {}, {}, {}, lookahead, 1)
            priors.append(prior[0][0, 0])
        results[f"prior/{tokens}"] = torch.stack(priors).numpy()
    return results


def print_effect_of_the_cache(model):
    """At the second step, whose history is the same either way."""
    for prior in (True, False):
        options = {"temperature": 0, "attention_prior": prior, "max_frames": 2 * model.frame_stacking_factor}
        with_cache, without = (speak(model, cases.Case(options), cached)["logits"][1] for cached in (True, False))
        print(f"NeMo cached against uncached, prior {prior}: logits differ by {np.abs(with_cache - without).max():.1e}")


if __name__ == "__main__":
    logging.setLevel(logging.CRITICAL)
    size, *jobs = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        ByT5Tokenizer().save_pretrained(byt5 := f"{scratch}/byt5")  # it has no trained data
        for path, codec, out in zip(jobs[::3], jobs[1::3], jobs[2::3], strict=True):
            model = restore(path, codec, byt5)
            np.savez(Path(out) / "out.npz", **outputs(model, size == "small"), **decisions(model))
            if size == "full":
                print_effect_of_the_cache(model)
                model.save_to(f"{out}/{Path(path).name}")
                model._codec_model.save_to(f"{out}/{Path(codec).name}")
