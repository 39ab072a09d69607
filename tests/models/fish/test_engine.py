"""Streaming, voices, limits and export, on the small twin."""

from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines import Audio, InputError, SpeechWarning
from mlx_engines.generation import prompts
from mlx_engines.models.fish import conversation
from mlx_engines.models.fish.sampling import Sampler
from mlx_engines.models.fish.tokens import FishDecoding
from mlx_engines.nn.streaming import Carry
from mlx_engines.runtime import worker
from mlx_engines.tasks.narration import journal
from tests.models.fish import cases
from tests.models.fish.checks import network_of, recording, voice
from tests.support import packages
from tests.support.commands import speech
from tests.support.loop import scripted, watching_batches
from tests.support.parity import assert_same_audio, joined

pytestmark = pytest.mark.filterwarnings("ignore:a sentence was cut off")
HOP = 2048


def saying(frames):
    """Stands in for both language models, whose every frame is thousands of tiny operations."""
    return scripted(FishDecoding, frames.tolist())


def test_thirty_seconds_streamed_equal_an_unbroken_decode(fish):
    frames, codec = cases.codes(650), network_of(fish).codec
    with saying(frames):
        chunks = list(fish.stream("A long low hum.", max_frames=700))
    assert [len(chunk.samples) // HOP for chunk in chunks[:3]] == [6, 24, 24]
    whole = worker.run(lambda: np.array(codec(mx.array(frames[None]), Carry(final=True))[0]))
    assert len(whole) > 30 * 44100
    assert_same_audio(joined(chunks), whole, "30 s streamed")


def test_speech_that_never_stops_is_bounded_by_its_text_and_reported(fish):
    for text, frames in (("Eh?", 76), ("你好吗？", 112)):
        with saying(cases.codes(200)), pytest.warns(SpeechWarning, match=f"cut off at {frames} frames"):
            assert len(fish.synthesize(text).samples) == frames * HOP


def test_a_stop_in_the_first_frame_still_gives_sound(fish):
    with mock.patch.object(Sampler, "draw_semantic", lambda *_: mx.array([[4096]])):
        assert len(fish.synthesize("Oh.").samples) == HOP


def test_a_saved_voice_is_encoded_and_prefilled_once(bundle):
    tts, clip = mlx_engines.load(bundle), voice(1)
    network = network_of(tts)
    mlx_engines.add_voice("fisher", clip["voice_sample"], text=clip["voice_text"])
    with (
        mock.patch.object(prompts, "prefill", wraps=prompts.prefill) as prefill,
        mock.patch.object(network.encoder, "encode", wraps=network.encoder.encode) as encoder,
    ):
        first, second = (tts.synthesize("One. Two.", voice="fisher", seed=1, max_frames=2).samples for _ in range(2))
    mlx_engines.remove_voice("fisher")
    assert (prefill.call_count, encoder.call_count) == (1, 1)
    np.testing.assert_array_equal(first, second)


def test_the_clip_and_its_transcript_both_reach_the_model(fish):
    def logits(index, text, rate=44100):
        with recording() as seen:
            fish.synthesize(
                "Hi.", voice_sample=Audio(cases.clip(index, rate + 900), rate), voice_text=text, max_frames=1
            )
        return seen["slow"][0]

    first = logits(0, "Some words.")
    for other in (logits(1, "Some words."), logits(0, "Other words."), logits(0, "Some words.", 16000)):
        assert np.abs(other - first).max() > 0.01


@contextmanager
def stopping_early(tts, stop_after=2):
    """Gives, for each segment, the texts of the earlier turns in its prompt."""
    own, seen, first_code = tts._model.engine, [], FishDecoding.first_code

    def opening(voice, turns):
        seen.append([turn.tokens.phonemes for turn in turns])
        return type(own).embed_opening(own, voice, turns)

    def stopping(decoding, row, logits, key):
        return first_code(decoding, row, logits, key)[0], mx.array(row.steps == stop_after)

    with (
        mock.patch.object(own, "embed_opening", opening),
        mock.patch.object(FishDecoding, "first_code", stopping),
        mock.patch.object(conversation, "_ENOUGH", 3),
    ):
        yield seen


def kept_turns(tts, text, **options):
    with stopping_early(tts) as seen:
        tts.synthesize(text, **options)
    return seen


@pytest.mark.parametrize("after", [1, 2])
def test_a_resumed_narration_keeps_its_invented_voice(after, fish, tmp_path, monkeypatch):
    def interrupt(progress):
        if len(seen) == after:
            raise KeyboardInterrupt

    monkeypatch.setattr(journal, "WORTH_KEEPING", 1)
    (book := tmp_path / "book.txt").write_text("One. One. Two.")
    with stopping_early(fish) as seen:
        with pytest.raises(KeyboardInterrupt):
            mlx_engines.narrate(fish, book, tmp_path / "resumed.wav", seed=1, progress=interrupt)
        assert mlx_engines.narrate(fish, book, tmp_path / "resumed.wav", resume=True).resumed == after
        mlx_engines.narrate(fish, book, tmp_path / "unbroken.wav", seed=1)
    assert seen == 2 * [[], ["One."], ["One.", "One."]]
    assert (tmp_path / "resumed.wav").read_bytes() == (tmp_path / "unbroken.wav").read_bytes()


def test_an_invented_voice_keeps_its_first_turns_and_no_more(fish):
    assert kept_turns(fish, "One. One. Two. Three.") == [[], ["One."], ["One.", "One."], ["One.", "One."]]
    assert kept_turns(fish, "One. Two.", max_frames=1) == [[], []]


def test_a_batch_waits_for_the_turns_that_are_kept_and_then_fills(fish):
    with watching_batches() as batches:
        assert kept_turns(fish, "One. One. Two. Three.", batch_size=4) == kept_turns(fish, "One. One. Two. Three.")
    assert max(map(len, batches)) == 2


def test_only_speakers_without_a_reference_are_kept(fish):
    text = "One. <|speaker:1|>Two. <|speaker:0|>Three."
    assert kept_turns(fish, text, **voice(1)) == [[], [], ["<|speaker:1|>Two."]]


def test_a_second_attempt_replaces_the_first_turn(fish):
    utterance = fish._begin({})
    (line,) = utterance.script.read("One.")
    for attempt in range(2):
        with saying(cases.codes(2 + attempt)):
            utterance.say_again(line, attempt)
    assert [turn.frames.shape[1] for turn in utterance.state.memory.turns] == [3]


def test_what_cannot_be_honoured_is_refused(fish, tmp_path):
    (tmp_path / "lexicon").write_text("tomato = /təmɑːtoʊ/")
    clip = voice(1)
    for options, cause in (
        ({"prephonemized": True}, "not phonemes"),
        ({"lexicon": tmp_path / "lexicon"}, "respelling"),
        ({"noise_w": 1}, "piper"),
        ({name: list(one) * 6 for name, one in clip.items()}, "at most 5"),
    ):
        with pytest.raises(InputError, match=cause):
            fish.synthesize("A tomato.", **options)
    engine = fish._model.engine
    with (
        mock.patch.object(engine, "config", replace(engine.config, context=100)),
        pytest.raises(InputError, match="positions"),
    ):
        fish.synthesize("A tomato.")


def test_the_command_line(bundle, tmp_path):
    voice(1)["voice_sample"][0].save(tmp_path / "clip.wav")
    cloning = ("--voice-sample", tmp_path / "clip.wav", "--voice-text", "A clip.") * 2
    result = speech(
        "speak", "[sigh] Hi.", "--model", bundle, *cloning, "--set", "max_frames=1", "-o", tmp_path / "o.wav"
    )
    assert result.status == 0, result.stderr
    audio = mlx_engines.read_audio(tmp_path / "o.wav")
    assert (audio.sample_rate, len(audio.samples)) == (44100, HOP)


def test_the_exported_codec_follows_ours_past_its_window(fish, bundle, tmp_path):
    mlx_engines.export_coreml(bundle, output=tmp_path / "coreml")
    codes, codec = cases.codes(139)[None], network_of(fish).codec
    whole = worker.run(lambda: np.array(codec(mx.array(codes), Carry(final=True))[0]))
    assert_same_audio(
        packages.decoded(packages.opened(tmp_path / "coreml"), "codec", {"codes": codes}), whole, "CoreML"
    )
