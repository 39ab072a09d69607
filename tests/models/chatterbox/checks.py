"""Comparisons with chatterbox-tts, shared by the run on committed outputs and the run on fresh ones."""

import warnings
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest import mock

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.errors import SpeechWarning
from mlx_engines.generation import sampling
from mlx_engines.models.chatterbox import tokens as decoding
from mlx_engines.models.chatterbox.t3 import STOP
from mlx_engines.nn.streaming import Carry
from mlx_engines.synthesis.voices import clips
from tests.models.chatterbox import cases
from tests.support.graphs import plain_loops
from tests.support.parity import assert_module_matches, assert_same_audio

THINNED = 97  # the committed outputs keep one in this many of the logits


def clip(rate=24_000, seconds=1.0, pitch=150):
    return Audio(cases.clip(rate, seconds, pitch), rate)


def speech(rate, *names):
    return Audio(cases.speech(rate, *names), rate)


@contextmanager
def saying(*tokens):
    """Has T3 choose these tokens, and then the last of them for ever."""
    queue = [*tokens]
    with (
        plain_loops(),
        mock.patch.object(decoding, "choose", lambda *_: mx.array([queue.pop(0) if queue[1:] else queue[0]])),
    ):
        yield


def error(ours, reference):
    return np.abs(np.asarray(ours) - reference).max() / max(1, np.abs(reference).max())


def report(label, ours, single, double):
    """Ours and upstream's in its two precisions, each against each."""
    errors = error(ours, single), error(ours, double), error(single, double)
    print("{}: {:.1e} from float32, {:.1e} from float64; between them {:.1e}".format(label, *errors))


def stages(expected, index):
    return {key.partition(" ")[2]: value for key, value in expected.items() if key.startswith(f"{index} ")}


@contextmanager
def given_noise():
    with mock.patch.multiple(
        mx.random,
        normal=lambda shape, key: mx.array(cases.noise(*shape[1:])),
        uniform=lambda *_, key: mx.array(cases.OFFSETS),
    ):
        yield


def speak(tts, sample):
    """Through the public API, taking the likeliest token, with what each stage produced."""
    network, seen = tts._model.network, defaultdict(list)

    def note(**values):
        mx.eval(values)
        for key, value in values.items():
            seen[key].append(np.array(value))

    def likeliest(logits, key):
        note(probabilities=mx.softmax(logits[0]))
        return mx.argmax(logits, axis=-1)

    def watch(owner, name, pick):
        original = getattr(owner, name)

        def watched(*args):
            result = original(*args)
            note(**pick(result, *args))
            return result

        stack.enter_context(mock.patch.object(owner, name, watched))

    with ExitStack() as stack:
        stack.enter_context(given_noise())
        stack.enter_context(plain_loops())
        stack.enter_context(mock.patch.object(sampling, "categorical", likeliest))
        # Upstream keeps the silence at the ends of a clip, and both sides must be given the same samples.
        stack.enter_context(mock.patch.object(clips, "_trimmed", lambda audio, _: audio))
        stack.enter_context(warnings.catch_warnings(action="ignore", category=SpeechWarning))
        tts._model.engine.decoding.prompts._kept.clear()  # so that the voice is embedded again
        watch(network.t3, "voice", lambda voice, *_: {"voice": voice})
        watch(network.t3, "embed_text", lambda _, ids, guided: {"ids": mx.array(ids)})
        watch(network.t3, "head", lambda logits, _: {"logits": logits})
        watch(network.flow, "conditions", lambda _, tokens, *__: {"prompted": tokens})
        watch(network.vocoder, "pitch", lambda _, mel: {"mel": mel})
        options = dict(sample.options, language=sample.language, max_tokens=cases.MAX_TOKENS, normalize=False)
        audio = tts.synthesize(sample.text, voice_sample=sample.clip and speech(*sample.clip), **options)
    stepwise = ("logits", "probabilities")
    found = {key: np.stack(values) if key in stepwise else values[0] for key, values in seen.items()}
    return found | {"audio": audio.samples}


