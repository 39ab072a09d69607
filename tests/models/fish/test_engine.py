"""Streaming, voices, limits and export, on the small twin."""

import itertools
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines import Audio, InputError, SpeechWarning
from mlx_engines.generation import prompts
from mlx_engines.generation.dual import complete_frame
from mlx_engines.models.fish import conversation, engine
from mlx_engines.models.fish.model import FishRules
from mlx_engines.models.fish.sampling import Sampler
from mlx_engines.nn.streaming import Carry
from mlx_engines.runtime import worker
from tests.models.fish import cases
from tests.models.fish.checks import network_of, recording, voice
from tests.support import packages
from tests.support.commands import speech
from tests.support.graphs import refused_by_metal, trace
from tests.support.parity import assert_same_audio, joined

pytestmark = pytest.mark.filterwarnings("ignore:a sentence was cut off")
HOP = 2048


def saying(frames):
    """Stands in for both language models, whose every frame is thousands of tiny operations."""
    return mock.patch.object(engine, "dual_frames", lambda *_: map(mx.array, frames))


def test_thirty_seconds_streamed_equal_an_unbroken_decode(fish):
    frames, codec = cases.codes(650), network_of(fish).codec
    with saying(frames):
        chunks = list(fish.stream("A long low hum.", max_frames=700))
    assert [len(chunk.samples) // HOP for chunk in chunks[:3]] == [6, 24, 24]
    whole = worker.run(lambda: np.array(codec.decode(mx.array(frames[None]), Carry(final=True))[0]))
    assert len(whole) > 30 * 44100
    assert_same_audio(joined(chunks), whole, "30 s streamed")


def test_any_chunking_and_interleaving_gives_the_same_audio(fish):
    text, options = "One here. Two there.", {"seed": 4, "max_frames": 8}
    whole = fish.synthesize(text, **options).samples
    ours, other = (
        fish.stream(text, first_chunk=1, chunk=3, **options),
        fish.stream(text, seed=5, first_chunk=1, chunk=1),
    )
    assert_same_audio(joined(chunk for chunk in ours if next(other, None) or True), whole)
    assert not np.array_equal(fish.synthesize(text, seed=5, max_frames=1).samples[:HOP], whole[:HOP])


def test_speech_that_never_stops_is_bounded_by_its_text_and_reported(fish):
    for text, frames in (("Eh?", 76), ("你好吗？", 112)):
        with saying(itertools.cycle(cases.codes(3))), pytest.warns(SpeechWarning, match=f"cut off at {frames} frames"):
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
        mock.patch.object(network, "encoder", wraps=network.encoder) as encoder,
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


def kept_turns(tts, text, stop_after=2, **options):
    """For each segment, the texts of the earlier turns in its prompt."""
    network, seen, first_code = network_of(tts), [], FishRules.first_code

    def opening(settings, turns):
        seen.append([turn.tokens.phonemes for turn in turns])
        return engine.Fish.embed_opening(network, settings, turns)

    def stopping(rules, hidden, step, key):
        return first_code(rules, hidden, step, key)[0], mx.array(step == stop_after)

    with (
        mock.patch.object(network, "embed_opening", opening),
        mock.patch.object(FishRules, "first_code", stopping),
        mock.patch.object(conversation, "_ENOUGH", 3),
    ):
        tts.synthesize(text, **options)
    return seen


def test_an_invented_voice_keeps_its_first_turns_and_no_more(fish):
    assert kept_turns(fish, "One. One. Two. Three.") == [[], ["One."], ["One.", "One."], ["One.", "One."]]
    assert kept_turns(fish, "One. Two.", max_frames=1) == [[], []]


def test_only_speakers_without_a_reference_are_kept(fish):
    text = "One. <|speaker:1|>Two. <|speaker:0|>Three."
    assert kept_turns(fish, text, **voice(1)) == [[], [], ["<|speaker:1|>Two."]]


def test_a_second_attempt_replaces_the_first_turn(fish):
    utterance = fish._begin({})
    (line,) = utterance.script.read("One.")
    for attempt in range(2):
        with saying(cases.codes(2 + attempt)):
            list(utterance.say(line, attempt))
    assert [turn.frames.shape[1] for turn in utterance.settings.memory["conversation"].turns] == [3]


def test_what_cannot_be_honoured_is_refused(fish, tmp_path):
    (tmp_path / "lexicon").write_text("tomato = /təmɑːtoʊ/")
    clip = voice(1)
    for options, cause in (
        ({"prephonemized": True}, "not phonemes"),
        ({"lexicon": tmp_path / "lexicon"}, "respelling"),
        ({"speed": 2}, "piper"),
        ({name: list(one) * 6 for name, one in clip.items()}, "at most 5"),
    ):
        with pytest.raises(InputError, match=cause):
            fish.synthesize("A tomato.", **options)
    with mock.patch.object(network_of(fish), "context", 100), pytest.raises(InputError, match="positions"):
        fish.synthesize("A tomato.")


@pytest.mark.parametrize("quantize", ["int4", "int8"])
def test_packed_weights_agree_with_expanded_ones(checkpoint, quantize):
    packed, expanded = (
        mlx_engines.load(checkpoint, quantize=quantize, packed=packed).synthesize(
            "Hi.", temperature=0, max_frames=3, **voice(1)
        )
        for packed in (True, False)
    )
    assert_same_audio(packed.samples, expanded.samples)


def test_the_command_line(bundle, tmp_path):
    voice(1)["voice_sample"][0].save(tmp_path / "clip.wav")
    cloning = ("--voice-sample", tmp_path / "clip.wav", "--voice-text", "A clip.") * 2
    result = speech(
        "speak", "[sigh] Hi.", "--model", bundle, *cloning, "--set", "max_frames=1", "-o", tmp_path / "o.wav"
    )
    assert result.status == 0, result.stderr
    audio = mlx_engines.read_audio(tmp_path / "o.wav")
    assert (audio.sample_rate, len(audio.samples)) == (44100, HOP)


def test_metal_can_run_every_graph(fish):
    network = network_of(fish)

    def everything(ids, samples, key):
        rules = FishRules(network.slow, network.fast, Sampler())
        codes = network.codec.quantizer.encode(network.encoder.step(samples, Carry()))
        x = mx.concatenate([network.slow.text(ids), network.slow.embed_frames(codes)], axis=1)
        hidden = network.slow.decoder(x, network.slow.decoder.new_caches())[:, -1:]
        code, stop = rules.first_code(hidden, 0, key)
        frame = complete_frame(network.fast.decoder, rules, hidden, code, mx.random.split(key, 10))
        return stop, network.codec.decode(frame, Carry())

    primitives = worker.run(lambda: trace(everything, mx.array([[1, 2]]), mx.zeros((1, HOP, 1)), mx.random.key(0)))
    assert len(primitives) > 1000
    assert refused_by_metal(primitives) == []


def test_the_exported_codec_follows_ours_past_its_window(fish, bundle, tmp_path):
    mlx_engines.export_coreml(bundle, output=tmp_path / "coreml")
    codes, codec = cases.codes(139)[None], network_of(fish).codec
    whole = worker.run(lambda: np.array(codec.decode(mx.array(codes), Carry(final=True))[0]))
    assert_same_audio(
        packages.decoded(packages.opened(tmp_path / "coreml"), "codec", {"codes": codes}), whole, "CoreML"
    )
