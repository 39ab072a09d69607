"""Chatterbox as a user meets it."""

import json
import shutil
import sys
from pathlib import Path
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import mlx_engines
from mlx_engines.converters.models import chatterbox as converter
from mlx_engines.errors import CheckpointError, DependencyError, InputError, SpeechWarning
from mlx_engines.g2p.languages import pinyin
from mlx_engines.g2p.models import chatterbox as text
from mlx_engines.generation import prompts
from mlx_engines.models.chatterbox.generate import ChatterboxEngine
from mlx_engines.models.chatterbox.t3 import STOP
from mlx_engines.tasks.narration import journal
from tests.models.chatterbox.checks import clip, saying
from tests.models.chatterbox.twin_text import TAGS
from tests.support.commands import speech
from tests.support.parity import assert_same_audio, joined
from tests.support.torch_writer import save_torch
from tests.support.values import normal

TEXT = "Hello there."
QUICK = {"seed": 1, "steps": 1}


@pytest.mark.parametrize("watermark", [True, False])
def test_streamed_equals_whole(watermark, loaded):
    def takes(how, **sizes):
        with saying(*range(0, 3000, 100), STOP):
            return how(TEXT, watermark=watermark, **QUICK, **sizes)

    whole = takes(loaded().synthesize).samples
    assert len(whole) == 30 * 960
    for first, later in ((1, 3), (16, 64)):
        chunks = takes(lambda *args, **options: list(loaded().stream(*args, **options)), first_chunk=first, chunk=later)
        assert len(chunks) > 1
        assert len(chunks[0].samples) < (first + 6) * 480
        assert_same_audio(joined(chunks), whole, f"chunks of {first}, then {later}")


