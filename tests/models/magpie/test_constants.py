"""Every default, limit and epsilon against NeMo's."""

import math

import mlx.core as mx
import pytest

from mlx_engines.converters.models import magpie_config
from mlx_engines.models.magpie import generate
from mlx_engines.nn.activations import LeakyReLU, snake_gain
from tests.models.magpie import twin as twins
from tests.models.recorded_constants import epsilons
from tests.models.used_constants import check_norms, check_recorded, first_row, recorded, stated_defaults
from tests.support.environments import NEMO


def row_of(tts):
    return first_row(generate, lambda: tts.synthesize("Hello there."))


def check_parameters(tts, theirs):
    row, config = row_of(tts), tts._model.network.config
    every_layer = list(range(len(tts._model.network.decoder.transformer.blocks)))
    theirs = {name: every_layer if value is None else value for name, value in theirs.items()}
    del theirs["start_prior_after_n_audio_steps"], theirs["use_LT_kv_cache"]  # neither changes what `do_tts` gives
    rule = {name: getattr(config.generation, name) for name in ("stop_on_sample", "stop_codebooks")}
    assert theirs == {
        "max_decoder_steps": row.limit,
        "temperature": row.options.temperature,
        "topk": row.options.top_k,
        "cfg_scale": row.guidance + 1,
        "apply_attention_prior": row.options.attention_prior,
        "attention_prior_epsilon": pytest.approx(math.exp(row.prior.window.log_floor), rel=1e-12),
        "attention_prior_lookahead_window": row.prior.window.lookahead,
        "estimate_alignment_from_layers": list(config.decoder.alignment_layers),
        "apply_prior_to_layers": list(config.decoder.prior_layers),
        "ignore_finished_sentence_tracking": not config.generation.stop_follows_text,
        "eos_detection_method": next(name for name, own in magpie_config._STOP_RULES.items() if own == rule),
        "min_generated_frames": row.options.min_frames,
    }


@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_an_archives_parameters(variant, exact):
    check_parameters(exact(variant), recorded("magpie")[f"{variant} parameters"])


def test_parameters_that_an_archive_does_not_state(exact):
    tts, record = exact(prior_epsilon=None, lookahead_window_size=None), recorded("magpie")
    theirs, prior = record["unstated parameters"], row_of(tts).prior
    check_parameters(tts, theirs)
    assert [prior.window.advance, prior.window.suppress] == list(record["sink literals"].values())
    stated = {"max_frames": theirs["max_decoder_steps"], "min_frames": theirs["min_generated_frames"]}
    assert stated_defaults(tts) == stated | {"speed": 1}  # ours, by stretching time


@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_constants(variant, exact):
    tts = exact(variant)
    facts, row, codec = tts._model.engine.facts, row_of(tts), tts._model.network.codec
    leaky = [module for module in codec.modules() if isinstance(module, LeakyReLU)]
    assert recorded("magpie")[variant] == {
        "sample_rate": tts.sample_rate,
        **{name: getattr(facts, name) for name in ("start_code", "stop_code", "vocabulary", "stack", "max_tokens")},
        "overstay": generate._OVERSTAY,
        "guided": bool(row.guidance),
        "language": row.job.request.language,
        "snake": epsilons(snake_gain),
        "slopes": pytest.approx(sorted({-layer(mx.array(-1.0)).item() for layer in leaky})),
    }


@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_norms(variant, exact):
    check_norms(exact(variant)._model.network, recorded("magpie")[f"{variant} norms"])


def test_one_wrong_epsilon_is_caught(exact, monkeypatch):
    monkeypatch.setattr(exact()._model.network.encoder.transformer.norm, "eps", 1e-6)
    with pytest.raises(AssertionError, match=r"encoder\.norm_out"):
        test_norms("v2602", exact)


@pytest.mark.reference
def test_nemo_still_records_the_same(archive, tmp_path, regenerate):
    jobs = [part for name in twins.VARIANTS for part in (name, archive(name), archive(name).with_name(twins.CODEC))]
    check_recorded("magpie", NEMO, jobs, tmp_path, regenerate)
