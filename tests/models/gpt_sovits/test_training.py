"""Fine-tuning, against upstream's training passes, and Mizuoto's for v5."""

import json
import shutil
from functools import cache
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines import Audio, InputError
from mlx_engines.contract.training import SpokenClip
from mlx_engines.converters.models.gpt_sovits.pairs import locate
from mlx_engines.converters.models.gpt_sovits.saved import Saved
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.converters.weight_norm import take_weight
from mlx_engines.g2p.models.gpt_sovits import PhoneTokens, Span
from mlx_engines.models.gpt_sovits import train
from mlx_engines.models.gpt_sovits.config import Options
from mlx_engines.runtime import worker
from tests.models.gpt_sovits import cases, twin
from tests.models.gpt_sovits.comparison import CLIP, expected, written
from tests.support.commands import speech
from tests.support.others_environment import OTHERS
from tests.support.parity import assert_module_matches, check_committed, committed, given_noise
from tests.support.training import check_against_reference, clip_of, learner_of, overfit

_UPSTREAM = "gpt-sovits-upstream-training"  # docs/parity/gpt-sovits.md says how these were made
_PHONES = PhoneTokens(
    tuple(cases.TRAINING_PHONES[0]), "", spans=tuple(Span(*span) for span in cases.TRAINING_PHONES[1])
)


@pytest.fixture(scope="module")
def folded(twins):
    """Twins whose bridge has no weight norm, since we train its weights themselves."""

    @cache
    def write(variant):
        folder = shutil.copytree(twins(variant), twins(variant).with_name(f"{variant}-folded"))
        saved = Saved.read(folder / twin.SOVITS)
        source, tensors = Checkpoint("twin", saved.tensors), dict(twin.sovits(variant, False))
        for layer in [name.removesuffix(".weight_g") for name in tensors if name.endswith(".weight_g")]:
            tensors[f"{layer}.weight"] = take_weight(source, layer, None, None, None)
            del tensors[f"{layer}.weight_g"], tensors[f"{layer}.weight_v"]
        twin.save(saved.path, tensors, twin.sovits_config(variant, False), twin.TAGS.get(variant))
        return folder

    return write


@pytest.fixture(scope="module")
def learners(folded):
    return cache(lambda variant: learner_of(folded(variant)))


@pytest.fixture(scope="module")
def examples(learners):
    return cache(lambda variant: example_of(learners(variant), SpokenClip(CLIP, "", "zh", _PHONES, None)))


def example_of(learner, clip):
    return worker.run(lambda: {name: np.array(array) for name, array in learner.example(clip).items()})


def arrays(example):
    return {name: mx.array(array) for name, array in example.items()}


def draws(name, example):
    noise = np.random.default_rng(cases.NOISE_SEED).standard_normal(example["mel"].shape, "f")
    return dict(zip(("time", "known", "step"), cases.DRAWS[name], strict=True)) | {"noise": noise}


def test_a_clips_tokens_are_those_that_upstream_prepares(examples, learners):
    theirs = expected("v3", _UPSTREAM)["tokens"]
    assert len(set(theirs.tolist())) > 10
    np.testing.assert_array_equal(examples("v3")["tokens"], theirs)
    with mock.patch.object(train, "_HUBERT_GAIN", 0.01):
        faulty = example_of(learners("v3"), SpokenClip(CLIP, "", "zh", _PHONES, None))
    assert not np.array_equal(faulty["tokens"], theirs)


@pytest.mark.parametrize(
    ("variant", "parts", "drawn"),
    [
        ("v3", ("gpt", "dit"), "shortcut"),
        pytest.param("v4", ("dit",), "least", marks=pytest.mark.optional),
        ("v5turbo", ("dit",), "plain"),
    ],
)
def test_the_loss_and_gradients_are_the_references(variant, parts, drawn, folded, examples):
    theirs = committed("gpt-sovits-training") if variant == "v5turbo" else expected(variant, _UPSTREAM)
    check_against_reference(folded(variant), examples(variant), draws(drawn, examples(variant)), theirs, parts)


def test_a_gradient_through_a_shortcuts_target_is_found(folded, examples):
    example = examples("v3")
    with mock.patch.object(mx, "stop_gradient", lambda x: x), pytest.raises(AssertionError, match=r"cfm|wns1|bridge"):
        check_against_reference(folded("v3"), example, draws("shortcut", example), expected("v3", _UPSTREAM))


def test_draws_have_upstreams_ranges(learners):
    def drawn(variant):
        example = {"mel": mx.zeros((1, 30, 1))}
        rows = [learners(variant).draw(example, key) for key in mx.random.split(mx.random.key(0), 300)]
        return {name: np.array([row[name].item() for row in rows]) for name in ("known", "step")}

    v3, v5 = (worker.run(lambda variant=variant: drawn(variant)) for variant in ("v3", "v5turbo"))
    assert set(v3["known"]) == set(range(20))
    assert set(v3["step"]) == {0, *(0.5**power for power in range(2, 8))}
    assert 0.22 < (v3["step"] > 0).mean() < 0.38
    assert not v5["step"].any()


