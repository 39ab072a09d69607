"""Runs Mizuoto's CosyVoice on a twin, from text or a recording to audio. Arguments: COMMAND OUT ..."""

import copy
import itertools
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile
import torch
from mizuoto.engines.cosyvoice import engine as their_engine
from mizuoto.engines.cosyvoice import llm as their_llm
from mizuoto.engines.cosyvoice import tokenizer as their_tokenizer
from mizuoto.runtime import engine as api
from mizuoto.runtime.context import RequestContext
from mizuoto.text.tokenize import whisper

from tests.models.cosyvoice import cases, reference_acoustic, reference_encoders, reference_v1
from tests.models.cosyvoice.reference_v1 import recording
from tests.models.recorded_constants import default

_END_OF_PROMPT = 151_646  # it insists on this id, which a small vocabulary lacks


def load(folder, patches):
    folder = Path(folder)
    variant = their_engine.detect(folder)
    reference_encoders.adapt_mizuoto(folder)
    if variant.startswith("v1"):
        small = reference_v1.small_encoding()
        patches.enter_context(mock.patch.object(whisper, "get_encoding", lambda *_, **__: small))
        patches.enter_context(mock.patch.object(their_engine, "END_OF_PROMPT", "<endofprompt>"))  # as when released
    model = their_engine.LoadedCosyVoice(api.LoadSpec("twin", folder, variant, "cpu"), RequestContext("load"))
    if variant == "v3":
        own, contains = model.tokenizer.token_to_id("<|endofprompt|>"), torch.Tensor.__contains__
        patches.enter_context(
            mock.patch.object(torch.Tensor, "__contains__", lambda x, y: contains(x, own if y == _END_OF_PROMPT else y))
        )
    return model


def saved(folder, name, clip):
    path = f"{folder}/{name}.wav"
    soundfile.write(path, (cases.samples(clip) * 2**15).astype(np.int16), clip[0])
    return path


def in_float64(flow, hift, arguments, named, masks, options):
    """The audio of the same tokens, with the flow in float64 too."""
    with reference_acoustic._precision(double=True):
        wide = (x.double() if x.is_floating_point() else x for x in arguments)
        mel, _ = copy.deepcopy(flow).double().inference(*wide, **named | masks)
    mel = torch.nn.functional.interpolate(mel, size=int(mel.shape[2] / options.get("speed", 1)), mode="linear")
    return reference_acoustic.vocode(hift, mel, double=True)[0]


def run_case(model, case, scratch):
    """Every draw takes the likeliest token. The flow has its streaming masks unless the case says otherwise."""
    options, heads, flows, draws = case.options, [], [], []
    clips = [api.Reference(saved(scratch, "clip", case.clip), options.get("voice_text"))] if case.clip else []
    voice = api.VoiceSpec(clips, options.get("voice"))
    settings = {"speed": options.get("speed"), "text_normalization": False}
    infer, tokens = model.flow.inference, model.llm.inference
    hift, shipped = copy.deepcopy(model.hift), []

    def vocode(mel, *_, **__):
        """In float64, since in float32 the vocoder rounds its own phase."""
        shipped.append(reference_acoustic.vocode(hift, mel, double=False)[0])
        return reference_acoustic.vocode(hift, mel, double=True)

    masks = {"streaming": True} if model.version > 1 and case.text and not options.get("full_attention") else {}
    with (
        mock.patch.object(torch.Tensor, "multinomial", lambda weights, *_, **__: weights.argmax()[None]),
        mock.patch.object(model.llm, "inference", lambda *a: itertools.islice(tokens(*a), case.tokens)),
        mock.patch.object(model.flow, "inference", lambda *a, **named: infer(*a, **named | masks)),
        recording(model.flow, "inference", flows),
        recording(model.llm, "inference", draws),
        recording(model.llm.llm_decoder, "forward", heads),
        mock.patch.object(model.hift, "inference", vocode),
        reference_v1.giving_noise(0),
    ):
        context = RequestContext("case", seed=0)
        if case.text is None:
            task = api.VoiceConversionTask(saved(scratch, "recording", case.recording), voice, settings)
            chunks = list(model.convert(task, context))
        else:
            style = api.StyleSpec(options.get("instruct"))
            task = api.SynthesisTask(case.text, options.get("language", "en"), voice, style, settings)
            chunks = list(model.synthesize(task, context))
    audio = np.concatenate([chunk.samples for chunk in chunks])
    result = {"tokens": flows[0][0][0][0], "length": len(audio), "audio": audio[:: cases.SAMPLE_STRIDE]}
    if model.version == 3:
        result["spread"] = (shipped[0] - in_float64(model.flow, hift, *flows[0][:2], masks, options)).abs().max()
    if case.text is not None:
        (text, lead, clip, *_), logits = draws[0][0], torch.cat([logits for *_, logits in heads])
        result |= {"text": text[0], "lead": lead[0], "clip": clip[0]}
        result |= {"logits": logits[:, :: cases.LOGIT_STRIDE], "likeliest": logits.argmax(dim=1)}
    return result


