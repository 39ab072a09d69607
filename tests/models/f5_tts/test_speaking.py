"""What the model is given for a text: its frames, its ids and its clip. And what is given back."""

from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines import Audio, InputError, SpeechWarning
from mlx_engines.g2p.models import f5_tts as g2p
from mlx_engines.models.f5_tts import generate
from mlx_engines.models.f5_tts.features import with_pause
from mlx_engines.models.f5_tts.model import TextEmbedding
from mlx_engines.networks.dit import DiT
from mlx_engines.networks.vocos import Vocos
from tests.models.f5_tts import cases
from tests.models.f5_tts.watching import first_arguments
from tests.support.parity import assert_same_audio, joined

RATE = 24_000 / 256  # frames a second


@pytest.fixture(scope="module")
def voice(clips):
    return {"voice_sample": clips["loud"], "voice_text": cases.TRANSCRIPT, "steps": 1, "seed": 1}


@pytest.fixture
def flows(tts, monkeypatch):
    """Each flow's text and seconds, in place of solving it."""
    noted = []

    def solve(model, mel, ids, options, key):
        noted.append(
            SimpleNamespace(text="".join(tts._tokenizer.tokens[id] for id in ids), seconds=mel.shape[1] / RATE)
        )
        return [mel]

    monkeypatch.setattr(generate, "solve", solve)
    return noted


def test_it_needs_a_clip(tts):
    with pytest.raises(InputError, match=r"no built-in voice.*1 to 12 s"):
        tts.stream("Hello.")


def test_a_saved_voice_equals_its_clip_and_whisper_stands_in_for_a_transcript(tts, voice, clips):
    expected = tts.synthesize("Mind the step.", **voice).samples
    mlx_engines.add_voice("f5 ferry", clips["loud"])
    with pytest.warns(SpeechWarning, match="Whisper's is used"):
        found = tts.synthesize(
            "Mind the step.", voice="f5 ferry", transcriber=lambda _: cases.TRANSCRIPT, steps=1, seed=1
        )
    mlx_engines.remove_voice("f5 ferry")
    np.testing.assert_array_equal(found.samples, expected)


def test_the_speech_follows_every_input(tts, voice, clips):
    plain = tts.synthesize("Mind the step.", **voice | {"steps": 2}).samples
    samples = mlx_engines.read_audio(clips["loud"]).samples
    other_clip = Audio(np.diff(samples, prepend=np.float32(0)) + samples, 24_000)
    changes = [{"voice_text": "The berry leaves at soon."}, {"voice_sample": other_clip}, {"guidance": 1}, {"sway": 0}]
    for text, change in [("Find the stop.", {}), *(("Mind the step.", own) for own in changes)]:
        other = tts.synthesize(text, **voice | {"steps": 2} | change).samples
        assert np.abs(other[:20_000] - plain[:20_000]).max() > 1e-3, change


@pytest.mark.parametrize(("guidance", "rows"), [(2, 2), (0, 1)])
def test_both_branches_go_in_one_batch_and_the_text_is_embedded_once(tts, voice, guidance, rows):
    with (
        first_arguments(TextEmbedding) as texts,
        mock.patch.object(DiT, "__call__", autospec=True, side_effect=DiT.__call__) as dit,
    ):
        tts.synthesize("Mind the step.", **voice | {"steps": 3, "guidance": guidance})
    assert [len(text) for text in texts] == [rows]
    assert [len(call.args[2]) for call in dit.call_args_list] == [rows] * 3


def test_a_segment_is_heard_before_the_next_is_solved_and_the_stream_equals_the_whole(tts, voice):
    text = "Mind the step. The tide is out."
    with first_arguments(TextEmbedding) as texts:
        chunks = tts.stream(text, **voice)
        first = next(chunks)
        assert (len(texts), len(first.samples)) == (1, tts.engine.first_chunk * 256)
        assert_same_audio(joined([first, *chunks]), tts.synthesize(text, **voice).samples)