def check_sample(tts, sample, expected):
    """T0, T2 and T3. The tokens are the same on both sides, so each step's logits are teacher-forced."""
    ours, steps = speak(tts, sample), len(expected["argmax"])
    assert ours["ids"].tolist() == expected["ids"].tolist(), "text tokens"
    assert_module_matches(ours["voice"][..., ::7], expected["voice"], "voice")
    logits, probabilities = ours["logits"][:steps], ours["probabilities"][:steps]
    assert_module_matches(logits[..., :: expected["thinned"]], expected["logits"], f"logits of {steps} steps")
    assert logits.argmax(axis=-1).tolist() == expected["argmax"].tolist(), "argmax"
    assert (probabilities > 0).sum(axis=-1).tolist() == expected["candidates"].tolist(), "sampler"
    np.testing.assert_allclose(probabilities.max(axis=-1), expected["likeliest"], rtol=1e-3, err_msg="sampler")
    assert ours["prompted"][:, -expected["tokens"].shape[1] :].tolist() == expected["tokens"].tolist(), "speech tokens"
    assert_module_matches(ours["mel"], expected["mel"], "mel")
    if "spread" in expected:
        print(f"upstream's audio in float32 against float64: {expected['spread']:.1e}")
    assert_same_audio(ours["audio"], expected["audio"], repr(sample.text))


def check_cloning(tts, sample, expected):
    """T1 and T2, from the clip."""
    cloner, digits = tts._model.network.cloner, []
    original = cloner.tokenizer.encode
    with (
        mock.patch.object(cloner.tokenizer, "encode", lambda mel: digits.append(original(mel)) or digits[-1]),
        mock.patch.object(cloner, "speaker_encoder", wraps=cloner.speaker_encoder.__call__) as encoder,
    ):
        ours = cloner.clone(speech(*sample.clip))
    for name in ("speaker", "flow_speaker"):
        assert_module_matches(ours[name], expected[name], name)
    # In the weak bands of speech, upstream's float32 spectra miss the bound against its own float64 ones.
    for name, spectrum in (("flow_mel", ours["flow_mel"]), ("fbank", encoder.call_args.args[0])):
        kept = spectrum.flatten()[:: int(expected["stride"])]
        single, double = expected[f"{name}, single"], expected[f"{name}, double"]
        assert_module_matches(kept, double, name)
        report(name, kept, single, double)
    assert_module_matches(digits[1][0], expected["digits"], "digits")
    for name in ("prompt", "flow_prompt"):
        assert ours[name].tolist() == expected[name].tolist(), name
        assert len(np.unique(expected[name])) > 5


def check_decoders(tts, expected):
    """T1: each module on upstream's own input to it."""
    network = tts._model.network
    given = {name: mx.array(value) for name, value in expected.items() if value.dtype in (np.float32, np.int32)}
    tokens = mx.concatenate([given["flow_prompt"], given["tokens"]], axis=1)
    conditions = network.flow.conditions(tokens, given["flow_mel"], given["flow_speaker"])
    assert_module_matches(conditions[..., :80:4], expected["content"], "conformer")
    with given_noise():
        for mel in network.flow.solve(conditions, network.config.defaults.steps, [None]):
            mx.eval(mel)
    assert_module_matches(mel[:, given["flow_mel"].shape[1] :], expected["mel"], "flow")
    assert_module_matches(network.vocoder.pitch(given["mel"]), expected["pitch"], "pitch")
    if "source" in expected:
        spectrum = network.vocoder.spectrum(given["source"])
        vocoded = network.vocoder(given["mel"], spectrum, slice(0, mel.shape[1]), Carry(final=True))
        assert_module_matches(vocoded, expected["vocoded"], "vocoder")
        marked = np.concatenate(list(network.perth.mark([expected["unmarked"]], 24_000)))
        assert_module_matches(marked, expected["audio"], "watermark")
        assert np.abs(expected["audio"] - expected["unmarked"]).max() > 1e-3


