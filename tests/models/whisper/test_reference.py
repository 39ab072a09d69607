"""Against transformers itself."""

import numpy as np
import pytest

import mlx_engines
from tests.models.whisper.checks import checkpoint, greedy_tokens, spoken_clips
from tests.support.environments import PIPER
from tests.support.parity import check_committed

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
