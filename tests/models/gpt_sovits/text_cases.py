"""The texts on which GPT-SoVITS's phone ids are compared. Both sides import this."""

from pathlib import Path

_BLOCKS = (Path(__file__).parents[2] / "unit/g2p/gpt_sovits/sentences.txt").read_text(encoding="utf-8").split("# ")[1:]
SENTENCES = {block.splitlines()[0]: block.splitlines()[1:] for block in _BLOCKS}  # by language, or "zh mixed"
PIPER_SENTENCES = [*SENTENCES["ja"], *SENTENCES["ja mixed"], "クヮルテットとテュポーン、デュエット。", "3.5キロ走った"]
# The last is longer than the context that G2PW is given.
POLYPHONE_CLAUSES = ["銀行的行長還得重新聽音樂了.", "好", "山" * 20 + "都很好" + "水" * 20 + "?"]
