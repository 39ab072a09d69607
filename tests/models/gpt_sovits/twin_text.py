"""The text side of a GPT-SoVITS twin: BERT's tokenizer, G2PW and NLTK's tagger, each under its path on the hub.

G2PW's graph holds the tensors and the nodes that name them, and cannot be run.
"""

import json
import zipfile

import numpy as np
from onnx import helper, numpy_helper

from tests.support.layout import Layout
from tests.support.values import normal

TOKENIZER, G2PW, TAGGER = "chinese-roberta-wwm-ext-large/tokenizer.json", "G2PWModel.zip", "nltk_data.zip"
TAGS = 11
_SPECIAL = {"[PAD]": 0, "[UNK]": 100, "[CLS]": 101, "[SEP]": 102, "[MASK]": 103}
_SYLLABLES = """ㄏㄤ=hang ㄒㄧㄥ=xing ㄔㄤ=chang ㄓㄤ=zhang ㄓㄨㄥ=zhong ㄔㄨㄥ=chong ㄏㄞ=hai ㄏㄨㄢ=huan
    ㄉㄜ=de ㄉㄟ=dei ㄉㄧ=di ㄌㄜ=le ㄌㄧㄠ=liao ㄩㄝ=yue ㄏㄠ=hao ㄅㄨ=bu ㄈㄡ=fou ㄕㄨㄟ=shui
    ㄙ=si ㄑㄧ=qi ㄌㄩ=lv ㄕㄨㄞ=shuai ㄉㄡ=dou ㄉㄨ=du ㄓㄜ=zhe ㄓㄠ=zhao ㄇㄜ=me"""
POLYPHONES = """行ㄏㄤ2 行ㄒㄧㄥ2 行ㄒㄧㄥ4 長ㄔㄤ2 長ㄓㄤ3 重ㄓㄨㄥ4 重ㄔㄨㄥ2 還ㄏㄞ2 還ㄏㄨㄢ2 得ㄉㄜ2 得ㄉㄜ5
    得ㄉㄟ3 的ㄉㄜ5 的ㄉㄧ4 了ㄌㄜ5 了ㄌㄧㄠ3 樂ㄌㄜ4 樂ㄩㄝ4 好ㄏㄠ3 好ㄏㄠ4 不ㄅㄨ4 不ㄈㄡ3
    率ㄌㄩ4 率ㄕㄨㄞ4 都ㄉㄡ1 都ㄉㄨ1 著ㄓㄜ5 著ㄓㄠ2""".split()  # noqa: SIM905
_MONOPHONES = ["水ㄕㄨㄟ3", "麼ㄇㄜ5", "似ㄙ4", "期ㄑㄧ2"]  # Taiwan's reading of the last


def write(models, *, full=False, data=None):
    """The helper models are small in every twin."""
    write_tokenizer(models / TOKENIZER)
    write_g2pw(models / G2PW)
    write_tagger(models / TAGGER)


def write_tokenizer(path):
    """Of the released size. Like the released one, it lacks some characters."""
    characters = [*"!?,.-", *(chr(code) for code in range(0x4E00, 0x9FA6) if code % 50)]
    vocabulary = _SPECIAL | {character: index for index, character in enumerate(characters, 104)}
    taken = set(vocabulary.values())
    vocabulary |= {f"[unused{index}]": index for index in range(21128) if index not in taken}
    flags = {"special": True, "single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
    cleaning = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True}
    pieces = {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    description = {
        "version": "1.0",
        "added_tokens": [{"id": index, "content": token, **flags} for token, index in _SPECIAL.items()],
        "normalizer": {"type": "BertNormalizer", **cleaning},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 102], "cls": ["[CLS]", 101]},
        "model": {**pieces, "vocab": vocabulary},
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(description, ensure_ascii=False), encoding="utf-8")


