"""Against transformers itself."""

import numpy as np
import pytest

import mlx_engines
from tests.models.whisper.cases import CLIPS, SENTENCES, STEERED
from tests.models.whisper.checks import (
    checkpoint,
    end_to_end,
    greedy_tokens,
    spoken_clips,
    steered_tokens,
    word_time_errors,
)
from tests.support.environments import PIPER
from tests.support.parity import check_committed
from tests.support.word_starts import wav2vec2_starts

pytestmark = pytest.mark.reference


def reference(folder, command, *arguments):
    PIPER.run("tests.models.whisper.reference", command, folder / "out.npz", *arguments)
    return dict(np.load(folder / "out.npz"))


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for number, clip in enumerate(spoken_clips()):
        clip.save(folder / f"{number:02}.wav")
    return sorted(folder.iterdir())


def test_committed_outputs(tmp_path, regenerate):
    check_committed("whisper-tiny", reference(tmp_path, "modules", checkpoint("whisper-tiny")), regenerate)
    check_committed("spectra", reference(tmp_path, "spectra"), regenerate)


def test_committed_words_prompts_and_translations(tmp_path, regenerate):
    folder = checkpoint("whisper-tiny")
    fresh = reference(tmp_path, "words", folder, *CLIPS) | reference(tmp_path, "steered", folder)
    check_committed("whisper-words", fresh | reference(tmp_path, "warping"), regenerate)


@pytest.mark.parametrize("name", ["whisper-tiny", "whisper-base"])
def test_word_times(name, clips, tmp_path):
    long, audio = tmp_path / "long.wav", map(mlx_engines.read_audio, clips[:16:2])
    end_to_end(*(piece for clip in audio for piece in (clip, 0.5))).save(long)
    paths, recognizer = [*clips[: len(SENTENCES)], long], mlx_engines.load_recognizer(name, quantize="fp32")
    theirs = reference(tmp_path, "words", checkpoint(name), *paths)
    errors = np.concatenate(
        [word_time_errors(recognizer, path, theirs[f"words.{n}"], theirs[f"times.{n}"]) for n, path in enumerate(paths)]
    )
    print(f"{name}: {len(errors) // 2} words, at most {errors.max() * 1000:.0f} ms apart")
    assert errors.max() <= 0.04


@pytest.mark.parametrize("name", ["whisper-tiny", "whisper-base"])
def test_prompted_and_translated_tokens(name, clips, tmp_path):
    paths, recognizer = [*clips[:3], *clips[-2:], CLIPS[2]], mlx_engines.load_recognizer(name, quantize="fp32")
    theirs = {key: ids.tolist() for key, ids in reference(tmp_path, "steered", checkpoint(name), *paths).items()}
    assert theirs == {
        f"{way}.{number}": steered_tokens(recognizer, path, **options)
        for way, (_, options) in STEERED.items()
        for number, path in enumerate(paths)
    }
    print(f"{name}: {sum(map(len, theirs.values()))} tokens equal")


def test_committed_word_starts(regenerate):
    starts = wav2vec2_starts(map(mlx_engines.read_audio, CLIPS[:2]), [text.split() for text in SENTENCES[:2]])
    check_committed("wav2vec2-starts", {str(number): np.array(own) for number, own in enumerate(starts)}, regenerate)


@pytest.fixture(scope="module")
def sentences(clips):
    """Each one's audio, its words, and their starts by wav2vec2."""
    audio, words = [*map(mlx_engines.read_audio, clips[: len(SENTENCES)])], [text.split() for text in SENTENCES]
    return audio, words, wav2vec2_starts(audio, words)


@pytest.mark.parametrize("name", ["whisper-tiny", "whisper-base"])
def test_a_known_text_is_aligned_as_wav2vec2_aligns_it(name, sentences):
    recognizer, (audio, words, starts) = mlx_engines.load_recognizer(name), sentences
    alone = [times for clip, own in zip(audio, words, strict=True) for times in recognizer.align(clip, own, "en")]
    whole = end_to_end(*(piece for clip in audio for piece in (clip, 0.4)))
    together = recognizer.align(whole, " ".join(SENTENCES).split(), "en")
    offsets = np.repeat(np.cumsum([0, *(clip.duration + 0.4 for clip in audio[:-1])]), [*map(len, words)])
    for how, times, offset in (("alone", alone, 0), (f"in {whole.duration:.0f} s", together, offsets)):
        errors = np.abs(np.array(times)[:, 0] - offset - np.concatenate(starts)) * 1000
        print(f"{name}, {len(errors)} words {how}: median, 90%, most {np.percentile(errors, [50, 90, 100]).round()} ms")
        assert np.median(errors) <= 80


@pytest.mark.parametrize("name", ["whisper-tiny", "whisper-base"])
def test_greedy_tokens_on_thirty_clips(name, clips, tmp_path):
    assert len(clips) == 30
    compare(checkpoint(name), clips, tmp_path)


def test_greedy_tokens_of_a_given_or_larger_checkpoint(checkpoints, clips, tmp_path):
    given = checkpoints.get("whisper")
    compare(given or checkpoint("whisper-small"), clips if given else clips[1::27], tmp_path)


def compare(folder, clips, tmp_path):
    expected = [ids.tolist() for ids in reference(tmp_path, "tokens", folder, *clips).values()]
    recognizer = mlx_engines.load_recognizer(folder, quantize="fp32")
    assert [greedy_tokens(recognizer, clip) for clip in clips] == expected
    languages = len({ids[1] for ids in expected})
    print(f"{recognizer.name}: {sum(map(len, expected))} tokens equal on {len(clips)} clips in {languages} languages")
