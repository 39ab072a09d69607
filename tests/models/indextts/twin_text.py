"""Vocabularies in the released formats, learnt from a few sentences and, at full size, padded to the released size."""

import base64
import io
import string
from collections import Counter
from itertools import pairwise

import sentencepiece

from tests.models.indextts.cases_text import EARLIER_VERSIONS, EVERY_VERSION, NEWEST

NAMES = {"1.5": "bpe.model", "2": "bpe.model", "2.5": "multilingual_zh_ja_yue_char_del.tiktoken"}
_PINYIN = ["DE5", "XING2", "DEI3", "HANG2", "JV4", "XVE2", "QVN2", "NV3", "LV4", "E4", "NI3", "HAO3"]
_CONTROL_TOKENS = 1673


def write_text(folder, version, full=False):
    """Returns the config's `number_text_tokens`."""
    folder.mkdir(parents=True, exist_ok=True)
    return (_write_ranks if version == "2.5" else _write_pieces)(folder / NAMES[version], full)


def _write_pieces(path, full):
    sentences = [text.upper() for language, text in EVERY_VERSION if language == "en"]
    sentences.append(" ".join(string.ascii_uppercase) + " , . ? ! ' - ...")
    han = {char for _, text in EVERY_VERSION + EARLIER_VERSIONS for char in text if "\u4e00" <= char <= "\u9fff"}
    whole, learnt = [*sorted(han), *_PINYIN], 48
    if full:
        spare = (char for char in map(chr, range(0x4E00, 0x9FFF)) if char not in han)
        whole += [next(spare) for _ in range(12_000 - learnt - len(whole))]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences),
        model_writer=model,
        model_type="bpe",  # the release's is a unigram model, which so few sentences cannot train
        vocab_size=learnt + len(whole),
        user_defined_symbols=whole,
        character_coverage=1,
        bos_id=0,
        eos_id=1,
        unk_id=2,
        num_threads=1,
        minloglevel=2,
    )
    path.write_bytes(model.getvalue())
    return learnt + len(whole)


def _write_ranks(path, full):
    subwords = [bytes([byte]) for byte in range(256)]
    written = (f" {word}" for _, text in EVERY_VERSION + NEWEST for word in text.lower().split())
    words = [[bytes([byte]) for byte in word.encode()] for word in written]
    for _ in range(120):
        ((pair, _),) = Counter(pair for word in words for pair in pairwise(word)).most_common(1)
        subwords.append(b"".join(pair))
        for word in words:
            for index in reversed(range(len(word) - 1)):
                if tuple(word[index : index + 2]) == pair:
                    word[index : index + 2] = subwords[-1:]
    # As in the release: a character that no merges lead to, and an empty subword.
    subwords = list(dict.fromkeys([*subwords, "弾".encode(), b""]))
    if full:
        subwords += [b"\xff%d" % number for number in range(58_836 - len(subwords))]
    lines = (f"{base64.b64encode(subword).decode() or '='} {rank}\n" for rank, subword in enumerate(subwords))
    path.write_text("".join(lines))
    return len(subwords) + _CONTROL_TOKENS