def run_sampler(model):
    """What each of its two draws would choose from, by token."""
    size = model.llm.llm_decoder.weight.shape[0]
    nucleus, again = np.zeros((2, len(cases.SINCE), size), np.float32)
    for row, (logits, since) in enumerate(zip(cases.sampler_logits(size), cases.SINCE, strict=True)):
        order, draws = np.argsort(-logits), []
        earlier = [int(order[0]), *[int(order[-1])] * (since - 1)]
        with mock.patch.object(torch.Tensor, "multinomial", lambda weights, *_, **__: weights.argmax()[None]):  # noqa: SIM117
            with recording(torch.Tensor, "multinomial", draws):
                their_llm.ras_sampling(torch.from_numpy(logits).log_softmax(0), earlier, None)
        first, *second = (arguments[0].numpy() for arguments, *_ in draws)
        nucleus[row, order[: len(first)]] = first / first.sum()
        again[row] = second[0] if second else 0
    return {"nucleus": nucleus, "redrawn": again.any(axis=1), "again": np.where(again > 1e-3, again, 0)}


def run_limits(model):
    """With a head that always wants to stop, and one that never does; and what is left of runs of silence."""
    text, nothing = torch.tensor([model.tokenizer.encode(f"{model._system({})}Row on.")]), torch.zeros(1, 0).int()
    stop = model.llm.speech_token_size

    def count(pull):
        logits = torch.zeros(1, model.llm.llm_decoder.weight.shape[0]).index_fill(1, torch.tensor([stop]), pull)
        logits[0, stop + 1 :] = -1e4
        with mock.patch.object(model.llm.llm_decoder, "forward", lambda _: logits.clone()):
            return len(list(model._tokens({"prompt_text": nothing}, text, torch.Generator(), RequestContext("limits"))))

    limits = {"least": count(1e3), "most": count(-1e4)}
    with mock.patch.object(model.llm, "inference", lambda *_: iter(cases.SCRIPTED)):
        kept = list(model._tokens({}, text, None, RequestContext("silence")))
    sampling = [default(their_llm.ras_sampling, name) for name in ("top_p", "top_k", "win_size", "tau_r")]
    return limits | {"kept": kept, "sampling": sampling}


def twin(folder, variant, *wanted):
    with ExitStack() as patches, tempfile.TemporaryDirectory() as scratch:
        model = load(folder, patches)
        chosen = {name: case for name, case in cases.CASES[variant].items() if name in wanted or not wanted}
        results = {name: run_case(model, case, scratch) for name, case in chosen.items()}
        if not wanted:
            results |= {"sampler": run_sampler(model), "limits": run_limits(model)}
    return {f"{case}.{name}": np.asarray(value) for case, result in results.items() for name, value in result.items()}


def ids(folder):
    """Upstream's own tokenizer is transformers', with these tokens added."""
    from transformers import AutoTokenizer

    results = {}
    for version, added in ((2, their_tokenizer.COSYVOICE2_SPECIALS), (3, their_tokenizer.COSYVOICE3_SPECIALS)):
        tokenizer = AutoTokenizer.from_pretrained(folder)
        tokenizer.add_special_tokens({"additional_special_tokens": list(added)})
        results |= {f"{version}.{i}": tokenizer(text)["input_ids"] for i, text in enumerate(cases.TEXTS)}
        results |= {f"{version}.added": list(added), f"{version}.added_ids": tokenizer.convert_tokens_to_ids(added)}
    return results


if __name__ == "__main__":
    command, out, *arguments = sys.argv[1:]
    with torch.no_grad():
        np.savez(out, **{"twin": twin, "ids": ids}[command](*arguments))
