"""Every default, limit and epsilon against the qwen-tts package's."""

import shutil
from dataclasses import asdict, replace

import mlx.core as mx
import pytest

import mlx_engines
from mlx_engines.converters.models import qwen3_tts_codec
from mlx_engines.models.qwen3_tts import generate, speaker
from mlx_engines.networks.speaker import ecapa
from mlx_engines.nn.activations import snake_gain
from tests.models.qwen3_tts import cases
from tests.models.recorded_constants import epsilons
from tests.models.used_constants import check_norms, check_recorded, first_row, recorded
from tests.support.others_environment import OTHERS

VARIANT = "0.6b-base"


@pytest.fixture(scope="module")
def tts(twin):
    return mlx_engines.load(twin(VARIANT), quantize="fp32")


def row_of(tts, text="Hi."):
    return first_row(
        generate, lambda: tts.synthesize(text, voice_sample=mlx_engines.Audio(cases.clip(30_000, 24_000), 24_000))
    )


def check_request(tts, theirs):
    row, decoding = row_of(tts), tts._model.engine.decoding
    logits, row.seen = mx.zeros(decoding.choices.shape), mx.zeros(decoding.choices.shape, mx.bool_)
    barred = [decoding.constrain(replace(row, steps=step), logits)[-1].item() < 0 for step in range(20)]
    assert {name: value for name, value in theirs.items() if name != "max_new_tokens"} == {
        **asdict(row.first_sampler),
        **{f"subtalker_{name}": value for name, value in asdict(row.sampler).items()},
        "do_sample": row.first_sampler.temperature > 0,
        "subtalker_dosample": row.sampler.temperature > 0,
        "repetition_penalty": row.repetition_penalty,
        "min_new_tokens": barred.index(False),
    }


def test_the_defaults_of_a_generation_config(tts):
    check_request(tts, recorded("qwen3_tts")["stated request"])


def test_the_defaults_where_it_is_silent(twin, tmp_path):
    folder = shutil.copytree(twin(VARIANT), tmp_path / "twin")
    (folder / "generation_config.json").write_text("{}")
    check_request(mlx_engines.load(folder, quantize="fp32"), recorded("qwen3_tts")["unstated request"])


def test_our_limit_follows_the_text_where_upstreams_is_fixed(tts):
    for text in ("Hi.", "Hello and the boat is in."):
        limit = row_of(tts, text).limit
        assert limit == 40 + 10 * len(tts._model.engine.tokenizer.ids(text))
        assert limit < recorded("qwen3_tts")["unstated request"]["max_new_tokens"] == 2048


def test_constants(tts):
    assert recorded("qwen3_tts")["constants"] == {
        "sample_rate": tts.sample_rate,
        "mel": [speaker.RATE, speaker._FRAME, speaker._HOP, speaker._BANDS],
        "mel_epsilons": epsilons(speaker.log_mel),
        "snake": epsilons(snake_gain),
        "codebook_usage": epsilons(qwen3_tts_codec._codebooks),
        "decoder_window": tts._model.network.codec.transformer.window,
    }


def test_norms(tts):
    elsewhere = {r"model\.speaker_encoder\.asp": epsilons(ecapa._statistics)}
    check_norms(tts._model.network, recorded("qwen3_tts")["norms"], elsewhere)


@pytest.mark.reference
def test_upstream_still_records_the_same(twin, tmp_path, regenerate):
    check_recorded("qwen3_tts", OTHERS, [twin(VARIANT)], tmp_path, regenerate)