@pytest.mark.parametrize(
    ("options", "segments"),
    [({}, 2), ({"join_sentences": False}, 3), ({"pause": 0.5}, 3), ({"stream": True}, 3), ({"subtitles": "a.srt"}, 3)],
)
def test_narration_to_a_file_joins_short_sentences_after_the_first(loaded, options, segments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with saying(5, STOP), mock.patch.object(ChatterboxEngine, "_speech", return_value=[5]):
        assert mlx_engines.narrate(loaded(), "Hi. Yes. No.", "a.wav", **QUICK, **options).segments == segments


def test_a_narration_that_did_not_join_sentences_resumes_without_joining(loaded, tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "WORTH_KEEPING", 1)
    arguments = loaded(), "Hi. Yes. No.", tmp_path / "a.wav"
    with saying(5, STOP), mock.patch.object(ChatterboxEngine, "_speech", return_value=[5]):
        with pytest.raises(KeyboardInterrupt), pytest.warns(SpeechWarning, match="no unfinished"):
            stop = mock.Mock(side_effect=[None, KeyboardInterrupt])
            mlx_engines.narrate(*arguments, resume=True, join_sentences=False, progress=stop, **QUICK)
        report = mlx_engines.narrate(*arguments, resume=True, **QUICK)
    assert (report.resumed, report.segments) == (2, 3)


def test_a_voice_is_prefilled_once_for_each_exaggeration(twin):
    tts, cloned = mlx_engines.load(twin(), quantize="fp32"), {"voice_sample": clip()}
    counts = []
    with mock.patch.object(prompts, "prefill", wraps=prompts.prefill) as prefill, pytest.warns(SpeechWarning):
        for options in ({}, {"cfg_weight": 0}, {"exaggeration": 1}, cloned, cloned):
            tts.synthesize("One. Two.", max_tokens=2, **QUICK, **options)
            counts.append(prefill.call_count)
    assert counts == [1, 1, 2, 3, 3]


def test_the_vocoder_streams_from_its_first_frame_at_any_length(loaded):
    engine, key = loaded()._model.engine, mx.random.key(0)
    for frames in (1, 2, 3, 9, 17):
        mel = mx.array(normal("mel", (1, frames, 80)))
        (whole,) = engine.vocode(mel, key, [frames])
        assert whole.shape == (480 * frames,)
        assert_same_audio(np.concatenate(list(engine.vocode(mel, key, [1] * frames))), whole)


def test_the_watermark_keeps_every_length_and_leaves_silence_silent(loaded):
    perth, samples = loaded()._model.network.perth, clip().samples
    for length in (480, 960, 1440, 1920, 5000):
        whole = np.concatenate(list(perth.mark([samples[-length:]], 24_000)))
        assert len(whole) == length
        assert_same_audio(np.concatenate(list(perth.mark(np.array_split(samples[-length:], 7), 24_000))), whole)
    assert not np.concatenate(list(perth.mark([np.zeros(4800, np.float32)], 24_000))).any()


def test_each_input_changes_the_audio(loaded):
    changes = [{}, {"seed": 2}, {"exaggeration": 2}, {"cfg_weight": 0}, {"cfg_weight": 2}, {"temperature": 0}]
    changes += [{"top_k": 3}, {"steps": 2}, {"watermark": False}]
    changes += [{"voice_sample": clip(pitch=100)}, {"voice_sample": clip(pitch=220)}]
    takes = [loaded().synthesize(TEXT, **QUICK | change).samples[:9600] for change in changes]
    for i, take in enumerate(takes):
        assert all(np.abs(take - other).max() > 1e-3 for other in takes[:i]), changes[i]
    assert np.array_equal(loaded().synthesize(TEXT, **QUICK).samples[:9600], takes[0])


def test_each_part_of_a_voice_responds_to_the_clip(loaded):
    low, high = (loaded()._model.network.cloner.clone(clip(pitch=pitch)) for pitch in (100, 220))
    for name in low:
        assert mx.abs(low[name] - high[name]).max() > 0.05 * mx.abs(low[name]).max(), name


def test_a_tiny_temperature_is_greedy(loaded):
    tiny, greedy = (loaded().synthesize(TEXT, temperature=value, **QUICK).samples for value in (1e-30, 0))
    assert_same_audio(tiny, greedy)


def test_a_runaway_is_bounded_by_its_text_and_reported(loaded):
    with (
        saying(5),
        mock.patch.object(ChatterboxEngine, "vocode", lambda _, mel, *__: [np.zeros(480 * mel.shape[1], "f")]),
    ):
        with pytest.warns(SpeechWarning, match=r"'Oh\.' was cut off at 5\.0 s: it reached its limit"):
            assert loaded().synthesize("Oh.", watermark=False, **QUICK).duration < 5
        with pytest.warns(SpeechWarning, match="cut off at 0.1 s"):
            assert loaded().synthesize("Oh.", max_tokens=3, **QUICK).duration == 0.12


@pytest.mark.parametrize(("tokens", "heard"), [((7, 7, 7, 7, 9, 9), 5), ((7, 8), 1), ((7,), 1)])
def test_multilingual_speaks_through_repeats_and_drops_its_last_token(tokens, heard, loaded):
    tts, options = loaded("multilingual-v3"), {"language": "de", **QUICK}
    with saying(*tokens, STOP):
        whole = tts.synthesize("Guten Morgen, Anna.", **options).samples
    with saying(*tokens, STOP):
        streamed = joined(tts.stream("Guten Morgen, Anna.", first_chunk=1, chunk=1, **options))
    assert len(whole) == heard * 960
    assert_same_audio(streamed, whole)


def test_a_bundle_that_stores_the_old_penalty_gets_the_new_one(twin, loaded, tmp_path, monkeypatch):
    monkeypatch.setitem(converter._GUIDED, "repetition_penalty", 2.0)
    mlx_engines.convert("chatterbox", twin("multilingual-v3"), output=tmp_path / "old", quantize="fp32")
    monkeypatch.undo()
    assert json.loads((tmp_path / "old/config.json").read_text())["defaults"]["repetition_penalty"] == 2
    old, new = (tts._model.network.config for tts in (mlx_engines.load(tmp_path / "old"), loaded("multilingual-v3")))
    assert old.defaults == new.defaults


def test_a_folder_with_both_multilingual_releases_gives_the_one_that_is_named(twin, tmp_path):
    both = shutil.copytree(twin("multilingual"), tmp_path / "both")
    v3 = Path(shutil.copy(twin("multilingual-v3") / "t3_mtl23ls_v3.safetensors", both))
    assert converter._locate(both)["t3"].name == "t3_mtl23ls_v2.safetensors"
    assert converter._locate(v3)["t3"] == v3


def test_no_speech_is_reported(loaded):
    with saying(7000, STOP), pytest.warns(SpeechWarning, match="no speech"):
        assert not loaded().synthesize(TEXT, **QUICK).samples.any()


def test_text_does_not_become_control_tokens(loaded):
    def ids(variant, text):
        return loaded(variant)._tokenizer.encode([text], "en").ids

    for variant in ("english", "multilingual"):
        added = loaded(variant)._tokenizer._bpe.added
        opening = 1 + (variant == "multilingual")
        spelt = ids(variant, "A[STOP][START][SPACE][UNK][laughter][fr][cj_a]")[opening:-1]
        assert len(spelt) > 30
        assert not set(spelt) & set(added.values())
    bpe = loaded("turbo")._tokenizer._bpe
    special = {*bpe.added.values(), bpe.id_of("<|endoftext|>")}
    assert special & set(ids("turbo", f"A <|endoftext|> {' '.join(TAGS)}")) == {bpe.added[tag] for tag in TAGS}


def test_tags_survive_the_front_end_and_what_cannot_be_said_is_reported(twin, loaded):
    (tokens,) = mlx_engines.phonemize("Well [clear throat] it is *2*", model=twin("turbo"), quantize="fp32")
    assert tokens.phonemes == "Well [clear throat] it is two."
    assert loaded("turbo")._tokenizer._bpe.added["[clear throat]"] in tokens.ids
    with pytest.warns(SpeechWarning, match="世"):
        (tokens,) = mlx_engines.phonemize("Hi 世.", model=twin(), quantize="fp32")
    assert 1 not in tokens.ids
    for nothing in ('"', "世界"):
        with pytest.raises(InputError, match="nothing to speak"):
            loaded().synthesize(nothing)


@pytest.mark.parametrize(
    "segments",
    [
        ["That is funny. [laugh]"],
        ["Funny! [laugh] [clear throat]", "Now to work."],
        ["Fine. [sigh]", "[angry] Go away."],
        ["Go away. [angry] [cough]"],
        ["[whispering] One.", "[Two] three.", "[laughter] Four."],
    ],
)
def test_a_trailing_tag_stays_with_its_sentence(segments, twin):
    for given in (" ".join(segments), list(" ".join(segments))):
        found = mlx_engines.phonemize(given, model=twin("nano"), quantize="fp32")
        assert [tokens.phonemes.rstrip(".") for tokens in found] == [segment.rstrip(".") for segment in segments]


def test_chinese_without_its_extra_is_spoken_unseparated_with_a_warning(loaded, monkeypatch):
    tokenizer = loaded("multilingual-v3")._tokenizer
    space, separated = tokenizer._bpe.added["[SPACE]"], tokenizer.encode(["你好世界。"], "zh").ids
    assert separated.count(space) == 2
    monkeypatch.setitem(sys.modules, "jieba", None)
    monkeypatch.setattr(text, "word_splitter", pinyin.word_splitter.__wrapped__)
    with pytest.warns(SpeechWarning, match=r"not separated.*\[zh\]"):
        assert list(tokenizer.encode(["你好世界。"], "zh").ids) == [token for token in separated if token != space]


def test_kanji_without_their_extra_name_it(loaded, monkeypatch):
    monkeypatch.setitem(sys.modules, "pykakasi", None)
    text._kakasi.cache_clear()
    assert loaded("multilingual")._tokenizer.encode(["ひらがな"], "ja").ids
    with pytest.raises(DependencyError, match=r"\[kakasi\]"):
        loaded("multilingual").synthesize("今日", language="ja")


@pytest.mark.parametrize("variant", ["turbo", "nano"])
def test_what_a_variant_cannot_do_is_refused(variant, loaded):
    for options, cause in (
        ({"exaggeration": 1}, "chatterbox-english"),
        ({"cfg_weight": 1}, "cannot honour cfg_weight"),
        ({"voice_sample": clip(seconds=4)}, "needs 5 to 60 s"),
        ({"language": "de"}, "does not speak"),
    ):
        with pytest.raises(InputError, match=cause):
            loaded(variant).stream(TEXT, **options)


def test_the_command_clones_from_a_file_and_from_the_library(twin, tmp_path):
    clip(44_100, 1.5).save(tmp_path / "me.flac")
    common = ("speak", TEXT, "--model", twin(), "--quantize", "fp32", "--seed", 1, "--set", "steps=1", "-o", "-")
    assert speech("voices", "add", "chatty", tmp_path / "me.flac").status == 0
    try:
        choices = ((), ("--voice-sample", tmp_path / "me.flac"), ("--voice", "chatty"), ("--voice", "chatty"))
        built_in, sample, saved, cached = (speech(*common, *choice) for choice in choices)
    finally:
        speech("voices", "remove", "chatty")
    assert sample.status == 0, sample.stderr
    assert built_in.data != sample.data == saved.data == cached.data


def _edit(path, **changes):
    tensors = load_file(path) | changes
    save_file({name: value for name, value in tensors.items() if value is not None}, path)


def _voice(path, token=1, frames=4):
    t3 = {"speaker_emb": normal("a", (1, 256)), "cond_prompt_speech_tokens": np.array([[token]])}
    gen = {
        "prompt_token": np.array([[1, 2]]),
        "prompt_feat": normal("b", (1, frames, 80)),
        "embedding": normal("c", (1, 192)),
    }
    save_torch({"t3": t3, "gen": gen}, path)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("conds.pt", lambda path: path.unlink(), "lacks conds.pt"),
        ("conds.pt", lambda path: _voice(path, token=6561), "not a prompt"),
        ("conds.pt", lambda path: _voice(path, frames=9), "9 mel frames for 2 tokens"),
        ("tokenizer.json", lambda path: path.write_text("{"), "damaged"),
        ("tokenizer.json", lambda path: path.write_text("[]"), "damaged"),
        ("tokenizer.json", lambda path: path.write_text(path.read_text().replace("START", "GO")), "not Chatterbox's"),
        ("t3_cfg.safetensors", lambda path: path.rename(path.with_stem("t3_unknown")), "t3_turbo_v1"),
        ("t3_cfg.safetensors", lambda path: _edit(path, extra=np.ones(1, "f")), "does not know: extra"),
        ("s3gen.safetensors", lambda path: _edit(path, **{"mel2wav.conv_pre.bias": None}), "conv_pre.bias is missing"),
        ("ve.safetensors", lambda path: _edit(path, **{"proj.bias": np.ones(3, "f")}), "has the shape"),
    ],
)
def test_a_damaged_checkpoint_is_refused(name, damage, cause, twin, tmp_path):
    damage(shutil.copytree(twin(), tmp_path / "copy") / name)
    with pytest.raises(CheckpointError, match=cause):
        mlx_engines.convert("chatterbox", tmp_path / "copy", output=tmp_path / "bundle", quantize="fp32")
    assert not (tmp_path / "bundle").exists()
