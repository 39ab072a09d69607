import pytest

from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.bpe import Bpe, byte_level

VOCABULARY = {token: index for index, token in enumerate(["a", "b", "Ġ", "<", ">", "#", "ab", "Ġab", "##"])}
MERGES = "#version: 0.2\na b\nĠ ab\n# #\n"


def test_only_the_named_tags_are_recognised():
    bpe = Bpe(byte_level(VOCABULARY, MERGES, {"<a>": 20, "<b>": 21}))
    assert bpe.encode("ab ab##") == [6, 7, 8]
    assert bpe.encode("<a><b>") == [3, 0, 4, 3, 1, 4]
    assert bpe.encode("<a><b>", ["<b>", "<c>"]) == [3, 0, 4, 21]
    assert (bpe.id_of("<a>"), bpe.id_of("ab"), bpe.id_of("<c>"), bpe.size) == (20, 6, None, 22)
    assert bpe.decode([6, 7]) == "ab ab"


def test_a_pattern_decides_where_merges_stop():
    assert Bpe(byte_level(VOCABULARY, MERGES, {}, split=r"\w+|\s")).encode("ab ab") == [6, 2, 6]


def test_a_damaged_description_is_refused():
    with pytest.raises(CheckpointError, match="damaged"):
        Bpe(byte_level(VOCABULARY, "a c\n", {}))
