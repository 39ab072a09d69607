"""Comparisons with what the reference recorded, for committed outputs and fresh ones alike."""

import warnings
from unittest import mock

import mlx.core as mx
import numpy as np

from mlx_engines import Audio, SpeechWarning
from mlx_engines.g2p.models import cosyvoice_tags
from mlx_engines.models.cosyvoice import generate
from mlx_engines.models.cosyvoice.decoding import SegmentDecoder
from mlx_engines.models.cosyvoice.sampling import Sampler
from tests.models.cosyvoice import cases
from tests.models.cosyvoice.acoustic import given_source_noise
from tests.support.loop import first_job
from tests.support.parity import assert_module_matches, assert_same_audio, given_noise
from tests.support.recorded import section, spying


def audio_of(clip):
    return Audio(cases.samples(clip), clip[0])


def run_case(tts, case):
    """Through the public API: the audio, the flow's tokens, the language model's prompt and its logits."""
    options = case.options | ({"voice_sample": audio_of(case.clip)} if case.clip else {})
    with (
        spying(SegmentDecoder, "finish") as finished,
        spying(type(tts._model.network.lm), "embed_prompt") as prompts,
        spying(Sampler, "step") as steps,
        given_source_noise(),
        given_noise(0),
        warnings.catch_warnings(action="ignore", category=SpeechWarning),
    ):
        if case.text is None:
            audio = tts.convert_voice(audio_of(case.recording), **options)
        else:
            audio = tts.synthesize(case.text, normalize=False, temperature=0, max_tokens=case.tokens, **options)
    (finish,) = finished
    return audio.samples, finish.args[1], prompts, [np.array(step.args[1][0]) for step in steps]


def check_case(tts, name, case, recorded):
    expected = section(recorded, name)
    audio, tokens, prompts, logits = run_case(tts, case)
    if case.text is not None:
        ((_, ids, _, clip),) = (prompt.args for prompt in prompts)
        assert ids == [*expected["lead"], *expected["text"]], f"{name} ids"
        assert ([] if clip is None else clip[0].tolist()) == expected["clip"].tolist(), f"{name} clip's tokens"
        logits = np.stack(logits[: len(expected["logits"])])
        assert_module_matches(logits[:, :: cases.LOGIT_STRIDE], expected["logits"], f"{name} logits")
        assert logits.argmax(axis=1).tolist() == expected["likeliest"].tolist(), f"{name} choices"
    assert len(set(expected["tokens"])) > 5
    assert tokens == expected["tokens"].tolist(), f"{name} tokens"
    assert len(audio) == expected["length"], f"{name} length"
    # Version 3's phase sums the mel's rounding. There the reference records how far its float32 is from its float64.
    spread = expected.get("spread", 0)
    print(f"T3 {name}: {len(tokens)} tokens" + (f"; the reference's own spread is {spread:.1e}" if spread else ""))
    assert_same_audio(audio[:: cases.SAMPLE_STRIDE], expected["audio"], f"{name} audio", max(1e-4, spread))


def _new_row(tts, **options):
    voice = {} if "cloned" not in tts.voices else {"voice_sample": audio_of((24_000, "spanish"))}
    engine, job = tts._model.engine, first_job(tts, "Row on.", **voice, **options)
    with mock.patch.object(engine.tokenizer, "language", lambda _: []):
        return engine.new_row(job, engine.model.config.defaults, job.key)


def check_sampler(tts, recorded):
    expected, row = section(recorded, "sampler"), _new_row(tts)
    row.steps = row.least
    sampler = tts._model.engine.decoding.sampler(row)
    logits = cases.sampler_logits(expected["nucleus"].shape[1])
    np.testing.assert_allclose(mx.softmax(sampler.nucleus(mx.array(logits)), axis=1), expected["nucleus"], atol=1e-5)
    likeliest, rarest = logits.argmax(axis=1), logits.argmin(axis=1)
    recent = np.repeat(rarest[:, None], 40, axis=1)
    recent[np.arange(len(recent)), -np.array(cases.SINCE)] = likeliest
    recent = mx.array(recent[:, -row.recent.shape[1] :], mx.int32)
    assert 0 < expected["redrawn"].sum() < len(recent)
    # The first draw takes the likeliest, as the reference's did. The second is then watched.
    draws = []

    def choose(logits, *_):
        draws.append(logits)
        return mx.argmax(logits, axis=-1).astype(mx.int32)

    with mock.patch("mlx_engines.models.cosyvoice.sampling.choose", choose):
        tokens, *_ = sampler.step(mx.array(logits), recent, mx.zeros((len(recent), 2), mx.uint32))
    assert (np.array(tokens[:, 0]) != likeliest).tolist() == expected["redrawn"].tolist(), "redrawn"
    again = np.where(expected["again"] > 0, mx.softmax(draws[1], axis=1), 0)
    np.testing.assert_allclose(again, expected["again"], atol=1e-5)


def check_limits(tts, recorded):
    expected, row, config = section(recorded, "limits"), _new_row(tts), tts._model.network.config
    assert (row.least, row.limit) == (expected["least"], expected["most"]), "limits"
    top_p, top_k, window, share = expected["sampling"]
    assert (config.defaults.top_p, config.defaults.top_k) == (top_p, top_k)
    assert (config.repeats.window, config.repeats.most) == (window, window * share)
    assert generate.Speech(config.version).follow(cases.SCRIPTED) == expected["kept"].tolist(), "silence"


def check_ids(tokenizer, version, recorded):
    for index, text in enumerate(cases.TEXTS):
        assert list(tokenizer.encode([text], "en").ids) == recorded[f"{version}.{index}"].tolist(), text
    added = dict(zip(recorded[f"{version}.added"].tolist(), recorded[f"{version}.added_ids"].tolist(), strict=True))
    assert list(added) == list(cosyvoice_tags.ADDED[version][1:])
    assert added.items() <= tokenizer._subwords.added.items()
