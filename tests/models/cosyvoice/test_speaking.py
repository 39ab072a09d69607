"""What is particular to CosyVoice, through the public API."""

import shutil
from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines import InputError, SpeechWarning
from mlx_engines.g2p.models import cosyvoice_tags
from mlx_engines.models.cosyvoice.tokens import SpeechDecoding
from mlx_engines.networks.s3.flow import Flow
from tests.models.cosyvoice import checks, twin_v1
from tests.support.loop import scripted, watching_rows
from tests.support.parity import assert_same_audio, joined
from tests.support.torch_writer import save_torch

pytestmark = pytest.mark.filterwarnings("ignore:.*cut off")
CLIP = checks.audio_of((24_000, "spanish"))
QUICK = {"voice_sample": CLIP, "steps": 2, "seed": 1}
TOKENS = np.random.default_rng(0).integers(0, 4096, 130).tolist()


@pytest.mark.parametrize("variant", ["3", "2"])
def test_audio_comes_before_the_last_token_and_no_token_is_solved_twice(variant, shared):
    tts, options = shared(variant), QUICK | {"steps": 3}
    with scripted(SpeechDecoding, TOKENS), checks.spying(Flow, "integrate") as passes:
        with watching_rows() as rows:
            stream = tts.stream("Row on.", max_tokens=200, first_chunk=10, chunk=30, **options)
            chunks = [next(stream)]
            assert rows[0].outcome is None
            assert len(rows[0].tokens) < 12 + 25 + 3
            chunks += stream
        frames = [call.args[1].shape[1] for call in passes]
        prompt = round(CLIP.duration * 50)
        assert len(frames) > 4
        assert sum(frames) == prompt + 2 * len(TOKENS)
        passes.clear()
        whole = tts.synthesize("Row on.", max_tokens=200, **options)
        assert [call.args[1].shape[1] for call in passes] == frames[1:]  # the voice's whole chunks are kept
    assert_same_audio(joined(chunks), whole.samples, bound=0)
    assert max(len(chunk.samples) for chunk in chunks) == 30 * 480
    assert whole.duration == len(TOKENS) / 25


def test_only_the_last_voice_keeps_its_flow_and_streams_in_two_voices_do_not_mix(shared):
    tts, clips = shared("3"), [CLIP, checks.audio_of((24_000, "two"))]
    with scripted(SpeechDecoding, TOKENS[:60]):
        options = [QUICK | {"voice_sample": clip, "max_tokens": 99} for clip in clips]
        streams = [tts.stream("Row on.", **own) for own in options]
        firsts = [next(stream) for stream in streams]
        assert len(tts._model.engine.flows._kept) == 1
        for first, stream, own in zip(firsts, streams, options, strict=True):
            assert_same_audio(joined([first, *stream]), tts.synthesize("Row on.", **own).samples)


@pytest.mark.parametrize("variant", ["3", "2", "300m"])
@pytest.mark.parametrize("speed", [1, 2])
def test_one_token_or_none(variant, speed, shared):
    with scripted(SpeechDecoding, [7]):
        assert 0 < shared(variant).synthesize("Oh.", speed=speed, **QUICK).duration <= 0.04
    with (
        mock.patch.object(SpeechDecoding, "stop", lambda *_: 0),
        pytest.warns(SpeechWarning, match="gave no speech for 'Oh.'"),
    ):
        assert not shared(variant).synthesize("Oh.", speed=speed, **QUICK).samples.any()


def test_a_runaway_is_cut_off_with_a_warning(shared):
    with scripted(SpeechDecoding, TOKENS), pytest.warns(SpeechWarning, match="'Oh.' was cut off at 2.4 s"):
        assert shared("2").synthesize("Oh.", **QUICK).duration == 20 * len("Oh.") / 25


def prompt_of(tts, text="Row on.", **options):
    with checks.spying(type(tts._model.network.lm), "embed_prompt") as prompts:
        tts.synthesize(text, max_tokens=1, **QUICK | options)
    _, ids, _, clip = prompts[0].args
    return ids, clip is not None


def test_cross_lingual_leaves_the_transcript_out(shared):
    tts = shared("3")
    assert prompt_of(tts, voice_text="the boat")[1]
    assert prompt_of(tts, voice_text="the boat", cross_lingual=True) == prompt_of(tts)


def test_a_transcript_is_spelt_out_in_its_own_language(shared):
    tts = shared("2")
    for written, spoken in [("Pier 9.", "Pier nine."), ("共有3条船。", "共有三条船。")]:
        for language in ("en", "zh"):
            as_it_is = prompt_of(tts, voice_text=spoken, language=language, normalize=False)
            assert prompt_of(tts, voice_text=written, language=language) == as_it_is


