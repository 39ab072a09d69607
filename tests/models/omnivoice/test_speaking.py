"""What is particular to OmniVoice, through the public API."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
import soundfile

import mlx_engines
from mlx_engines import InputError, SpeechWarning
from mlx_engines.models.omnivoice import generate
from mlx_engines.models.omnivoice.model import Backbone
from mlx_engines.tasks.narration import journal
from mlx_engines.tasks.verification import run as verification
from tests.models.omnivoice import cases
from tests.models.omnivoice.comparison import watching
from tests.support.commands import speech
from tests.support.parity import assert_same_audio
from tests.support.waits import waits_per_frame

QUICK = {"steps": 2, "seed": 1}
STORY = "Oh. The tide is out, so mind your step on the mud. We walked home along the wall. It was late. Good night."


@contextmanager
def prompts(tts):
    """What each segment's prompt is made from, with the frames of its sample."""
    engine, found = tts._model.engine, []
    with watching(engine.tokenizer, "prompt") as texts, watching(generate, "unmask") as rounds:
        yield found
    for text, call in zip(texts, rounds, strict=True):
        sample = call.args[1].shape[1] - len(engine.tokenizer.prompt(*text.args, **text.kwargs))
        found.append(text.kwargs | {"text": text.args[0], "sample": sample, "frames": call.args[2]})


@pytest.mark.parametrize("batch_size", [1, 4])
def test_an_invented_voice_follows_its_first_three_seconds(tts, batch_size):
    with prompts(tts) as found:
        tts.synthesize(STORY, batch_size=batch_size, **QUICK)
    first, second = (own["frames"] for own in found[:2])
    assert first < 75 <= first + second
    assert [own["sample"] for own in found] == [0, first, *[first + second] * 3]
    assert [own["transcript"] for own in found] == [
        "",
        "Oh.",
        *["Oh. The tide is out, so mind your step on the mud."] * 3,
    ]
    assert [own["denoise"] for own in found] == [False, *[True] * 4]


def test_speed_applies_once_to_every_segment_of_an_invented_voice(tts):
    lengths = []
    for speed in (1, 2):
        with prompts(tts) as found:
            tts.synthesize(STORY, speed=speed, steps=1)
        lengths.append([own["frames"] for own in found])
    assert [frames // 2 for frames in lengths[0]] == lengths[1]


def test_an_invented_voice_keeps_the_level_of_its_first_segment(tts):
    tone, levels = np.sin(np.arange(24_000, dtype=np.float32)), iter([0.2, 0.05, 0.8])
    with mock.patch.object(generate, "stream_latents", lambda *_: [tone * next(levels)]):
        chunks = list(tts.stream("One. Two. Three.", pause=0, **QUICK))
    assert [np.abs(chunk.samples).max() for chunk in chunks] == pytest.approx([0.5, 0.125, 1], abs=1e-3)


def test_a_resumed_narration_keeps_the_voice(tts, tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "WORTH_KEEPING", 1)
    (text := tmp_path / "story.txt").write_text(STORY)
    options = {"pause": 0.1, "speed": 1.2, "instruct": "elderly", "steps": 2}

    def interrupt(progress):
        if progress.seconds > 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mlx_engines.narrate(tts, text, tmp_path / "out.wav", progress=interrupt, seed=1, **options)
    report = mlx_engines.narrate(tts, text, tmp_path / "out.wav", resume=True, **options)
    assert 2 <= report.resumed < report.segments
    assert_same_audio(soundfile.read(tmp_path / "out.wav")[0], tts.synthesize(STORY, seed=1, **options).samples)


def test_a_silent_segment_is_reported_and_is_not_followed(tts):
    tone, levels = np.sin(np.arange(24_000, dtype=np.float32)), iter([0.001, 0.2])
    with (
        mock.patch.object(generate, "stream_latents", lambda *_: [tone * next(levels)]),
        pytest.warns(SpeechWarning, match="silent for 'One.'"),
        prompts(tts) as found,
    ):
        audio = tts.synthesize("One. Two.", pause=0, **QUICK)
    assert (audio.duration, found[1]["sample"]) == (1, 0)


@pytest.mark.parametrize(("text", "seconds"), [("Row on.", 1.16), ("Oh. The tide is out.\n\nGood night.", 4.52)])
def test_a_target_duration_is_the_whole_texts(tts, text, seconds):
    assert tts.synthesize(text, duration=seconds, steps=1).duration == pytest.approx(seconds)
    chunks = tts.stream(iter(text), duration=seconds, steps=1)
    assert sum(chunk.duration for chunk in chunks) == pytest.approx(seconds)


def test_a_segment_over_30_s_is_spoken_in_pieces_that_follow_the_first(tts):
    text = "The tide had gone out, and the boats lay on their sides, so we walked home, "
    text += "along the old sea wall, and did not look back at them.\n\nGood night."
    with mock.patch.object(generate, "stream_latents", lambda *_: [cases.speech_samples()]), prompts(tts) as found:
        tts.synthesize(text, duration=40.6, steps=1)
    assert sum(own["frames"] for own in found) == 1000
    assert max(own["frames"] for own in found) <= 375
    assert {(own["transcript"], own["sample"]) for own in found[1:]} == {(found[0]["text"], found[0]["frames"])}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"duration": 600}, "leaves 599.80 s for words that usually take"),
        ({"duration": 0.1}, "leaves 0.00 s"),
        ({"duration": 2, "speed": 1.5}, "only one"),
        ({"duration": 2, "trim_silence": True}, "only one"),
        ({"prephonemized": True}, r"\[B EY1 S\]"),
    ],
)
def test_what_cannot_be_honoured_is_refused_before_any_round(tts, options, cause):
    with watching(generate, "unmask") as rounds, pytest.raises(InputError, match=cause):
        tts.synthesize("Row on. Good night.", **options)
    assert rounds == []


