"""With `--data`: v2607's speakers, and configs that were rebuilt from upstream's recipes."""

import json

import pytest
import yaml

import mlx_engines
from mlx_engines.bundles.bundle import Bundle
from tests.models.magpie import twin as twins
from tests.models.released_configs import assert_agrees, folder_of, overlaid

pytestmark = pytest.mark.reference


@pytest.fixture(scope="module")
def data(data_dir):
    return folder_of(data_dir, "magpie")


def converted(folder, model, codec):
    folder.mkdir()
    twins.write_archive(folder / twins.MODEL, *model)
    twins.write_archive(folder / twins.CODEC, *codec)
    return Bundle.open(mlx_engines.fetch_model(folder / twins.MODEL, quantize="fp32")).manifest


def test_speakers_are_in_the_released_order_without_their_file(data, tmp_path):
    model = twins.model_parts("v2607")
    del model[0]["speaker_map"]
    voices = converted(tmp_path / "twin", model, twins.codec_parts()).voices
    assert {name: row for row, name in enumerate(voices)} == json.loads((data / "speakers-v2607.json").read_text())


def test_the_rebuilt_configs_other_keys_change_nothing(data, tmp_path):
    rebuilt = [yaml.safe_load((data / f"config-{name}-rebuilt.yaml").read_text()) for name in ("v2602", "nanocodec")]
    full = twins.model_parts(full=True)[0]
    assert_agrees({name: full[name] for name in ("embedding_dim", "encoder", "decoder")}, rebuilt[0])
    assert_agrees(
        {name: twins.codec_parts(full=True)[0][name] for name in ("audio_decoder", "vector_quantizer")}, rebuilt[1]
    )
    # The first names dictionaries that are no part of a twin, and the second is a guess.
    del rebuilt[0]["text_tokenizers"], rebuilt[0]["inference_parameters"]
    plain = twins.model_parts(), twins.codec_parts()
    whole = [(overlaid(theirs, config), *rest) for theirs, (config, *rest) in zip(rebuilt, plain, strict=True)]
    assert converted(tmp_path / "whole", *whole).files == converted(tmp_path / "plain", *plain).files
