import os
import subprocess
import sys

import pytest

from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.bpe import Bpe, byte_level, byte_level_text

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


def test_byte_level_tokens_spell_what_the_library_encoded():
    alphabet = [chr(code) for code in range(0x21, 0x144)]
    bpe = Bpe(byte_level({char: index for index, char in enumerate(alphabet)}, "", {}))
    text = "".join(map(chr, range(0x800))) + "你好 🎉"
    ids = bpe.encode(text)
    assert byte_level_text(alphabet[token] for token in ids) == text
    assert byte_level_text(alphabet[token] for token in ids[:-1]) == bpe.decode(ids[:-1]) == text[:-1] + "\ufffd"


def test_the_rest_of_this_file_passes_with_tokenizers_1(tmp_path):
    """transformers, which mlx-lm brings, holds the installed release back."""
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path, "tokenizers==1.0.0"]
    subprocess.run(install, check=True, capture_output=True)
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    others = [sys.executable, "-m", "pytest", "-n0", "-q", __file__, "-k", "not tokenizers_1"]
    result = subprocess.run(others, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_a_damaged_description_is_refused():
    with pytest.raises(CheckpointError, match="damaged"):
        Bpe(byte_level(VOCABULARY, "a c\n", {}))
