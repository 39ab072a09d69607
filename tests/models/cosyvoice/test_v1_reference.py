"""CosyVoice 1's tokenizer, language model and flow against Mizuoto's themselves."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from mlx_engines.g2p.bpe import Bpe
from mlx_engines.g2p.models.cosyvoice_whisper import WhisperSubwords, describe
from mlx_engines.nn.compute import Compute
from tests.models.cosyvoice import cases_v1 as cases
from tests.models.cosyvoice import checks_v1 as checks
from tests.models.cosyvoice import twin_v1 as twins
from tests.support.others_environment import OTHERS
from tests.support.parity import check_committed

pytestmark = pytest.mark.reference
RUNNER = "tests.models.cosyvoice.reference_v1"
WHISPER = {"repo_id": "openai/whisper-tiny", "revision": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"}


@pytest.fixture
def scratch(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


def reference(folder, *names):
    OTHERS.run(RUNNER, "models", folder, folder / "reference.npz", *names)
    return dict(np.load(folder / "reference.npz"))


def test_the_committed_outputs_are_the_references(scratch, regenerate):
    check_committed("v1-parts", reference(twins.write_parts(scratch, twins.SMALL)), regenerate)


def test_whispers_vocabulary_gives_the_references_ids(scratch):
    """On sentences, on each subword alone, on every language's tag, and on random runs of subwords of all scripts."""
    description = describe(Path(hf_hub_download(filename="tokenizer.json", **WHISPER)).read_text("utf-8"))
    subwords, bpe = WhisperSubwords(description), Bpe(description)
    words = [bpe.decode([token]) for token in range(50_256)]
    runs = np.random.default_rng(0).integers(len(words), size=(10_000, 8))
    texts = [*cases.TEXTS, *words, *bpe.added, *("".join(words[token] for token in run) for run in runs)]
    (scratch / "texts.json").write_text(json.dumps(texts))
    OTHERS.run(RUNNER, "texts", scratch / "texts.json", scratch / "ids.json")
    theirs = json.loads((scratch / "ids.json").read_text())
    assert [text for text, ids in zip(texts, theirs, strict=True) if subwords.ids(text) != ids] == []
    assert subwords.size <= twins.FULL.text_tokens


def test_full_size(scratch):
    """The reference loads the twin strictly, so this checks its names and shapes too."""
    expected = reference(twins.write_parts(scratch, twins.FULL), "preset")
    parts = checks.build(checks.convert(scratch, scratch / "fp32"), Compute.of_path("cpu"))
    checks.check_language_model(parts.lm, "preset", expected)
    checks.check_estimator(parts.flow, expected)
    checks.check_flow(parts.flow, "preset", expected)
    exact = checks.forced_logits(parts.lm, "preset"), checks.mel(parts.flow, "preset")
    for quantize, bound in (("int8", 0.05), ("int4", 0.5)):
        del parts
        parts = checks.build(checks.convert(scratch, scratch / quantize, quantize), Compute.of_path("cpu"))
        found = checks.forced_logits(parts.lm, "preset"), checks.mel(parts.flow, "preset")
        errors = [np.linalg.norm(x - y) / np.linalg.norm(y) for x, y in zip(found, exact, strict=True)]
        print(f"{quantize}: relative RMS error {errors[0]:.4f} in logits, {errors[1]:.4f} in mel")
        assert 0 < min(errors) <= max(errors) < bound
