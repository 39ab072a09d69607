"""The tokenizer of an IndexTTS bundle, of whichever version."""

from mlx_engines.g2p.types import Tokenizer, TokenizerFiles

DESCRIPTION, PIECES = "tokenizer.json", "bpe.model"


def load(files: TokenizerFiles) -> Tokenizer:
    description = files.read_json(DESCRIPTION)
    if description == {"pieces": PIECES}:
        from mlx_engines.g2p.models.indextts.pieces import PieceTokenizer

        return PieceTokenizer(files.file(PIECES).read_bytes())
    from mlx_engines.g2p.models.indextts.subwords import SubwordTokenizer

    return SubwordTokenizer(description)
