"""What both sides are given. It needs the standard library only."""

from pathlib import Path

TEXT = "The ferry leaves at dawn."
LONG_TEXT = "When the tide had turned, the old pilot rowed out past the lighthouse, and nobody saw him again."
# A voice and a speed. The comma is upstream's way to write an equal blend.
REQUESTS = {"plain": ("af_heart", 1.0), "blend": ("af_heart,af_sky", 1.3), "british": ("bf_emma", 0.8)}
NOISE_SEED = 5
PHONEMES = Path(__file__).with_name("expected") / "phonemes.json"  # misaki's, of the sentences


def sentences():
    """By language. The British accent reads the American one's."""
    found = {}
    for line in Path(__file__).with_name("sentences.txt").read_text("utf-8").splitlines():
        if line.startswith("# "):
            own = found[line[2:]] = []
        else:
            own.append(line)
    return found | {"en-GB": found["en-US"]}
