"""Small tokenizers, in the files and with the control tokens of Chatterbox's releases."""

import json
import string
import unicodedata

from mlx_engines.bundles.catalog.chatterbox import FAMILIES, FILES, LANGUAGES

_MERGES = [("t", "h"), ("th", "e"), ("i", "n"), ("e", "r"), ("a", "n"), ("o", "n"), ("l", "l"), ("in", "g")]
_TAGS = """angry,fear,surprised,whispering,advertisement,dramatic,narration,crying,happy,sarcastic,clear throat,sigh,\
shush,cough,groan,sniff,gasp,chuckle,laugh"""
TAGS = [f"[{name}]" for name in _TAGS.split(",")]
_CANGJIE = ["你\tonf", "好\tvnd", "妤\tvnd", "世\tpt", "界\twoll", "日\ta", "曰\ta", "曰\txa\t1", "。\tzxad"]
_SCRIPTS = [(0x300, 0x330), (0x3B1, 0x3CA), (0x430, 0x450), (0x5D0, 0x5EB), (0x621, 0x64B), (0x900, 0x950)]
_SCRIPTS += [(0x1100, 0x11C3), (0x3001, 0x3003), (0x3041, 0x30FD)]


def write_tokenizer(folder, variant):
    names, family = FILES[variant], FAMILIES[variant]
    files = _byte_level() if family == "turbo" else {"text_vocabulary": _letters(family)}
    if family == "multilingual":
        files["text_cangjie"] = _CANGJIE
    for role, content in files.items():
        (folder / names[role]).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    if family == "turbo":
        (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "GPT2Tokenizer"}))


def _letters(family):
    tokens = ["[STOP]", "[UNK]", "[SPACE]", *string.ascii_letters, *string.digits, *"!\"'(),-.:;?[]_é"]
    tokens += ["".join(pair) for pair in _MERGES]
    tokens += [f"[PLACEHOLDER{i}]" for i in range(len(tokens), 255)] + ["[START]", "[laughter]"]
    if family == "multilingual":
        tokens += [f"[{language}]" for language in LANGUAGES[family]]
        tokens += [f"[cj_{key}]" for key in f"{string.ascii_lowercase}{string.digits}."]
        tokens += [chr(code) for span in _SCRIPTS for code in range(*span) if unicodedata.name(chr(code), "")]
        tokens += ["ß", "ø", "ł", "ı", "¿", "æ"]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False) | {"special": True}
    return {
        "version": "1.0",
        "added_tokens": [{"id": i, "content": t, **flags} for t, i in vocabulary.items() if t[0] + t[-1] == "[]"],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "BPE", "unk_token": "[UNK]", "vocab": vocabulary, "merges": list(map(" ".join, _MERGES))},
    }


def _byte_level():
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    merges = [*_MERGES, ("Ġ", "the"), ("Ġ", "a")]
    tokens = [*map(chr, [*printable, *range(256, 512 - len(printable))]), *map("".join, merges), "<|endoftext|>"]
    return {
        "text_vocabulary": {token: index for index, token in enumerate(tokens)},
        "text_merges": "#version: 0.2\n" + "".join(f"{left} {right}\n" for left, right in merges),
        "text_added": {tag: index for index, tag in enumerate(TAGS, len(tokens))},
    }
