"""Mizuoto's IndexTTS on a checkpoint folder: `OUT.npz FOLDER VERSION [CASE...]`, with the noise that we are given."""

import sys
import tempfile
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile
import torch
from mizuoto.runtime import engine as api
from mizuoto.runtime.context import RequestContext
from mizuoto_indextts import conditioning, engine, gpt

from tests.models.indextts import cases
from tests.models.indextts.cases_beams import gumbels
from tests.models.indextts.reference_audio import narrow_encoders
from tests.models.indextts.reference_beams import drawing

ASSETS = {  # by the reference's names
    "indextts/w2v-bert": "hf_cache/w2v-bert-2.0",
    "indextts/semantic-codec": "hf_cache/semantic_codec",
    "indextts/campplus": "hf_cache",
    "indextts/bigvgan": "hf_cache/bigvgan",
}


def load(folder, version):
    assets = {name: str(Path(folder, path)) for name, path in ASSETS.items()}
    spec = api.LoadSpec("twin", Path(folder), f"v{version.replace('.', '_')}", "cpu", options={"assets": assets})
    with ExitStack() as patches:
        if Path(folder, "gpt.pth").stat().st_size < 2**29:
            patches.enter_context(narrow_encoders())
        return (engine.LoadedIndexTts15 if version == "1.5" else engine.LoadedIndexTts2)(spec, RequestContext("load"))


def saved(folder, name, clip):
    path = f"{folder}/{name}.wav"
    soundfile.write(path, (cases.samples(clip) * 2**15).astype(np.int16), clip[0])
    return path


def task_of(case, scratch):
    given = dict(case.options)
    sample = given.pop("emotion_sample", None)
    emotion = api.EmotionSpec(
        audio_path=sample and saved(scratch, "emotion", sample),
        vector=given.pop("emotion", None),
        strength=given.pop("emotion_strength", None),
    )
    return api.SynthesisTask(
        case.text,
        given.pop("language", "en"),
        api.VoiceSpec([api.Reference(saved(scratch, "voice", case.clip))]),
        api.StyleSpec(emotion=emotion if sample or emotion.vector else None),
        options={"num_beams": given.pop("beams", None), "length_penalty": given.pop("length_penalty", None)},
        params=given | {"max_new_tokens": case.tokens},
    )


def watching(owner, name):
    """A patch, and a list of each call's arguments and result."""
    calls, original = [], getattr(owner, name)

    def noted(*arguments, **named):
        calls.append((arguments, original(*arguments, **named)))
        return calls[-1][1]

    return mock.patch.object(owner, name, noted), calls


def speak(model, case):
    generator = np.random.default_rng(case.seed)
    watched = [(gpt, "beam_sample"), (model.gpt, "logits"), (engine, "fade_out_tail")]
    patches, (searches, logits, fades) = zip(*(watching(*own) for own in watched), strict=True)
    randn = mock.patch.object(torch, "randn", lambda shape, **_: torch.tensor(generator.standard_normal(shape, "f")))
    with ExitStack() as stack, tempfile.TemporaryDirectory() as scratch:
        for patch in (*patches, randn, drawing(gumbels(case.seed))):
            stack.enter_context(patch)
        list(model.synthesize(task_of(case, scratch), RequestContext("case", seed=1)))
    ((_, codes),) = searches
    leading = torch.stack([own[0, -1] for _, own in logits])
    return {
        "codes": codes[0],
        "logits": leading[:, :: cases.LOGIT_STRIDE],
        "argmax": leading.argmax(dim=1),
        "audio": fades[0][1][0, :: cases.SAMPLE_STRIDE] / 32767,  # before it is cut to 16 bits
    }


def modules(model, version):
    network = model.gpt
    sizes = 100 if version == "1.5" else network.c.semantic_dim, network.c.model_dim
    given = {name: torch.tensor(x) for name, x in cases.module_inputs(*sizes, version).items()}
    features, length = given["features"], torch.tensor([given["features"].shape[1]])
    ids, codes, emotion = torch.tensor([cases.IDS]), torch.tensor([cases.CODES]), None
    is_newest = version == "2.5"
    found = {
        "speaker": network.campplus_latent(given["style"]) if is_newest else network.get_conditioning(features, length)
    }
    if version != "1.5":
        emotion, found["emotion"] = given["emotion"], network.get_emovec(features, length)
    found["prompt"], _ = network.prompt(
        network._conds(given["speaker"], emotion, 1), ids, torch.tensor([cases.LANGUAGE])
    )
    found["latents"] = network.latents(given["speaker"], ids, codes, emotion)
    found["logits"] = network.mel_head(found["latents"])[..., :: cases.LOGIT_STRIDE]
    return found


class _Seen(Exception):
    pass


def constants(model):
    """What a request with no options is given."""
    task = api.SynthesisTask("Oh.", "en")
    with mock.patch.object(gpt, "beam_sample", side_effect=_Seen) as search, tempfile.TemporaryDirectory() as scratch:
        task.voice = api.VoiceSpec([api.Reference(saved(scratch, "voice", (44_100, "spanish")))])
        with suppress(_Seen):
            list(model.synthesize(task, RequestContext("defaults")))
    found = asdict(search.call_args.args[2]) | {"emotions": engine.EMOTIONS, "heard": engine.MAX_REFERENCE_SECONDS}
    found["epsilons"] = [module.eps for module in model.gpt.modules() if isinstance(module, torch.nn.LayerNorm)]
    for index, codes in enumerate(cases.SILENCES):
        found[f"silence{index}"] = gpt.remove_long_silence(torch.tensor([codes]), 8193)[0][0]
    return found


def as_at_full_width():
    """Upstream passes w2v-BERT's width as the clip's length. That masks nothing at 1,024, but would in a small twin."""
    mask = conditioning.make_pad_mask
    return mock.patch.object(conditioning, "make_pad_mask", lambda lengths, frames: mask(lengths * 0 + 1024, frames))


def main(out, folder, version, *names):
    model, known = load(folder, version), cases.CASES[version] | {"long-voice": cases.LONG_VOICE}
    with torch.inference_mode(), nullcontext() if version == "1.5" else as_at_full_width():
        groups = {"modules": modules(model, version)} | ({} if names else {"constants": constants(model)})
        groups |= {name: speak(model, known[name]) for name in names or cases.CASES[version]}
    np.savez(out, **{f"{group}.{name}": np.asarray(x) for group, own in groups.items() for name, x in own.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
