"""What is particular to VoxCPM: its voices, instructions, streams and limits."""

import threading
import warnings
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines import Audio, InputError, SpeechWarning
from mlx_engines.g2p.models.voxcpm import instructed, joined
from mlx_engines.generation.loop import Step
from mlx_engines.models.voxcpm import tokens, voices
from mlx_engines.tasks.narration import journal
from tests.models.voxcpm import cases
from tests.support import parity
from tests.support.loop import exactly, watching_rows
from tests.support.parity import assert_same_audio

QUICK = {"seed": 1, "steps": 2}
CLIP = Audio(cases.clip(16_000, 1.1), 16_000)
THREE = "The boat is on. Oh, the tide. Row."


@pytest.fixture(autouse=True)
def quiet():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*cut off", SpeechWarning)
        yield


def stopping_after(patches):
    def stop(self, row, step):
        row.patches.append(step.extra)
        return 1 if len(row.patches) == patches else None

    return mock.patch.object(tokens.PatchDecoding, "stop", stop)


def say(tts, text="Row on.", **options):
    return tts.synthesize(text, **{**QUICK, "max_frames": 2, **options}).samples


def test_thirty_seconds_streamed_equal_the_whole(models):
    """The patches are noise, to save the time of making them."""

    def step(self, batch):
        return [Step(mx.array([0]), mx.array(cases.noise((1, *self.model.patch_shape), batch.rows[0].steps)))]

    tts = models("0.5b")
    with exactly(375), mock.patch.object(tokens.PatchDecoding, "step", step):
        whole = say(tts, first_chunk=375)
        chunks = list(tts.stream("Row on.", **QUICK))
    assert len(whole) >= 30 * tts.sample_rate
    assert [chunk.duration for chunk in chunks[:3]] == [0.16, 0.32, 0.32]
    assert_same_audio(parity.joined(chunks), whole, "30 s", bound=1e-5)


@pytest.mark.parametrize("variant", ["1.5", "0.5b"])
def test_version_1_streams_a_clone_and_batches_it_as_it_speaks_it_whole(models, variant):
    tts, options = models(variant), {**QUICK, "voice_sample": CLIP, "voice_text": "The boat.", "max_frames": 3}
    whole = say(tts, **options)
    assert_same_audio(parity.joined(tts.stream("Row on.", first_chunk=1, chunk=1, **options)), whole)
    assert_same_audio(tts.synthesize_batch(["Oh, the tide is on.", "Row on."], **options)[1].samples, whole)


def test_every_input_changes_the_sound(tts):
    cloned = {"voice_sample": CLIP}
    changes = [{}, {"seed": 2}, {"steps": 3}, {"cfg_scale": 1}, {"instruct": "sad"}, {"instruct": "glad"}, cloned]
    changes += [
        cloned | {"voice_text": "The boat."},
        cloned | {"voice_text": "The tide."},
        cloned | {"instruct": "sad"},
    ]
    takes = [say(tts, **own) for own in changes] + [say(tts, "Row in.")]
    assert min(np.abs(one - other).max() for index, one in enumerate(takes) for other in takes[:index]) > 1e-3


def test_a_take_that_runs_away_is_cut_off_and_reported_and_sets_no_voice(tts):
    with stopping_after(None), watching_rows() as rows, pytest.warns(SpeechWarning, match="cut off at 28 frames"):
        audio = tts.synthesize("A.\n\nA.", pause=0, **QUICK)
    assert audio.duration == pytest.approx(2 * 28 * 0.16)  # three tokens each
    assert [len(row.tail) for row in rows] == [0, 0]


def test_the_first_five_seconds_set_the_voice_and_then_the_prompt_stops_growing(tts):
    with stopping_after(16), mock.patch.object(voices, "InventedVoice", wraps=voices.InventedVoice) as invented:
        tts.synthesize(f"{THREE} Row on.", **QUICK)
    assert [len(call.args[1]) for call in invented.call_args_list][-1] == invented.call_count == 2


def test_a_batch_keeps_the_voice_as_one_sentence_at_a_time_does(tts):
    with stopping_after(4), mock.patch.object(voices, "ENOUGH_SECONDS", 0.5):
        assert_same_audio(say(tts, THREE, max_frames=5, batch_size=3), say(tts, THREE, max_frames=5))


