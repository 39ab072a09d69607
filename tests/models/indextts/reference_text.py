"""Runs in the reference's environment: OUT FOLDER VERSION TEXTS MODE, where TEXTS is a JSON file of (language, text).

MODE is "normalized", or "raw" to leave out the grammars that spell numbers.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from mizuoto_indextts import text as earlier
from mizuoto_indextts import text25


def main(out, folder, version, texts, mode):
    normalizer, results = earlier.TextNormalizer(), {}
    if mode == "raw":
        normalizer.zh = normalizer.en = SimpleNamespace(normalize=str)
    if version == "2.5":
        front = text25.Frontend25(Path(folder), normalizer)
        results["size"] = front.encoding.n_vocab
    else:
        tokenizer = earlier.TextTokenizer(Path(folder, "bpe.model"), normalizer)
        results["size"] = tokenizer.sp.get_piece_size()
    for index, (language, text) in enumerate(json.loads(Path(texts).read_text())):
        if version == "2.5":
            results[f"ids{index}"] = front.encode(f"<|{language}|> " + front.prepare(text, language, mode != "raw"))
            results[f"language_{language}"] = text25.lang_to_token(language)
        else:
            results[f"ids{index}"] = tokenizer.convert_tokens_to_ids(tokenizer.tokenize(text))
    np.savez(out, **{name: np.array(value, np.int32) for name, value in results.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
