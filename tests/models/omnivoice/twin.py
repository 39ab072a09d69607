"""OmniVoice's released files, with seeded random values."""

import json

import numpy as np
from safetensors.numpy import save_file

from tests.models.omnivoice import twin_codec
from tests.models.qwen3_tts.twin import vocabulary_files
from tests.support.layout import Layout

VARIANTS = ("omnivoice",)
_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# Qwen's own, of which the second lot are not special, and then OmniVoice's.
_ADDED = (
    """<|endoftext|> <|im_start|> <|im_end|> <|object_ref_start|> <|object_ref_end|> <|box_start|> <|box_end|>
    <|quad_start|> <|quad_end|> <|vision_start|> <|vision_end|> <|vision_pad|> <|image_pad|> <|video_pad|>""",
    """<tool_call> </tool_call> <|fim_prefix|> <|fim_middle|> <|fim_suffix|> <|fim_pad|> <|repo_name|> <|file_sep|>
    <tool_response> </tool_response> <think> </think>""",
    "<|denoise|> <|lang_start|> <|lang_end|> <|instruct_start|> <|instruct_end|> <|text_start|> <|text_end|>",
)
_AROUND_TAGS = (["Ġ", "["], ["]", "."])  # merges that show whether a sound's tag is encoded by itself


def tokenizer(data=None):
    """With Qwen's vocabulary from `data`, it is the released file."""
    words, lines = vocabulary_files(data)
    vocabulary, merges = (
        json.loads(words),
        [line.split(" ") for line in lines.decode().split("\n") if line and line[:8] != "#version"],
    )
    if not data:
        vocabulary |= {"".join(pair): number for number, pair in enumerate(_AROUND_TAGS, len(vocabulary))}
        merges += _AROUND_TAGS
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    added = [{"content": name, **flags, "special": lot != 1} for lot in range(3) for name in _ADDED[lot].split()]
    as_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
    split = {"type": "Split", "pattern": {"Regex": _WORDS}, "behavior": "Isolated", "invert": False}
    bpe = {"type": "BPE", "dropout": None, "unk_token": None, "continuing_subword_prefix": "", "end_of_word_suffix": ""}
    bpe |= dict.fromkeys(("fuse_unk", "byte_fallback", "ignore_merges"), False)
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [{"id": number, **token} for number, token in enumerate(added, len(vocabulary))],
        "normalizer": {"type": "NFC"},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, as_bytes | {"trim_offsets": True}]},
        "post_processor": as_bytes,
        "decoder": dict.fromkeys(as_bytes, True) | {"type": "ByteLevel"},
        "model": bpe | {"vocab": dict(sorted(vocabulary.items(), key=lambda entry: entry[1])), "merges": merges},
    }


def config(full, words):
    codes = twin_codec.config(full)["codebook_size"]
    backbone = {
        "model_type": "qwen3",
        "vocab_size": 151_676 if full else words,
        "hidden_size": 1024 if full else 64,
        "intermediate_size": 3072 if full else 128,
        "num_hidden_layers": 28 if full else 2,
        "num_attention_heads": 16 if full else 4,
        "num_key_value_heads": 8 if full else 2,
        "head_dim": 128 if full else 32,
        "rms_norm_eps": 1e-6,
        "rope_parameters": {"rope_theta": 1_000_000, "rope_type": "default"},
    }
    audio = {"num_audio_codebook": twin_codec.codebooks(full), "audio_vocab_size": codes + 1, "audio_mask_id": codes}
    return {"model_type": "omnivoice", "llm_config": backbone, **audio}


def tensors(config):
    t, own = Layout("omnivoice", np.float32), config["llm_config"]
    width, hidden, head = own["hidden_size"], own["intermediate_size"], own["head_dim"]
    queries, keys = own["num_attention_heads"] * head, own["num_key_value_heads"] * head
    codebooks, rows = config["num_audio_codebook"], config["audio_vocab_size"]
    t.normal("llm.embed_tokens.weight", (own["vocab_size"], width))
    t.normal("audio_embeddings.weight", (codebooks * rows, width), codebooks**-0.5)
    t.layer("audio_heads", (codebooks * rows, width), 2, bias=False)
    t.fixed("codebook_layer_offsets", np.arange(codebooks, dtype=np.int64) * rows)
    t.normal("llm.norm.weight", (width,), 0.1, 1)
    gain = 2 / own["num_hidden_layers"] ** 0.5
    for layer in (f"llm.layers.{index}" for index in range(own["num_hidden_layers"])):
        for name, outputs in (("q", queries), ("k", keys), ("v", keys)):
            t.layer(f"{layer}.self_attn.{name}_proj", (outputs, width), bias=False)
        t.layer(f"{layer}.self_attn.o_proj", (width, queries), gain, bias=False)
        for name in ("gate", "up"):
            t.layer(f"{layer}.mlp.{name}_proj", (hidden, width), bias=False)
        t.layer(f"{layer}.mlp.down_proj", (width, hidden), gain, bias=False)
        for name in ("q", "k"):  # sharp enough for frames that are all masked to differ by their positions
            t.normal(f"{layer}.self_attn.{name}_norm.weight", (head,), 0.1, 1.4)
        for name in ("input", "post_attention"):
            t.normal(f"{layer}.{name}_layernorm.weight", (width,), 0.1, 1)
    return t


def write(folder, variant="omnivoice", *, full=False, data=None):
    (codec := folder / "audio_tokenizer").mkdir(parents=True, exist_ok=True)
    text = tokenizer(data)
    own, codec_config = config(full, text["added_tokens"][-1]["id"] + 1), twin_codec.config(full)
    for path, content in {
        folder / "config.json": own,
        folder / "tokenizer.json": text,
        folder / "tokenizer_config.json": {"tokenizer_class": "Qwen2Tokenizer"},
        codec / "config.json": codec_config,
        codec / "preprocessor_config.json": {"feature_extractor_type": "DacFeatureExtractor", "sampling_rate": 24_000},
    }.items():
        path.write_text(json.dumps(content, indent=2, ensure_ascii=False), "utf-8")
    save_file(dict(tensors(own)), folder / "model.safetensors")
    save_file(dict(twin_codec.tensors(full)), codec / "model.safetensors", {"format": "pt"})
    return folder