@pytest.mark.parametrize("options", [{}, {"instruct": "an old man"}])
def test_a_resumed_narration_keeps_its_voice(tts, tmp_path, options):
    def narrate(name, **more):
        return mlx_engines.narrate(tts, text, tmp_path / name, **QUICK, **options, **more)

    cancel, text = threading.Event(), tmp_path / "text.txt"
    text.write_text(THREE)
    with stopping_after(4), mock.patch.object(journal, "WORTH_KEEPING", 1):
        narrate("whole.wav")
        with pytest.raises(mlx_engines.SpeechError, match="cancelled"):
            narrate("cut.wav", cancel=cancel, progress=lambda _: cancel.set())
        assert narrate("cut.wav", resume=True).resumed == 1
    whole, resumed = (mlx_engines.read_audio(tmp_path / name).samples for name in ("whole.wav", "cut.wav"))
    assert_same_audio(resumed, whole)


def test_a_saved_voice_speaks_as_its_clip_and_is_encoded_once(tts, twins):
    mlx_engines.add_voice("voxcpm-rower", CLIP, text="The boat.", replace=True)
    expected = say(tts, voice_sample=CLIP, voice_text="The boat.")
    assert_same_audio(say(mlx_engines.load(twins(), quantize="fp32"), voice="voxcpm-rower"), expected)
    with mock.patch.object(voices, "encode", side_effect=AssertionError):
        assert_same_audio(say(mlx_engines.load(twins(), quantize="fp32"), voice="voxcpm-rower"), expected)
    mlx_engines.remove_voice("voxcpm-rower")


def test_version_1_has_a_clip_transcribed_and_version_2_does_not(models):
    with pytest.warns(SpeechWarning, match="needs the sample's transcript"):
        heard = say(models("0.5b"), voice_sample=CLIP, transcriber=lambda _: "A tide.")
    assert_same_audio(heard, say(models("0.5b"), voice_sample=CLIP, voice_text="A tide."))
    say(models("2"), voice_sample=CLIP, transcriber=mock.Mock(side_effect=AssertionError))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"instruct": "sad"}, "voxcpm1.5 cannot honour instruct; use the model voxcpm2"),
        ({"cross_lingual": True}, "cannot honour cross_lingual"),
        ({"language": "de"}, "does not speak"),
        ({"prephonemized": True}, "phonemes in braces"),
        ({"steps": 1}, "steps must be"),  # the first is skipped, which would leave noise
    ],
)
def test_what_is_refused(models, options, cause):
    with pytest.raises(InputError, match=cause):
        models("1.5").stream("Row on.", **options)


@pytest.mark.parametrize(
    ("transcript", "both"), [("It is.", "It is.Row"), ("it is", "it is Row"), ("да", "да Row"), ("你好", "你好Row")]
)
def test_a_transcript_does_not_fuse_with_the_text(transcript, both):
    assert joined(transcript, "Row") == both


def test_an_instruction_stays_inside_its_parentheses():
    assert [instructed(own, "Row") for own in ("(sad)", " a man\n（old） ", "()")] == [
        "(sad)Row",
        "(a man old)Row",
        "Row",
    ]


def test_sounds_and_phonemes_reach_the_model_and_control_tokens_do_not(twins):
    def read(text, **options):
        return mlx_engines.phonemize(text, twins(), quantize="fp32", **options)

    text = "Say {HH AH0 L OW1} 2 times. [laughing] Then {ni3}{hao3} [Question-ah]?"
    said = ["Say {HH AH0 L OW1} two times. [laughing]", "Then {ni3}{hao3} [Question-ah]?"]
    assert [own.phonemes for own in read(text)] == said
    lexicon = {"tomato": "/T AH0 M EY1 T OW2/", "hello": "/ni3 hao3/", "potato": "/pəteɪtoʊ/"}
    assert read("A tomato's hello.", lexicon=lexicon)[0].phonemes == "A {T AH0 M EY1 T OW2}'s {ni3}{hao3}."
    with pytest.raises(InputError, match="cannot pronounce /pəteɪtoʊ/"):
        read("Say potato.", lexicon=lexicon)
    assert min(read("a <s> b </s> <|audio_start|>", normalize=False)[0].ids) > 104
