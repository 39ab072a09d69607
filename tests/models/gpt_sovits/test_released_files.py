"""With `--data`: BERT's released tokenizer, and upstream's training configs, which a checkpoint carries."""

import json
import shutil

import pytest
import yaml
from tokenizers import Tokenizer

import mlx_engines
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.g2p.models.gpt_sovits.characters import BertCharacters
from mlx_engines.g2p.models.gpt_sovits.symbols import MARKS
from mlx_engines.models.gpt_sovits.config import Options
from tests.models.gpt_sovits import twin
from tests.models.gpt_sovits.comparison import VOICE
from tests.models.gpt_sovits.twin_text import TOKENIZER
from tests.models.released_configs import assert_agrees, folder_of, overlaid

pytestmark = pytest.mark.reference


@pytest.fixture(scope="module")
def data(data_dir):
    return folder_of(data_dir, "gpt-sovits")


def test_every_han_character_and_mark_has_berts_id(data):
    content = (data / "roberta.tokenizer.json").read_bytes()
    ours, theirs = BertCharacters(content), Tokenizer.from_buffer(content)
    text = "".join([*MARKS, *map(chr, range(0x4E00, 0x9FA6))])
    assert list(ours(text)) == theirs.encode(text).ids
    assert ours.size == theirs.get_vocab_size()


def test_mandarin_is_spoken_with_that_tokenizer_and_g2pw(data, twins, tmp_path):
    models = shutil.copytree(twins("v2").parent / "pretrained_models", tmp_path / "pretrained_models")
    shutil.copy(data / "roberta.tokenizer.json", models / TOKENIZER)
    tts = mlx_engines.load(shutil.copytree(twins("v2"), tmp_path / "voice"), quantize="fp32")
    assert tts._model.network.g2pw is not None
    (span,) = tts._model.engine.tokenizer.encode(["银行的行长,你好."], "zh").spans
    assert list(span.bert_ids) == Tokenizer.from_file(str(models / TOKENIZER)).encode("银行的行长,你好.").ids
    assert tts.synthesize("银行的行长，你好。", language="zh", **VOICE).samples.std() > 5e-3


@pytest.mark.parametrize("version", ["v2", "v2Pro", "v2ProPlus"])
def test_checkpoints_with_upstreams_whole_configs(version, data, twins, tmp_path):
    gpt = yaml.safe_load((data / "s1longer-v2.yaml").read_text())
    sovits = json.loads((data / f"s2{'' if version == 'v2' else version}.json").read_text())
    assert_agrees(twin.gpt_config(True), gpt)
    assert Options().top_k == gpt["inference"]["top_k"]
    # Training adds the version.
    assert_agrees(twin.sovits_config(version, True), overlaid(sovits, {"model": {"version": version}}))

    (tmp_path / "pretrained_models").symlink_to(twins(version).parent / "pretrained_models")
    (voice := tmp_path / "voice").mkdir()
    config = twin.HParams(overlaid(sovits, twin.sovits_config(version, False)))
    twin.save(voice / twin.SOVITS, twin.sovits(version, False), config, twin.TAGS.get(version))
    twin.save(voice / twin.GPT, twin.gpt(False), overlaid(gpt, twin.gpt_config(False)))
    whole, plain = (Bundle.open(mlx_engines.fetch_model(path, quantize="fp32")) for path in (voice, twins(version)))
    assert whole.manifest.files == plain.manifest.files
