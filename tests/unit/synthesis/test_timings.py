"""Words with their times. `test_timings_reference.py` measures them against an independent aligner."""

import asyncio
import json
import threading
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mlx_engines
from mlx_engines import InputError
from mlx_engines.contract.events import Alignment, Chunk
from mlx_engines.synthesis.timings import token_ranges
from mlx_engines.tasks.narration import journal
from tests.support.commands import speech
from tests.support.parity import joined

TEXT = "# Hi\n\nIt costs *$3.50* for a 4 kg fish. Row on!"
WORDS = ["Hi", "It", "costs", "$3.50", "for", "a", "4 kg", "fish.", "Row", "on!"]
HEARD = "It costs $3.50 for a fish. Mind the tide."
HEARD_STARTS = [0.06, 0.22, 0.82, 2.8, 3.0, 3.1, 3.94, 4.34, 4.46]  # by wav2vec2, in Piper's speech with seed 1


@pytest.fixture(scope="module")
def twin(twin_bundle):
    return mlx_engines.load(twin_bundle)


def times(words):
    return np.array([(word.start, word.end) for word in words])


def streamed_words(chunks):
    """Checks that each word starts in its own chunk."""
    words, start = [], 0
    for chunk in chunks:
        assert all(start - 1e-6 <= word.start <= start + chunk.duration + 1e-6 for word in chunk.words)
        words, start = words + list(chunk.words), start + chunk.duration
    return words


def replaying(tts, change):
    """The engine's events, as `change` gives them again."""
    generate = tts._model.engine.generate
    return mock.patch.object(tts._model.engine, "generate", lambda job: change(*generate(job)))


def test_words_are_the_sources_and_hold_the_sound(piper):
    audio = piper.synthesize(TEXT, timings=True, seed=1)
    assert [word.text for word in audio.words] == [TEXT[slice(*word.span)] for word in audio.words] == WORDS
    assert (np.diff(times(audio.words).ravel()) >= 0).all()
    lengths = {word.text: word.end - word.start for word in audio.words}
    assert max(lengths, key=lengths.get) == "$3.50"
    inside = np.zeros(len(audio.samples), bool)
    for start, end in (times(audio.words) * audio.sample_rate).astype(int):
        inside[start:end] = True
    assert np.square(audio.samples[inside]).sum() > 0.9 * np.square(audio.samples).sum()
    plain = piper.synthesize(TEXT, seed=1)
    assert plain.words == ()
    np.testing.assert_array_equal(plain.samples, audio.samples)


def test_every_way_of_speaking_gives_the_same_times(twin):
    async def fragments():
        for char in TEXT:
            yield char

    async def gathered(text):
        return [chunk async for chunk in twin.astream(text, **options)]

    options = {"timings": True, "seed": 1, "first_chunk": 3, "chunk": 7}
    whole = twin.synthesize(TEXT, timings=True, seed=1).words
    for words in (
        streamed_words(twin.stream(TEXT, **options)),
        streamed_words(twin.stream(TEXT, **options, sample_rate=8000)),
        streamed_words(asyncio.run(gathered(TEXT))),
        streamed_words(asyncio.run(gathered(fragments()))),
        twin.synthesize_batch(["Oh.", TEXT], **options)[1].words,
    ):
        assert [(word.text, word.span) for word in words] == [(word.text, word.span) for word in whole]
        np.testing.assert_allclose(times(words), times(whole), atol=1e-3)


def test_times_follow_the_pause_and_the_speed(piper):
    def timed(**options):
        return times(piper.synthesize("Mind the tide. Row on.", timings=True, seed=1, **options).words)

    usual = timed(pause=0)
    np.testing.assert_allclose(timed(pause=2) - usual, [[0, 0]] * 3 + [[2, 2]] * 2, atol=1e-6)
    assert timed(pause=0, speed=0.5)[-1, 1] / usual[-1, 1] == pytest.approx(2, rel=0.15)


def test_a_growing_alignment_holds_a_chunk_only_until_its_words_have_ended(twin):
    def growing(alignment, *chunks):
        reached = 0
        for chunk in chunks:
            reached += len(chunk.samples)
            yield Alignment(tuple(end for end in alignment.ends if end <= reached))
            made.append(chunk)
            yield chunk

    made, text, options = [], "It costs a lot for a fish.", {"timings": True, "seed": 1, "first_chunk": 2, "chunk": 2}
    expected = list(twin.stream(text, **options))
    with replaying(twin, growing):
        stream = twin.stream(text, **options)
        chunks = [next(stream)]
        assert len(made) < len(expected) / 2
        chunks += stream
    np.testing.assert_array_equal(joined(chunks), joined(expected))
    np.testing.assert_allclose(times(streamed_words(chunks)), times(streamed_words(expected)), atol=1e-9)


def test_audio_that_ends_early_still_has_every_word(twin):
    def cut_off(alignment, *chunks):
        return [Alignment(alignment.ends[:5]), Chunk(np.zeros(alignment.ends[6], np.float32))]

    with replaying(twin, cut_off):
        audio = twin.synthesize("Row on now.", timings=True)
    assert [word.text for word in audio.words] == ["Row", "on", "now."]
    assert audio.words[0].start < audio.words[0].end == audio.words[-1].start == pytest.approx(audio.duration)


