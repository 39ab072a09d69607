"""T0: defaults, limits, tables and rules, against what the reference recorded."""

import dataclasses
import math
import zlib
from unittest import mock

import numpy as np
import pytest

from mlx_engines import Audio
from mlx_engines.bundles.catalog.omnivoice import ALIASES, LANGUAGES
from mlx_engines.g2p.models.omnivoice import attributes, duration, tags, tokenizer
from mlx_engines.models.omnivoice import unmasking, waveform
from mlx_engines.models.omnivoice.config import Options
from mlx_engines.models.omnivoice.silence import in_16_bits, without_silences
from tests.models.omnivoice import cases
from tests.models.omnivoice.comparison import watching
from tests.models.omnivoice.environment import OMNIVOICE
from tests.models.used_constants import check_norms, check_recorded, recorded, stated_defaults


@pytest.fixture(scope="module")
def reference():
    return recorded("omnivoice")


def prompt(text_side, transcript, words, language, instruct):
    transcript = transcript and tokenizer.closed(transcript)
    words = text_side.decode(text_side.encode([words], "en").ids)
    ids = text_side.prompt(words, transcript=transcript, language=language, instruct=instruct, denoise=bool(transcript))
    with mock.patch.object(duration, "_MOST_STRETCH", math.inf):  # a bound that upstream lacks, and is tested apart
        pace = duration.Pace.of_clip(transcript, cases.FRAMES) if transcript else duration.Pace()
    return {"ids": ids, "frames": [pace.frames(words, speed) for speed in cases.SPEEDS]}


def silences(seed):
    samples = in_16_bits(cases.bursts(seed))
    kept = [without_silences(samples, cases.RATE, pause=a, before=b, after=c) for a, b, c in cases.SILENCE_RULES]
    return [[len(own), zlib.crc32((own * 32768).astype(np.int16).tobytes())] for own in kept]


@pytest.mark.reference
def test_the_reference_still_records_the_same(source, tmp_path, regenerate):
    check_recorded("omnivoice", OMNIVOICE, [source], tmp_path, regenerate)


def test_defaults(tts, reference):
    theirs, ours = reference["defaults"], dataclasses.asdict(Options())
    assert {name: ours[name] for name in cases.ARGUMENTS} == {
        own: theirs[name] for own, name in cases.ARGUMENTS.items()
    }
    assert stated_defaults(tts).items() <= ours.items()
    assert (theirs["audio_chunk_threshold"], theirs["audio_chunk_duration"]) == (duration._CUT_ABOVE, duration._CUT_TO)
    assert theirs["fade_duration"] == waveform._FADE


def test_limits_and_levels(tts, reference):
    rules = reference["rules"]
    fractions = [number for number in rules["clip"] if type(number) is float]
    assert fractions == [waveform._CLIP_RMS, tts._spec.cloning(None).max_seconds]
    assert {waveform._CLIP_RMS, waveform._PEAK} == {number for number in rules["level"] if 0.001 < number < 1}
    assert (rules["gumbel"], rules["sampled share"]) == ([unmasking._EPSILON], unmasking._SAMPLED_SHARE)
    with watching(waveform, "without_silences") as calls:
        waveform.prepared(Audio(cases.speech_samples(), cases.RATE), cases.RATE, 960)
        waveform.trimmed(cases.speech_samples(), cases.RATE)
    theirs = [tuple(rules[f"{name} silence"].values()) for name in ("clip", "speech")]
    assert [tuple(call.kwargs.values()) for call in calls] == theirs == cases.SILENCE_RULES


def test_tables(reference):
    tables = reference["tables"]
    assert zlib.crc32(" ".join(sorted(set(LANGUAGES) - ALIASES.keys())).encode()) == tables["languages"]
    assert set(ALIASES.values()) <= set(LANGUAGES)
    assert [sorted(name for names in kind for name in names) for kind in attributes.KINDS.values()] == tables[
        "attributes"
    ]
    assert dict(own for kind in attributes.KINDS.values() for own in kind if own[1:]) == tables["in Chinese"]
    assert sorted(tags.SOUNDS) == sorted(f"[{name}]" for name in tables["sounds"][3:-3].split("|"))
    assert sorted(tokenizer._CLOSING) == tables["closing"]
    assert zlib.crc32(np.array(list(map(duration.weight, cases.old_characters()))).tobytes()) == tables["weights"]


def test_schedules(reference):
    assert {str(own): unmasking.schedule(*own) for own in cases.SCHEDULES} == reference["schedules"]


def test_prompts_and_their_frames(tts, reference):
    assert [prompt(tts._tokenizer, *own) for own in cases.PROMPTS] == list(reference["prompts"].values())


def test_silences_are_cut_to_the_sample(reference):
    expected = list(reference["silences"].values())
    assert [silences(seed) for seed in range(cases.SILENCES)] == expected
    assert {0} < {own[0][0] for own in expected}


def test_epsilons(tts, reference):
    check_norms(tts._model.network, reference["norms"], {r".*conv_layers\.0\.layer_norm": [1e-5]})
