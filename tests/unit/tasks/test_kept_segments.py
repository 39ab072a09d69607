from pathlib import Path

import numpy as np
import pytest

import mlx_engines
from mlx_engines import InputError
from mlx_engines.synthesis.utterance import Utterance
from mlx_engines.tasks.narration import checking
from tests.models.omnivoice import twin as omnivoice

TEXT = "Go on. Ana left. No. Ask Ana."


@pytest.fixture(scope="module")
def twin(twin_bundle):
    return mlx_engines.load(twin_bundle)


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    """Each line that reaches the model, with the examples of an invented voice at that time."""
    monkeypatch.chdir(tmp_path)
    seen, job = [], Utterance.job

    def watched(utterance, line, attempt=0):
        seen.append((line.source, list(utterance.state_of(line).examples)))
        return job(utterance, line, attempt)

    monkeypatch.setattr(Utterance, "job", watched)
    return seen


@pytest.fixture
def spoken(twin, jobs):
    def narrate(text=TEXT, output="out.wav", tts=twin, **options):
        jobs.clear()
        mlx_engines.narrate(tts, text, output, **{"keep_segments": "kept"} | options)
        return [source for source, _ in jobs]

    return narrate


def entries():
    return sorted(Path("kept").rglob("*.kept"))


@pytest.mark.parametrize("batch_size", [1, 3])
def test_only_what_changed_is_spoken_and_the_result_is_that_of_a_fresh_run(spoken, batch_size):
    options = {"seed": 1, "batch_size": batch_size}
    assert len(spoken(**options)) == 4
    options |= {"lexicon": {"Ana": "Anya"}, "pause": 0.1}
    assert spoken(**options) == ["Ana left.", "Ask Ana."]
    assert spoken(f"Well. {TEXT}", **options) == ["Well."]
    spoken(f"Well. {TEXT}", "fresh.wav", keep_segments="other", **options)
    assert Path("out.wav").read_bytes() == Path("fresh.wav").read_bytes()


def test_another_manner_is_spoken_anew_and_pruning_keeps_only_the_last(spoken):
    assert (spoken("No."), spoken("No."), spoken("No.", loudness=-20)) == (["No."], [], [])
    for options in ({"seed": 1}, {"seed": 2}, {"voice": "bo"}, {"speed": 2}, {"sample_rate": 8000}):
        assert spoken("No.", **options) == ["No."]
    (mine := entries()[0].with_name("mine.kept")).touch()
    assert spoken("No.", voice="bo", prune_segments=True) == []
    assert len(entries()) == 2 and mine.exists()
    assert spoken("No.", voice="bo") == []


def test_recasting_a_part_speaks_only_its_lines(spoken):
    text = "Go on. We left.\n\nBO: No. [pause:1s]"
    assert len(spoken(text, cast={"BO": {"voice": "bo"}})) == 3
    assert spoken(text, cast={"BO": {"voice": "7"}}) == ["No."]
    assert not mlx_engines.read_audio("out.wav").samples[-22050:].any()


def test_damaged_entries_are_spoken_again(spoken):
    spoken(seed=1)
    before = Path("out.wav").read_bytes()
    cut, changed, swapped, whole = entries()
    cut.write_bytes(cut.read_bytes()[:-4])
    changed.write_bytes(changed.read_bytes()[:-4] + b"abcd")
    swapped.write_bytes(whole.read_bytes())
    assert len(spoken(seed=1)) == 3
    assert Path("out.wav").read_bytes() == before


def test_kept_words_move_with_the_text(twin, spoken):
    spoken("No.", seed=1)
    assert spoken("No.", seed=1, timings=True) == ["No."]  # it was kept without times
    kept, fresh = (
        mlx_engines.narrate(twin, "Go on. No.", "out.wav", seed=1, timings=True, keep_segments=folder)
        for folder in ("kept", "other")
    )
    assert (kept.resumed, fresh.resumed) == (1, 0)
    assert kept.words == fresh.words and kept.words[-1].span == (7, 10)


def test_an_interrupted_run_and_one_beside_it_share_their_work(twin, spoken):
    def stop(_):
        assert spoken("Go on. No.", "beside.wav") == ["No."]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        spoken(progress=stop, prune_segments=True)
    assert spoken(resume=True) == ["Ana left.", "Ask Ana."]


def test_a_journal_is_not_silently_passed_over(spoken):
    Path("out.wav.resume").mkdir()
    with pytest.raises(InputError, match="kept no segments"):
        spoken(resume=True)


def test_a_kept_segment_is_checked_once_and_not_spoken_again(spoken, monkeypatch):
    class Listener:
        name = "listener"

    heard = []
    monkeypatch.setattr("mlx_engines.transcription.recognizer.load_recognizer", lambda _: Listener)
    monkeypatch.setattr(checking, "best_take", lambda _, line, first, __: heard.append(line.source) or (first, {}))
    assert [spoken("No.", check=check) for check in (False, True, True)] == [["No."], [], []]
    assert heard == ["No."]


@pytest.mark.filterwarnings("ignore::mlx_engines.SpeechWarning")
def test_an_invented_voice_outlives_the_line_that_set_it(spoken, jobs, tmp_path):
    (tmp_path / "twin").mkdir()
    tts = mlx_engines.load(omnivoice.write(tmp_path / "twin"))
    options = {"tts": tts, "steps": 1, "speed": 3, "join_sentences": False}
    spoken("Go on. No.", **options)
    (first,) = jobs[1][1]
    assert spoken("Go up. No.", **options) == ["Go up."]
    followed = jobs[0][1][0]
    assert followed.tokens.ids == first.tokens.ids
    np.testing.assert_array_equal(followed.frames, first.frames)
    next(entry for entry in entries() if b'{"examples"' in entry.read_bytes()).unlink()
    assert spoken("Go up. No.", **options) == ["Go up.", "No."]  # not half in one voice and half in another