def test_the_model_is_told_a_language_only_if_one_is_named(tts):
    def told(**options):
        with watching(tts._model.network, "embed_prompt") as calls:
            tts.synthesize("Salut.", steps=1, speed=3, **options)
        return tts._tokenizer.decode(calls[0].args[0]).removesuffix("NoneSalut.")

    assert [told(), *(told(language=tag) for tag in ("fr-CA", "ar", "zza"))] == ["None", "fr", "arb", "zza"]


def test_a_round_is_one_pass_over_both_branches_and_one_wait(tts):
    with mock.patch.object(Backbone, "__call__", autospec=True, side_effect=Backbone.__call__) as passes:
        tts.synthesize("Oh.", steps=3)
        tts.synthesize("Oh.", steps=2, guidance=0)
    assert [len(call.args[1]) for call in passes.call_args_list] == [2, 2, 2, 1, 1]
    assert waits_per_frame(lambda steps: tts.synthesize("Oh.", steps=steps), 3, 6) == 1


def test_a_saved_voice_speaks_as_its_clip(tts, clips, tmp_path):
    assert speech("voices", "add", "ferry", clips["loud"], "--text", cases.TRANSCRIPT).status == 0
    arguments = ["speak", "Row on.", "--model", tts.path, "--voice", "ferry", "--seed", 1, "--set", "steps=2"]
    assert speech(*arguments, "-o", tmp_path / "out.wav").status == 0
    expected = tts.synthesize("Row on.", voice_sample=clips["loud"], voice_text=cases.TRANSCRIPT, **QUICK).samples
    assert_same_audio(soundfile.read(tmp_path / "out.wav")[0], expected)
    assert np.array_equal(tts.synthesize("Row on.", voice="ferry", **QUICK).samples, expected)
    assert speech("voices", "remove", "ferry").status == 0


def test_verifying_lists_only_the_languages_that_can_be_listened_to(tts):
    tags = verification._tags(tts._bundle, [])
    assert {"en", "ar", "zh"} <= set(tags)
    assert "zza" not in tags
    assert verification._tags(tts._bundle, ["zza"]) == ["zza"]


def test_an_unknown_language_is_refused_without_a_list_of_hundreds(tts):
    with pytest.raises(InputError, match="does not speak 'english', only en and 649 others, by their ISO 639 codes"):
        tts.stream("Hi.", language="english")
