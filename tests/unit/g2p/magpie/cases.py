"""The sentences (model-written), and tokenizers on the twin's dictionaries."""

import json
import re
from functools import cache
from pathlib import Path

from mlx_engines.g2p.models.magpie import MagpieTokenizer, describe
from tests.models.magpie.twin_text import text_config

_SECTIONS = re.split(r"(?m)^\[([\w-]+)\]\n", Path(__file__).with_name("sentences.txt").read_text("utf-8"))
SENTENCES = {tag: lines.splitlines() for tag, lines in zip(_SECTIONS[1::2], _SECTIONS[2::2], strict=True)}
NINE = ["en", "es", "de", "fr", "it", "vi", "hi", "zh", "ja"]
LANGUAGES = {"v2602": NINE, "v2607": [*NINE, "ar", "ar-AE", "ar-SA", "ko", "pt-BR"]}
PAIRS = [(release, language) for release, languages in LANGUAGES.items() for language in languages]


def build(config, members):
    def read(reference):
        return members[reference.removeprefix("nemo:")]

    # As through a bundle's JSON, which need not keep the order of keys.
    return MagpieTokenizer(json.loads(json.dumps(describe(config, read), sort_keys=True)), read)


@cache
def tokenizer(release, data=None):
    return build(*text_config(release, data))
