"""Every default, limit and epsilon against Mizuoto's, and transformers' for HuBERT and BERT."""

import json
from unittest import mock

import pytest
from mlx import nn

from mlx_engines.converters.batch_norm import take_batch_norm
from mlx_engines.converters.models.gpt_sovits.pairs import locate
from mlx_engines.generation.sampling import choose
from mlx_engines.models.gpt_sovits import decoders, generate, voice
from mlx_engines.networks import dit, hubert
from mlx_engines.networks.convnext_v2 import GlobalResponseNorm
from tests.models.gpt_sovits.comparison import VOICE, speak
from tests.models.recorded_constants import epsilons
from tests.models.used_constants import check_norms, check_recorded, first_row, recorded, stated_defaults
from tests.support.others_environment import OTHERS

VERSIONS = ("v2ProPlus", "v4")  # between them, they have every kind of layer


def row_of(tts):
    options = VOICE | {"voice_text": "好", "prephonemized": True}
    return first_row(generate, lambda: tts.synthesize("n i3", **options))


def test_options(models):
    tts, theirs = models("v2ProPlus"), recorded("gpt_sovits")["options"]
    options = row_of(tts).options
    assert {name: getattr(options, name) for name in theirs} == theirs
    assert stated_defaults(tts) | {"speed": options.speed} == theirs
    assert (options.steps, options.guidance) == (None, None)  # which leaves them to the flow


@pytest.mark.parametrize("version", ["v4", "v5dev", "v5turbo"])
def test_flows(version, models):
    ours, theirs = models(version)._model.network.decoder.config, recorded("gpt_sovits")["flows"][version]
    assert {name: getattr(ours, name) for name in theirs} == theirs


def test_constants(models):
    tts = models("v2ProPlus")
    cloning, centre, radius = tts._spec.cloning(tts._bundle), decoders._MEL_CENTRE, decoders._MEL_RADIUS
    assert recorded("gpt_sovits")["constants"] == {
        "fewest_tokens": len(speak(tts)) * generate._TOKEN_RATE / tts.sample_rate,
        "most_tokens": generate._MAX_TOKENS,
        "positions": len(tts._model.network.gpt._positions),
        "hubert_rate": hubert.RATE,
        "clip_seconds": [cloning.min_seconds, cloning.max_seconds],
        "silence_after_clip": generate._SILENCE_AFTER_CLIP,
        "mel_rate": models("v4")._model.network.decoder.config.mel.rate,
        "mel_range": [centre - radius, centre + radius],
        "mel_vocoder_rate": models("v4").sample_rate,
        "spectrum": epsilons(voice.magnitudes),
        "log_mel": epsilons(voice.log_mel),
        "response_norm": epsilons(GlobalResponseNorm.__call__),
    }


def test_our_limits_differ_as_documented(models):
    tts = models("v2ProPlus")
    with mock.patch.object(tts._model.engine, "_new_row", wraps=tts._model.engine._new_row) as new_row:
        limit = row_of(tts).limit
    phones = len(new_row.call_args.args[0].tokens.ids)
    assert limit == 75 + 12 * phones < recorded("gpt_sovits")["constants"]["most_tokens"]
    assert (epsilons(choose), recorded("gpt_sovits")["limits"]["least_temperature"]) == ([1e-6], [1e-5])


@pytest.mark.parametrize("version", VERSIONS)
def test_norms(version, models):
    elsewhere = {
        r"hubert\.feature_extractor\.conv_layers\.0\.layer_norm": epsilons(hubert._InstanceNorm.__call__),
        r"sovits\.cfm\.estimator\.(norm_out\.norm|transformer_blocks\.\d\.(ff_norm|attn_norm\.norm))": epsilons(
            dit._modulated
        ),
        r"speaker\..*": epsilons(take_batch_norm),
        r"bert\.(cls|bert\.encoder\.layer\.[23])\..*": None,  # after the layer that gives the features
    }
    network = nn.Module()
    network.parts = [part for name, part in models(version)._model.network.children().items() if name != "g2pw"]
    check_norms(network, recorded("gpt_sovits")[f"{version} norms"], elsewhere)


def test_g2pw_has_the_epsilon_of_transformers_bert(models):
    ours = {module.eps for module in models("v4")._model.network.g2pw.modules() if hasattr(module, "eps")}
    assert ours == {recorded("gpt_sovits")["bert"]["default_epsilon"]}


@pytest.mark.reference
def test_the_reference_still_records_the_same(twins, tmp_path, regenerate):
    jobs = [json.dumps({"files": locate(twins(version)), "version": version}, default=str) for version in VERSIONS]
    check_recorded("gpt_sovits", OTHERS, jobs, tmp_path, regenerate)
