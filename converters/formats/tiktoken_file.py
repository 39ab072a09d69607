"""tiktoken's vocabulary, as a description for the `tokenizers` library. A line is a subword in base 64 and its rank."""

import base64
from pathlib import Path
from typing import Any

from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.bpe import byte_level, byte_level_token


def read_tiktoken(path: Path) -> dict[str, Any]:
    """With GPT-2's pattern for words, and no control tokens."""
    try:
        lines = [line.split() for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
        ranks = {byte_level_token(base64.b64decode(subword)): int(rank) for subword, rank in lines}
    except (OSError, ValueError) as error:
        raise CheckpointError(f"{path} is not a tiktoken vocabulary; download it again") from error
    if sorted(ranks.values()) != list(range(len(ranks))) or not ranks.keys() >= set(
        byte_level_token(bytes(range(256)))
    ):
        raise CheckpointError(f"{path} lacks some of its subwords; download it again")
    # tiktoken joins any two neighbours that make a subword, the one of lowest rank first.
    merges = [
        f"{subword[:cut]} {subword[cut:]}"
        for subword in sorted(ranks, key=ranks.__getitem__)
        for cut in range(1, len(subword))
        if subword[:cut] in ranks and subword[cut:] in ranks
    ]
    description = byte_level(ranks, "\n".join(merges), {})
    description["model"]["ignore_merges"] = True  # a word that is one subword is taken whole
    return description
