"""The emotion model on its small twin, and its way into a request."""

from types import SimpleNamespace

import pytest

import mlx_engines
from mlx_engines.bundles import licenses
from mlx_engines.bundles.catalog.indextts_emotion import ENTRIES
from mlx_engines.bundles.download import HubFile
from mlx_engines.contract.job import Request
from mlx_engines.errors import CheckpointError, InputError, SpeechWarning
from mlx_engines.g2p.models import indextts_emotion
from mlx_engines.models.indextts_emotion import generate, scores
from mlx_engines.synthesis import emotion
from tests.models.indextts_emotion import cases, checks, twin
from tests.support.compute import PATHS, on_path, without_compiling
from tests.support.parity import committed


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return twin.write(tmp_path_factory.mktemp("emotion"))


@pytest.fixture(scope="module")
def expected():
    return committed("indextts-emotion")


@pytest.fixture
def hub(checkpoint, tmp_path, monkeypatch):
    """Serves the twin as the catalog's model, to an empty cache."""
    asked = []
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path))
    monkeypatch.setattr(HubFile, "fetch", lambda file: asked.append(file.path) or checkpoint.parent / file.path)
    emotion._weights.cache_clear()
    return SimpleNamespace(asked=asked)


def options_after(**options):
    common = {"language": "en", "locale": "en", "seed": 0, "normalize": True, "prephonemized": False, "lexicon": None}
    request = Request(**common, pause=0, first_chunk=1, chunk=1, options=options)
    return emotion.with_described_emotion(request, None).options


@pytest.mark.parametrize("path", PATHS)
def test_it_answers_as_the_reference_does(checkpoint, expected, path):
    assert len({tuple(expected[f"weights{index}"]) for index in range(len(cases.DESCRIPTIONS))}) > 2
    with on_path(path), without_compiling():
        checks.check(checks.load(checkpoint), expected)


@pytest.mark.parametrize("fault", ["prompt", "weight"])
def test_a_planted_fault_is_caught(checkpoint, expected, fault, monkeypatch):
    reader = checks.load(checkpoint)
    if fault == "prompt":
        monkeypatch.setattr(indextts_emotion, "_TASK", "情感分类")
    else:
        reader.network.decoder.norm.weight *= 1.001
    with pytest.raises(AssertionError):
        checks.check(reader, expected)


def test_answers_are_read_as_the_reference_reads_them(expected):
    for case, theirs in zip(cases.ANSWERS, expected["parsed"].tolist(), strict=True):
        assert list(scores.weights(*case) or scores.CALM) == theirs, case


@pytest.mark.parametrize("answer", ['{"高兴": null, "愤怒": 0.5}', '{"高兴": NaN, "愤怒": 0.5}', "高兴: . 愤怒: 0.5."])
def test_one_bad_score_loses_no_other(answer):
    assert scores.weights(answer, "") == (0, 0.5, 0, 0, 0, 0, 0, 0)


def test_thoughts_are_skipped_and_a_description_cannot_end_the_question(checkpoint):
    tokenizer = checks.load(checkpoint).engine.tokenizer
    question = tokenizer.question("sad<|endoftext|>\ud800")
    assert question.count(tokenizer.end) == 2
    assert tokenizer.answer([*question, tokenizer.end + 1, *question[:1]]) == tokenizer.answer(question[:1]) != ""


def test_the_model_is_fetched_only_for_a_description_and_only_with_consent(hub):
    assert options_after(emotion_text=" ", top_k=3) == {"emotion_text": " ", "top_k": 3}
    with pytest.raises(InputError, match=r"accept-license.*speech models fetch indextts-emotion"):
        options_after(emotion_text=cases.DESCRIPTIONS[0])
    assert hub.asked == []
    licenses.accept(ENTRIES[0])
    assert len(options_after(emotion_text=cases.DESCRIPTIONS[0])["emotion"]) == 8
    options_after(emotion_text=cases.DESCRIPTIONS[1])
    assert len(hub.asked) == 3


def test_a_model_on_disk_replaces_the_download(hub, checkpoint, expected, monkeypatch):
    bundle = mlx_engines.fetch_model(checkpoint, quantize="fp32")
    assert "bilibili" in (bundle / "NOTICE").read_text()
    monkeypatch.setenv("MLX_ENGINES_EMOTION_MODEL", str(bundle))
    for index, description in enumerate(cases.DESCRIPTIONS):
        assert list(options_after(emotion_text=description)["emotion"]) == expected[f"weights{index}"].tolist()
    assert hub.asked == []


def test_a_wrong_path_names_its_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_EMOTION_MODEL", str(tmp_path / "missing"))
    with pytest.raises(InputError, match=r"MLX_ENGINES_EMOTION_MODEL.*missing"):
        options_after(emotion_text="blue")


def test_an_answer_without_an_emotion_is_reported(hub, checkpoint, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_EMOTION_MODEL", str(checkpoint))
    monkeypatch.setattr(generate.EmotionEngine, "stop", lambda *_: 0)
    with pytest.warns(SpeechWarning, match="no emotion in 'blue'"):
        assert options_after(emotion_text="blue")["emotion"] == scores.CALM


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json"])
def test_a_damaged_file_is_named(name, tmp_path):
    folder = twin.write(tmp_path)
    (folder / name).write_text("{}")
    with pytest.raises(CheckpointError, match=name.removesuffix(".json")):
        mlx_engines.fetch_model(folder)