def test_trainings_logits_are_generations(learners, examples):
    learner = learners("v3")

    def both():
        example, gpt = arrays(examples("v3")), learner.model.gpt
        cache = gpt.transformer.new_cache()
        x, mask = gpt.embed_prompt(example["phones"], example["bert"], example["tokens"][:0])
        rows = [gpt(x, cache, mask)]
        rows += [
            gpt(gpt.embed_tokens(token[None, None], index), cache) for index, token in enumerate(example["tokens"])
        ]
        return np.array(learner.logits(example)), np.array(mx.concatenate(rows))

    assert_module_matches(*worker.run(both))


def test_trainings_velocity_is_generations(learners, examples):
    learner, known = learners("v3"), 70

    def both():
        example, decoder = arrays(examples("v3")), learner.decoder
        noise = mx.array(draws("plain", example)["noise"])[:, known:]
        velocity = learner.velocity(
            mx.pad(noise, [(0, 0), (known, 0), (0, 0)]), learner.context(example, known), 0, 0.25
        )
        with given_noise(cases.NOISE_SEED):
            first = next(continued(decoder, example, known, 4))
        return np.array(velocity[:, known:]), np.array(4 * (first - noise))

    assert_module_matches(*worker.run(both))


def continued(decoder, example, known, steps):
    """Generation's states for the frames that follow a clip's first."""
    features = decoder.features(example["hidden"], example["voice"], example["tokens"].size)
    prompt = decoder.prompt(features[:, :known], 7 * example["mel"][:, :known] - 5)
    return decoder.solve(features[:, known:], prompt, decoder.modulations(steps), 0, mx.random.key(0))


def before_and_after(model, generate, folder, **options):
    """What the twin generates, then what it does once it has learnt a short clip, and that clip's example."""
    audio, text = Audio(CLIP.samples[: int(1.1 * cases.RATE)], cases.RATE), "今天天气很好"
    report = overfit(model, audio, text, folder, batch_size=1, language="zh", **options)
    learner = learner_of(model)
    example = example_of(learner, clip_of(model, folder / "data/0.wav", text, "zh"))
    engines = learner.engine, mlx_engines.load(report.path)._model.engine
    return *(worker.run(lambda engine=engine: generate(engine, arrays(example))) for engine in engines), example


@pytest.fixture
def unhurried(twins, tmp_path):
    """A twin whose GPT is not built to end at once."""
    folder, tensors = shutil.copytree(twins("v2"), twins("v2").with_name(tmp_path.name)), dict(twin.gpt(False))
    tensors["model.ar_predict_layer.weight"][-1, 0] = 0
    twin.save(folder / twin.GPT, tensors, twin.gpt_config(False))
    return folder


@pytest.mark.optional
@pytest.mark.parametrize("full", [False, True])
def test_a_gpt_that_learnt_one_clip_writes_its_tokens(full, unhurried, tmp_path):
    def write(engine, example):
        prompt = example["phones"], example["bert"], example["tokens"][:0]
        return written(engine, prompt, Options(temperature=0, repetition_penalty=1), 40)

    before, after, example = before_and_after(unhurried, write, tmp_path, steps=50, learning_rate=5e-3, full=full)
    assert after == example["tokens"].tolist() != before


@pytest.mark.optional
def test_a_dit_that_learnt_one_clip_gives_a_much_closer_mel(twins, tmp_path):
    def error(engine, example):
        *_, mel = continued(engine.model.decoder, example, 20, 8)
        return float(mx.square(mel - example["mel"][:, 20:]).mean())

    # A DiT that is narrower than the mel's 100 bands cannot remove all its noise.
    wide = shutil.copytree(twins("v3"), twins("v3").with_name("v3-wide"))
    twin.save(wide / twin.SOVITS, twin.sovits("v3", False, dit_width=128), twin.sovits_config("v3", False))
    far, near, _ = before_and_after(wide, error, tmp_path, parts="dit", steps=400, learning_rate=3e-3, full=True)
    print(f"squared error of the mel: {far:.3f}, then {near:.3f}")
    assert near < far / 10


def test_a_transcript_that_cannot_be_the_clips_is_refused(learners):
    with pytest.raises(InputError, match=r"0\.7 phones a second"):
        learners("v3").example(SpokenClip(CLIP, "", "zh", PhoneTokens((3, 4), ""), None))


@pytest.mark.parametrize(("part", "words"), [("sovits", "adversarial"), ("dit", "has no part")])
def test_a_vits_decoder_is_refused_by_name(part, words, twins, tmp_path):
    (tmp_path / "a.txt").write_text("Row on.")
    CLIP.save(tmp_path / "a.wav")
    model = ["--model", twins("v2"), "--quantize", "fp32", "--parts", part]
    speech("finetune", "gpt-sovits", tmp_path, "-o", tmp_path / "out", *model).assert_refused(part, words)


@pytest.mark.reference
def test_committed_gradients_of_v5(twins, examples, tmp_path, regenerate):
    np.savez(tmp_path / "example.npz", **examples("v5turbo"))
    files = json.dumps(locate(twins("v5turbo")), default=str)
    OTHERS.run("tests.models.gpt_sovits.reference_training", files, tmp_path / "example.npz", tmp_path / "out.npz")
    check_committed("gpt-sovits-training", dict(np.load(tmp_path / "out.npz")), regenerate)
