"""NeMo's token ids. Runs in the NEMO environment: `python -m tests.models.magpie.reference_tokens JOBS.json OUT.json`.

A job is {"config", "folder", "cases": [[language, text], ...]}, where the folder holds the archive's members.
Its result has each tokenizer's offset and symbols, and each case's ids, which are null where NeMo raises IndexError.
"""

import json
import sys
import tempfile
from pathlib import Path

from nemo.collections.tts.data.text_to_speech_dataset_lhotse import setup_tokenizers
from nemo.collections.tts.parts.utils.tts_dataset_utils import get_tokenizer_for_language
from nemo.utils import logging
from omegaconf import OmegaConf
from transformers import ByT5Tokenizer


def localize(node, folder, byt5):
    if isinstance(node, dict):
        return {key: localize(value, folder, byt5) for key, value in node.items()}
    if isinstance(node, list):
        return [localize(value, folder, byt5) for value in node]
    if isinstance(node, str) and node.startswith("nemo:"):
        return str(Path(folder) / node.removeprefix("nemo:"))
    return byt5 if node == "google/byt5-small" else node


def run(job, byt5):
    config = job["config"]
    entries = OmegaConf.create(localize(config["text_tokenizers"], job["folder"], byt5))
    tokenizer = setup_tokenizers(entries, cfg_nemo_version=config.get("nemo_version"))
    for each in tokenizer.tokenizers.values():
        if hasattr(getattr(each, "g2p", None), "phoneme_probability"):
            each.g2p.phoneme_probability = 1.0
    # NeMo itself ignores this mapping, and so reads six of v2607's languages as English.
    mapping = config.get("language_to_tokenizer_mapping", {})

    def encode(language, text):
        names = mapping.get("ar-MSA" if language == "ar" else language)
        name = names[0] if names else get_tokenizer_for_language(language, tokenizer.tokenizer_names)
        try:
            return [*tokenizer.encode(text, name), len(tokenizer.tokens) + 1]
        except IndexError:
            return None

    return {
        "size": len(tokenizer.tokens),
        "tables": {
            name: {"offset": tokenizer.tokenizer_offsets[name], "tokens": getattr(each, "tokens", None)}
            for name, each in tokenizer.tokenizers.items()
        },
        "ids": [encode(language, text) for language, text in job["cases"]],
    }


if __name__ == "__main__":
    logging.setLevel(logging.CRITICAL)
    jobs, out = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as byt5:
        ByT5Tokenizer().save_pretrained(byt5)  # it has no trained data
        out.write_text(json.dumps([run(job, byt5) for job in json.loads(jobs.read_text())]))
