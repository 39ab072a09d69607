"""The files that the front end reads from a bundle. Its dictionaries are in `g2p.dictionaries` instead."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Resource:
    role: str  # among a catalog entry's files
    repo: str
    revision: str
    path: str
    name: str | None  # of its unchanged copy in the bundle; None for a model, which is converted
    optional: bool


BERT_TOKENIZER_NAME = "bert-tokenizer.json"
TAGGER_NAME = "nltk_data.zip"

_MODELS = ("lj1995/GPT-SoVITS", "8f8857563c040d542de108a2c18b0425abd6c9c5")
_HELPERS = ("XXXXRT/GPT-SoVITS-Pretrained", "0c47645e02a7bc3688d7b263b0042c81e3cd82cd")
RESOURCES = (
    Resource("bert_tokenizer", *_MODELS, "chinese-roberta-wwm-ext-large/tokenizer.json", BERT_TOKENIZER_NAME, False),
    Resource("tagger", *_HELPERS, "nltk_data.zip", TAGGER_NAME, True),
    Resource("g2pw", *_HELPERS, "G2PWModel.zip", None, True),  # becomes the bundle's `g2pw` tensors
)