def check_long_source(tts, expected):
    """Against upstream in double precision: in single it rounds its own running phase, and is the further off."""
    vocoder, pitch = tts._model.network.vocoder, mx.array(cases.long_pitch())[None, :, None]
    phases = vocoder.phases(pitch, mx.array(cases.OFFSETS))
    source = vocoder.source(pitch, phases, mx.array(cases.noise(pitch.size * 480, 9)))[0, ::101]
    assert_module_matches(source, expected["long source, double"], "30 s of source")
    rounding = np.abs(expected["long source, single"] - expected["long source, double"]).max()
    print(f"upstream against itself: {rounding:.1e}")


def check_long_speech(tts, expected):
    """A rounding error in the pitch adds up in the phase, for upstream as for us. Its own spread is the bound."""
    sample = cases.SAMPLES["english"][0]
    with given_noise(), saying(*cases.LONG_SPEECH, STOP):
        ours = tts.synthesize(sample.text, voice_sample=speech(*sample.clip)).samples[:: cases.STRIDE]
    single, double = expected["long speech, single"], expected["long speech, double"]
    for seconds in (0.5, 1, 2, 4):
        end = int(seconds * 24_000 / cases.STRIDE)
        report(f"{seconds} s", ours[:end], single[:end], double[:end])
    assert_same_audio(ours, double, "4 s of speech", bound=max(1e-4, error(single, double)))


def check_texts(tts, variant, expected):
    for i, (language, text) in enumerate(cases.TEXTS[cases.FAMILIES[variant]]):
        tokens = tts._tokenizer.encode([text], language)
        assert (list(tokens.ids), tokens.unspoken) == (expected[f"text {i}"].tolist(), ()), text


def check_all(tts, variant, expected):
    """Goes on after a failure, since a run at full size is dear."""
    checks = [partial(check_texts, tts, variant, expected), partial(check_decoders, tts, stages(expected, 0))]
    for i, sample in enumerate(cases.SAMPLES[variant]):
        if own := stages(expected, i):
            checks += [partial(check, tts, sample, own) for check in (check_cloning, check_sample)[not sample.clip :]]
    if variant == "english":
        checks += [partial(check, tts, expected) for check in (check_long_source, check_long_speech)]
    failures = []
    for check in checks:
        try:
            check()
        except AssertionError as failure:
            failures.append(failure)
    if failures:
        raise ExceptionGroup(f"{variant} differs from upstream", failures)


def condensed(fresh, *, small, vocoder):
    """Upstream's outputs as the checks take them. `small` is what gets committed; `vocoder` keeps its stages."""
    kept = {}
    for key, value in fresh.items():
        index, _, name = key.partition(" ")
        if name == "logits":
            step = THINNED if small else 1
            kept |= {key: value[..., ::step], f"{index} argmax": value.argmax(-1), f"{index} thinned": np.array(step)}
        elif name == "probabilities":
            kept |= {f"{index} candidates": (value > 0).sum(-1), f"{index} likeliest": value.max(-1)}
        elif name in ("voice", "content"):
            kept[key] = value[..., :: 7 if name == "voice" else 4]
        elif index.isdigit() and name.partition(",")[0] in ("flow_mel", "fbank"):
            step = 23 if small else 1
            kept[key if "," in name else f"{key}, single"] = value.flatten()[::step]
            kept[f"{index} stride"] = np.array(step)
            if key == "0 flow_mel":  # the flow's input
                kept[key] = value
        elif name == "audio, double":
            kept[f"{index} spread"] = np.array(error(fresh[f"{index} audio"], value))
        elif name not in ("source", "vocoded", "unmarked") or (vocoder and index == "0"):
            kept[key] = value
    return kept