def test_an_engine_without_an_alignment_is_timed_by_whisper(piper):
    known = piper.synthesize(HEARD, timings=True, seed=1).words
    with replaying(piper, lambda alignment, *chunks: chunks):
        heard = streamed_words(piper.stream(HEARD, timings=True, seed=1, sample_rate=24_000))
    assert [(word.text, word.span) for word in heard] == [(word.text, word.span) for word in known]
    assert np.abs(times(heard) - times(known)).max() > 0.001
    for words in (known, heard):
        assert np.median(np.abs(times(words)[:, 0] - HEARD_STARTS)) <= 0.08


def test_an_engines_tags_and_lone_marks_are_no_words(twin):
    with mock.patch.object(twin, "_spec", replace(twin._spec, tags=r"\[\w+\]")):
        script = twin._begin({}).script
        (line,) = script.read("[sigh] Row [hm]on , now")
        assert [word.spoken.strip(" ,") for word in script.spoken_words(line)] == ["Row", "on", "now"]


def test_words_that_change_in_context_keep_their_places():
    # The second word loses a token, the third is not said, and the fourth has one changed.
    ids = [0, 1, 2, 0, 3, 0, 0, 7, 9, 0]
    ranges = token_ranges(ids, [[0, 1, 2, 0], [0, 3, 4], [0], [7, 8]], frozenset([0]))
    assert ranges == [range(1, 3), range(4, 5), range(5, 5), range(7, 9)]


@given(st.lists(st.integers(0, 4), max_size=20), st.lists(st.lists(st.integers(0, 4), max_size=4), max_size=6))
def test_ranges_are_in_order_whatever_the_tokens(ids, words):
    edges = [edge for own in token_ranges(ids, words, frozenset([0])) for edge in (own.start, own.stop)]
    assert len(edges) == 2 * len(words)
    assert [0, *edges, len(ids)] == sorted([0, *edges, len(ids)])


def test_the_command_writes_json(twin, twin_bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, command = 'Say "hi" to Zoë\\.', ["speak", "--model", str(twin_bundle), "--seed", "1", "-o", "a.wav"]
    speech(*command, text, "--timings", "a.json")
    words = json.loads((tmp_path / "a.json").read_text("utf-8"))["words"]
    expected = twin.synthesize(text, timings=True, seed=1).words
    assert [(word["text"], tuple(word["span"])) for word in words] == [(word.text, word.span) for word in expected]
    np.testing.assert_allclose([(word["start"], word["end"]) for word in words], times(expected), atol=1e-3)
    speech(*command, text, "--subtitles", "a.vtt", "--cue-line-length", "8")
    assert '\nSay "hi"\n' in (tmp_path / "a.vtt").read_text("utf-8")
    speech(*command, text, "--timings", "a.wav").assert_refused("a.wav")


def test_a_resumed_narration_has_all_its_words(twin, tmp_path, monkeypatch):
    def interrupt(progress):
        raise KeyboardInterrupt

    monkeypatch.setattr(journal, "WORTH_KEEPING", 1)
    (book := tmp_path / "book.md").write_text(TEXT)
    with pytest.raises(KeyboardInterrupt):
        mlx_engines.narrate(twin, book, tmp_path / "a.wav", timings=tmp_path / "a.json", seed=1, progress=interrupt)
    assert not (tmp_path / "a.json").exists()
    book.write_text("#" + TEXT)  # moves every span
    report = mlx_engines.narrate(twin, book, tmp_path / "a.wav", timings=True, resume=True)
    expected = twin.synthesize("#" + TEXT, timings=True, seed=1).words
    assert report.resumed == 1
    assert [word.span for word in report.words] == [word.span for word in expected]
    np.testing.assert_allclose(times(report.words), times(expected), atol=1e-9)


def test_timings_must_be_true_or_false(twin):
    with pytest.raises(InputError, match="timings must be true or false"):
        twin.synthesize("Oh.", timings="a.json")


def test_cancelling_drops_the_chunks_that_were_held(twin):
    cancel = threading.Event()
    with replaying(twin, lambda alignment, *chunks: [*chunks, alignment]):
        stream = twin.stream("Row on now.", timings=True, first_chunk=1, chunk=1, cancel=cancel)
        next(stream)
        cancel.set()
        assert list(stream) == []


def test_subtitles_are_cut_at_word_times(twin, tmp_path):
    text, limits = "The tide is out, so mind your step on the long green stones.", mlx_engines.CueLimits(14, 2)
    report = mlx_engines.narrate(
        twin, text, tmp_path / "a.wav", subtitles=tmp_path / "a.srt", cue_limits=limits, timings=True, seed=1
    )
    cues = [block.splitlines() for block in (tmp_path / "a.srt").read_text().strip().split("\n\n")]
    assert " ".join(line for cue in cues for line in cue[2:]) == text
    assert len(cues) > 2
    assert all(len(cue) <= 4 and max(map(len, cue[2:])) <= 14 for cue in cues)
    second = report.words[len(" ".join(cues[0][2:]).split())]
    assert float(cues[1][1][6:12].replace(",", ".")) == pytest.approx(second.start, abs=1e-3)
    with pytest.raises(InputError, match="subtitles"):
        mlx_engines.narrate(twin, text, tmp_path / "b.wav", cue_limits=limits)
