"""The exported Vocos, driven as its description says, against the reference's."""

from tests.models.f5_tts import cases
from tests.support.packages import components_of, decoded, export
from tests.support.parity import assert_same_audio, committed


def test_an_utterance_that_ends_inside_a_chunk(tts, tmp_path):
    packages = export(list(components_of(tts.path).values()), tmp_path)
    audio = decoded(packages, "vocoder", {"mel": cases.values(2, 1, cases.FRAMES, 100)})
    assert len(audio) == cases.FRAMES * 256
    assert_same_audio(cases.thinned(audio[:-256]), committed("f5-tts")["v1-base/vocoder"], "Vocos in CoreML")
