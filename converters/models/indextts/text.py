"""IndexTTS's vocabulary: SentencePiece's in versions 1.5 and 2, and tiktoken's in 2.5."""

from pathlib import Path

from mlx_engines.converters.conversion import Conversion
from mlx_engines.converters.formats.tiktoken_file import read_tiktoken
from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.models.indextts.pieces import PieceTokenizer
from mlx_engines.g2p.models.indextts.subwords import SubwordTokenizer
from mlx_engines.g2p.models.indextts.tokenizer import DESCRIPTION, PIECES


def convert_text(version: str, path: Path, out: Conversion, rows: int) -> None:
    """`rows` are those of the GPT's text embedding."""
    if version == "2.5":
        description = read_tiktoken(path)
        size = SubwordTokenizer(description).size
        # Control tokens are numbered from the last subword, so a file cut short would shift them all.
        fits = size in (rows, rows - 1)
    else:
        description, model = {"pieces": PIECES}, path.read_bytes()
        size = PieceTokenizer(model).size
        fits = 0 < size <= rows
        out.writer.add_file(PIECES, model)
    if not fits:
        raise CheckpointError(f"{path} has {size} tokens, but the GPT has rows for {rows}; use the model's own")
    out.writer.add_json(DESCRIPTION, description)