def test_no_sound_of_the_clip_reaches_the_vocoder(tts, voice, clips):
    """Even from one that is cut off in a word. The one frame of it that is decoded is silence."""
    clip = mlx_engines.read_audio(clips["loud"])
    with first_arguments(Vocos) as mels:
        tts.synthesize("Mind the step.", **voice | {"voice_sample": Audio(clip.samples[:28_800], 24_000)})
    (mel,) = mels
    assert np.abs(clip.samples[28_500:28_800]).max() > 0.1
    np.testing.assert_allclose(mel[0, 0], np.log(1e-5), rtol=1e-6)
    assert (mel[0, 1:].std(axis=1) > 0.1).all()


@pytest.mark.parametrize(
    ("transcript", "text", "given"),
    [
        ("The ferry leaves", "Go.", "The ferry leaves.  Go."),
        ("At 9.  Or not.", "It is 2.", "At nine. Or not.  It is two."),
        ("9点开。", "I go.", " jiu3 dian3 kai1。 I go."),
    ],
)
def test_the_transcript_is_spelt_in_its_own_language_and_closed(tts, voice, flows, transcript, text, given):
    tts.synthesize(text, **voice | {"voice_text": transcript})
    assert [flow.text for flow in flows] == [given]


@pytest.mark.parametrize("text", ["I", "No.", "Thank you."])
@pytest.mark.parametrize("speed", [1, 2])
def test_a_short_text_is_not_squeezed(tts, voice, flows, text, speed):
    assert tts.synthesize(text, **voice, speed=speed).duration == pytest.approx(1 / speed, abs=0.02)


def test_speed_scales_the_length(tts, voice, flows):
    text = "Nobody expected the bridge to last another winter."
    slow, plain, fast = (tts.synthesize(text, **voice, speed=speed).duration for speed in (0.5, 1, 2))
    assert (slow / plain, fast / plain) == pytest.approx((2, 0.5), abs=0.02)


@pytest.mark.parametrize(
    ("text", "most", "endings"),
    [("we wait by the old gate, " * 7 + "and go.", 22, ",."), ("wait " * 38 + "on.", 30, "t."), ("m" * 190, 30, "m")],
    ids=["clauses", "words", "letters"],
)
def test_slow_speech_is_cut_to_fit_beside_the_clip_and_loses_nothing(tts, voice, flows, text, most, endings):
    tts.synthesize(text, **voice, speed=0.3)
    said = [flow.text.removeprefix(f"{cases.TRANSCRIPT}  ") for flow in flows]
    assert len(said) == 2
    assert ("" if endings == "m" else " ").join(said) == text
    assert all(flow.seconds <= most and flow.text[-1] in endings for flow in flows)


def test_no_transcript_makes_a_flow_longer_than_the_model_knows(tts, voice, flows, clips):
    with pytest.warns(SpeechWarning, match="seems too short"):
        tts.synthesize(
            "a" + "!?" * 40, **voice | {"voice_sample": clips["long"], "voice_text": "O", "normalize": False}
        )
    assert [flow.seconds for flow in flows] == [pytest.approx(30, abs=0.02)]
    with pytest.raises(InputError, match="transcript is too long"):
        tts.synthesize("Go.", **voice | {"voice_text": "a" * 400})


def test_a_faint_clip_keeps_its_words(clips):
    clip = mlx_engines.read_audio(clips["loud"])
    faint = with_pause(Audio(clip.samples / 50, clip.sample_rate))
    assert faint.duration == pytest.approx(with_pause(clip).duration, abs=0.05)


def test_what_the_vocabulary_lacks_is_reported(tts, voice, flows):
    with pytest.warns(SpeechWarning, match="cannot say: 'ж'"):
        tts.synthesize("Say жe.", **voice)
    with pytest.raises(InputError, match=r"nothing to speak in the text.*ж"):
        tts.synthesize("жж.", **voice)
    with pytest.raises(InputError, match=r"nothing to speak in the transcript.*ж"):
        tts.synthesize("Go.", **voice | {"voice_text": "жж"})


def test_a_lexicon_can_give_pinyin(tts, voice, flows):
    tts.synthesize("一行人", **voice, language="zh", lexicon={"行": "/<hang2>/"})
    assert flows[0].text.split()[-2:] == ["hang2", "ren2"]


def test_english_needs_no_extra(tts):
    with mock.patch.multiple(g2p, library=None, word_splitter=None):
        assert tts._tokenizer.encode([cases.TEXTS[0], cases.TEXTS[2]], "en").ids