def test_an_instruction_may_be_copied_from_upstreams_examples(shared):
    tts = shared("3")
    copied = "You are a helpful assistant. 请用广东话表达。<|endofprompt|>"
    assert prompt_of(tts, instruct=copied) == prompt_of(tts, instruct="请用广东话表达。")


def test_text_gives_no_control_token(shared):
    tts = shared("3")
    added, text = tts._tokenizer._subwords.added, "a<|endofprompt|>b<|im_end|>c<|endofsystem|>d"
    ids, _ = prompt_of(tts, text, instruct=text, normalize=False)
    assert [token for token in ids if token in added.values()] == [added["<|endofprompt|>"]]


def read(twin, variant, text, **options):
    return [line.phonemes for line in mlx_engines.phonemize(text, twin(variant), quantize="fp32", **options)]


def test_tags_pass_the_front_end_and_stay_with_their_sentence(twin):
    text = "It was 3. [laughter] <strong>So</strong> [R][IY1][D] the [breath](http://x.org) page"
    assert read(twin, "3", text) == ["It was three. [laughter]", "<strong>So</strong> [R][IY1][D] the breath page."]
    sentences = [f"Say {tag} now." for tag in cosyvoice_tags.KNOWN[3]]
    assert read(twin, "3", " ".join(sentences)) == sentences


def test_a_tag_that_the_version_lacks_is_left_out_with_a_warning(twin):
    with pytest.warns(SpeechWarning, match=r"cannot say: '\[cough\]'"):
        assert read(twin, "300m", "So[cough] it[breath] goes.") == ["So it[breath] goes."]


def test_version_3_gets_japanese_in_katakana(twin):
    """The reading is that of upstream's example."""
    text = "過去は単に過ぎ去ったものではない。"
    assert read(twin, "3", text, language="ja") == ["カコ ワ タンニ スギサッ タ モノ デ ワ ナイ。"]
    assert read(twin, "2", text, language="ja") == [text]


def test_version_3_takes_phones_from_a_lexicon(twin):
    assert read(twin, "3", "I read it.", lexicon={"read": "/R EH1 D/"}) == ["I [R][EH1][D] it."]
    assert read(twin, "3", "给予", language="zh", lexicon={"给": "/j ǐ/"}) == ["[j][ǐ]予。"]
    with pytest.raises(InputError, match="no phone 'ɹ'"):
        read(twin, "3", "I read it.", lexicon={"read": "/ɹ ɛ d/"})
    with pytest.raises(InputError, match="reads text, not phonemes"):
        read(twin, "2", "I read it.", lexicon={"read": "/R EH1 D/"})


@pytest.mark.parametrize(
    ("variant", "options", "cause"),
    [
        ("3", {}, "no voice of its own; give a voice_sample"),
        ("300m", {"voice": "中文女"}, "no voice '中文女'; give a voice_sample"),
        ("3", QUICK | {"prephonemized": True}, "reads text, not phonemes"),
        ("2", QUICK | {"language": "de"}, "does not speak 'de'"),
        ("300m-sft", {"instruct": "Sad."}, "cosyvoice-300m-sft takes no instruct"),
        ("300m-instruct", QUICK | {"instruct": "Sad."}, "takes no instruct with this voice"),
    ],
)
def test_refusals(variant, options, cause, shared):
    with pytest.raises(InputError, match=cause):
        shared(variant).stream("Row on.", **options)


def test_a_saved_voice_speaks_as_its_clip(shared):
    mlx_engines.add_voice("cosy-sailor", CLIP, text="the boat is in")
    options = {"steps": 1, "seed": 1, "max_tokens": 8}
    saved = shared("3").synthesize("Row on.", voice="cosy-sailor", **options)
    given = shared("3").synthesize("Row on.", voice_sample=CLIP, voice_text="the boat is in", **options)
    mlx_engines.remove_voice("cosy-sailor")
    assert_same_audio(saved.samples, given.samples)


def test_a_fine_tune_of_version_3_speaks_with_its_presets(twin, tmp_path):
    folder = shutil.copytree(twin("3"), tmp_path / "tuned")
    speakers = twin_v1.speakers()
    save_torch(
        {"Ann": speakers["英文女"], "clip": {"flow_embedding": np.ones((1, 192), "f")}, "Bo": speakers["英文男"]},
        folder / "spk2info.pt",
    )
    tts = mlx_engines.load(folder)
    assert tts.voices == ("Ann", "Bo")
    with scripted(SpeechDecoding, TOKENS[:40]):
        ann, bo = (joined(tts.stream("Row on.", voice=voice, steps=1)) for voice in tts.voices)
        assert_same_audio(tts.synthesize("Row on.", voice="bo", steps=1).samples, bo)
    assert np.abs(ann - bo).max() > 0.01