def g2pw_tensors(*, full=False):
    """Under the names of g2pW's torch model."""
    t, (width, layers) = Layout("g2pw", np.float32), (768, 12) if full else (128, 1)
    for name, rows in (("word", 21128), ("position", 512), ("token_type", 2)):
        t.normal(f"bert.embeddings.{name}_embeddings.weight", (rows, width), 0.05)
    t.norm("bert.embeddings.LayerNorm", width)
    for layer in (f"bert.encoder.layer.{index}" for index in range(layers)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            t.layer(f"{layer}.attention.{name}", (width, width))
        t.layer(f"{layer}.intermediate.dense", (4 * width, width))
        t.layer(f"{layer}.output.dense", (width, 4 * width))
        t.norm(f"{layer}.attention.output.LayerNorm", width)
        t.norm(f"{layer}.output.LayerNorm", width)
    characters, labels = len({entry[0] for entry in POLYPHONES}), len({entry[1:] for entry in POLYPHONES})
    t.layer("classifier", (labels, width))
    t.layer("pos_classifier", (TAGS, width))
    for name, rows in (("descriptor_bias", 1), ("char_descriptor", characters)):
        t.normal(f"{name}.weight", (rows, labels))
    t.normal("second_order_descriptor.weight", (characters * TAGS, labels))
    return t


def write_g2pw(path, graph=None, **replaced):
    """`graph` is an ONNX file's bytes. `replaced` has other contents, or None, by a file's name less its suffix."""
    files = {
        "g2pW.onnx": graph or g2pw_graph(g2pw_tensors()),
        "config.py": "model_source = 'bert-base-chinese'\nuse_mask = True\nuse_char_phoneme = False\n",
        "POLYPHONIC_CHARS.txt": "".join(f"{entry[0]}\t{entry[1:]}\n" for entry in POLYPHONES),
        "MONOPHONIC_CHARS.txt": "".join(f"{entry[0]}\t{entry[1:]}\n" for entry in _MONOPHONES),
        "bopomofo_to_pinyin_wo_tune_dict.json": json.dumps(dict(pair.split("=") for pair in _SYLLABLES.split())),
        "char_bopomofo_dict.json": "{}",
    }
    _zip(path, "G2PWModel", {name: replaced.get(name.partition(".")[0], content) for name, content in files.items()})


def write_tagger(path):
    """An averaged perceptron with a few of NLTK's features."""
    tags = ["JJ", "NN", "VB", "VBD", "VBN", "VBP"]
    features = [f"i-1 tag {tag}" for tag in ["-START-", "DT", *tags]] + [f"i pref1 {c}" for c in "abcdefilmoprstuw"]
    weights = {name: dict(zip(tags, normal(name, len(tags)).tolist(), strict=True)) for name in features}
    parts = {"weights": weights, "tagdict": {"the": "DT", "a": "DT"}, "classes": ["DT", *tags]}
    name = "averaged_perceptron_tagger_eng"
    _zip(path, f"nltk_data/taggers/{name}", {f"{name}.{part}.json": json.dumps(v) for part, v in parts.items()})


def g2pw_graph(tensors):
    stored, nodes = {"bert.embeddings.position_ids": np.arange(512)[None]}, []
    for number, (name, value) in enumerate(tensors.items()):
        if name.startswith("bert.encoder") and value.ndim == 2:
            stored[str(number)] = value.T
            nodes.append(helper.make_node("MatMul", ["x", str(number)], [f"product{number}"]))
            nodes.append(helper.make_node("Add", [name[:-6] + "bias", f"product{number}"], [f"sum{number}"]))
        else:
            stored[name] = value
    initializers = [numpy_helper.from_array(value, name) for name, value in stored.items()]
    return helper.make_model(helper.make_graph(nodes, "g2pw", [], [], initializers)).SerializeToString()


def _zip(path, folder, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            if content is not None:
                archive.writestr(zipfile.ZipInfo(f"{folder}/{name}"), content)
