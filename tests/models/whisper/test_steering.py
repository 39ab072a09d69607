"""Prompts, translation and temperature fallback, against OpenAI's package and transformers."""

import json
import warnings
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines import InputError, SpeechWarning
from mlx_engines.models.whisper import generate, timing, tokens
from mlx_engines.transcription import recognizer
from mlx_engines.transcription.options import checked
from tests.models.whisper import cases
from tests.models.whisper.checks import end_to_end, steered_tokens
from tests.models.whisper.environment import OPENAI
from tests.models.whisper.test_recognizer import TIME, babble
from tests.support.loop import exactly
from tests.support.parity import committed

RECORD = Path(__file__).parent / "expected" / "openai.json"


def upstream(section):
    return json.loads(RECORD.read_text())[section]


@contextmanager
def decoding(tiny, results):
    """No network runs: the token loop gives these results in turn, as it does in the reference's runner."""
    engine, rows = tiny._model.engine, []

    def generate_tokens(_, row, __):
        rows.append(row)
        text, log_probability, _ = results[min(len(rows), len(results)) - 1]
        row.reading.tokens = [TIME, *engine.subwords.ids(text), TIME + 1500]
        row.reading.log_probability, row.reading.complete = log_probability * (len(row.reading.tokens) + 1), True
        yield

    with (
        mock.patch.object(generate, "generate_tokens", generate_tokens),
        mock.patch.object(engine, "_encode", lambda *_: iter(())),
        mock.patch.object(engine, "_next_token", lambda *_: np.full(TIME, results[0][2])),
    ):
        yield rows


def test_defaults():
    ours = checked({})
    assert upstream("defaults") == {
        "temperature": list(ours.temperatures),
        "compression_ratio_threshold": tokens.MAX_COMPRESSION,
        "logprob_threshold": tokens.MIN_LOG_PROBABILITY,
        "no_speech_threshold": tokens.MAX_NO_SPEECH,
        "initial_prompt": ours.prompt or None,
        "carry_initial_prompt": ours.carries_prompt,
        "word_timestamps": ours.is_timed,
        "task": "translate" if ours.translates else "transcribe",
        "medfilt_width": timing.MEDIAN_WIDTH,
    }


def test_subwords_and_alignment_heads(tiny):
    assert [tiny._subwords.ids(text) for text in cases.SPELT] == list(upstream("subwords").values())
    assert max(tiny._subwords.ids("<|endoftext|><|0.00|>")) < tiny._config.end
    for name, (layers, heads, languages) in cases.SHAPES.items():
        older = replace(tiny._config, decoder_heads=heads, languages=[0] * languages, alignment_heads=None)
        assert [*map(list, older.heads_that_align(layers))] == upstream("alignment heads")[name]


@pytest.mark.parametrize("name", cases.FALLBACKS)
def test_the_temperatures_that_are_tried(tiny, name):
    with decoding(tiny, cases.FALLBACKS[name]) as rows:
        tiny.transcribe(babble(1), language="en")
    assert [row.reading.temperature for row in rows] == upstream("temperatures tried")[name]


def test_when_all_fail_the_likeliest_that_does_not_repeat_is_kept(tiny):
    with decoding(tiny, [(" so" * 20, -0.1, 0), (" Yes.", -1.5, 0), (" Maybe.", -3, 0)]):
        (segment,) = tiny.transcribe(babble(1), language="en").segments
    assert (segment.text, segment.temperature) == ("Yes.", 0.2)


@pytest.mark.parametrize("name", cases.OPENINGS)
def test_what_each_window_opens_with(tiny, name):
    with decoding(tiny, [(" Yes.", 0, 0)]) as rows, warnings.catch_warnings(record=True, action="always") as warned:
        tiny.transcribe(end_to_end(babble(30), babble(30)), language="en", **cases.OPENINGS[name])
    assert [row.inputs[0].tolist() for row in rows] == upstream("openings")[name]
    assert all(row.limit + row.inputs.size == 448 for row in rows)
    assert ["last 223" in str(warning.message) for warning in warned] == [True] * (name == "too long")


@pytest.mark.parametrize("name", cases.STEERED)
def test_greedy_tokens(tiny, name):
    number, options = cases.STEERED[name]
    expected = committed("whisper-words")[f"{name}.0"].tolist()
    assert expected != committed("whisper-tiny")[f"tokens.{number}"].tolist()[3:]
    assert steered_tokens(tiny, cases.CLIPS[number], **options) == expected


def test_sampling_follows_the_temperature_and_repeats_itself(tiny, monkeypatch):
    """Two words are allowed, and one is e times as likely. Log-probabilities are those at a temperature of 1."""
    engine = tiny._model.engine
    logits = mx.where(engine.rules.ids == 10, 0.0, mx.where(engine.rules.ids == 11, -1.0, -mx.inf))
    monkeypatch.setattr(engine.rules, "first", lambda _: logits)
    monkeypatch.setattr(engine.rules, "next", lambda *_: logits)
    monkeypatch.setattr(type(engine.model.decoder), "__call__", lambda *_: mx.zeros((1, TIME)))
    monkeypatch.setattr(engine, "_encode", lambda *_: iter(()))
    monkeypatch.setattr(engine, "prefill", lambda _: engine.model.decoder.transformer.new_cache())
    monkeypatch.setattr(engine, "_next_token", lambda *_: np.zeros(TIME))
    monkeypatch.setattr(generate, "loop_at_end", lambda _: 0)

    def read(temperature, count):
        with exactly(count):
            return [*engine.read(np.zeros(1), "en", None, tokens.Task(temperatures=(temperature,)))][-1]

    reading = read(0.5, 300)
    rarer = reading.tokens.count(11)
    assert rarer / 300 == pytest.approx(1 / (1 + np.e**2), abs=0.06)  # 0.12; at a temperature of 1 it is 0.27
    assert reading.log_probability == pytest.approx(-300 * np.log(1 + 1 / np.e) - rarer, rel=1e-3)
    assert read(0.5, 40).tokens == reading.tokens[:40]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"task": "summarise"}, "transcribe, translate"),
        ({"prompt": b"ferry"}, "not bytes"),
        ({"initial_prompt": "ferry"}, "unknown option 'initial_prompt'"),
        *(({"temperature": value}, "temperature must") for value in (-1, float("nan"), "0", [], [0, None])),
    ],
)
def test_bad_options_are_refused_before_a_model_is_looked_for(options, cause):
    with pytest.raises(InputError, match=cause):
        mlx_engines.transcribe(cases.CLIPS[0], model="none", **options)


def test_models_that_cannot_translate(tiny, monkeypatch):
    monkeypatch.setattr(tiny, "name", "whisper-large-v3-turbo")
    with pytest.warns(SpeechWarning, match="not trained to translate"):
        tiny.stream(cases.CLIPS[2], task="translate")
    monkeypatch.setattr(tiny, "_config", replace(tiny._config, transcribe=None))
    monkeypatch.setattr(recognizer, "_is_on_cpu", lambda _: False)
    with (
        mock.patch.object(recognizer, "load_recognizer", return_value=tiny) as load,
        pytest.raises(InputError, match="only English"),
    ):
        mlx_engines.transcribe(cases.CLIPS[2], task="translate")
    assert load.call_args.args == ("whisper-large-v3",)


@pytest.mark.reference
def test_openais_package_still_records_the_same(tmp_path, regenerate):
    OPENAI.run("tests.models.whisper.reference_openai", fresh := tmp_path / "openai.json")
    if regenerate:
        RECORD.write_text(fresh.read_text())
    assert json.loads(fresh.read_text()) == json.loads(RECORD.read_text())
