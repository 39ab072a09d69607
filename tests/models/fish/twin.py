"""Fish Speech S2 Pro as released: two bfloat16 shards with an index, `codec.pth`, a config and a tokenizer.

`--variant shallow --full` has the released widths and codec, with two slow layers and one fast one.
"""

import gzip
import json
import math
from collections.abc import Mapping

import ml_dtypes
import numpy as np
from tokenizers import pre_tokenizers

from tests.support.safetensors_writer import save_bfloat16
from tests.support.torch_writer import save_torch
from tests.support.values import normal

VARIANTS = {"s2-pro": (36, 4), "shallow": (2, 1)}  # slow and fast layers, when full
CODES, CODEBOOKS = 4096, 10
SLOW, FAST = "text_model.model", "audio_decoder"
_TILE = 1_000_003  # a prime, so that no two rows of a tiled tensor are equal
_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# Qwen3's own 26 added tokens come first; only three of them have a meaning here.
_ADDED = [
    *("endoftext", "im_start", "im_end", *(f"unused_{i}" for i in range(23))),
    *("pad", "phoneme_start", "phoneme_end", "text", "voice", "interleave", "audio_start", "audio_end", "audio_pad"),
    *(f"semantic:{code}" for code in range(CODES)),
]


def codec_sizes(full):
    if full:
        return {"encoder": 64, "encoder_layers": 4, "width": 1024, "layers": 8, "decoder": 1536}
    return {"encoder": 4, "encoder_layers": 1, "width": 128, "layers": 2, "decoder": 64}


def config_of(variant, full, first_added):
    slow, fast = VARIANTS[variant] if full else (2, 2)
    names = ("dim", "intermediate_size", "n_head", "n_local_heads", "head_dim")
    both = dict(zip(names, (2560, 9728, 32, 8, 128) if full else (64, 128, 4, 2, 32), strict=True))
    both |= {"rope_base": 1000000, "norm_eps": 1e-6, "attention_qkv_bias": False, "attention_o_bias": False}
    end = first_added + len(_ADDED)
    return {
        "model_type": "fish_qwen3_omni",
        "eos_token_id": first_added + _ADDED.index("im_end"),
        "semantic_start_token_id": end - CODES,
        "semantic_end_token_id": end - 1,
        "text_config": both
        | {"n_layer": slow, "vocab_size": end + 2, "max_seq_len": 32768}
        | {"attention_qk_norm": True, "tie_word_embeddings": True},
        "audio_decoder_config": both
        | {"n_layer": fast, "vocab_size": CODES, "max_seq_len": 11, "num_codebooks": CODEBOOKS}
        | {"attention_qk_norm": False, "tie_word_embeddings": False, "text_dim": both["dim"]},
    }


def _stack(prefix, layers, width, hidden, queries, keys, vectors=()):
    inside = {
        "attention.wqkv.weight": (queries + 2 * keys, width),
        "attention.wo.weight": (width, queries),
        "feed_forward.w1.weight": (hidden, width),
        "feed_forward.w2.weight": (width, hidden),
        "feed_forward.w3.weight": (hidden, width),
        "attention_norm.weight": (width,),
        "ffn_norm.weight": (width,),
        **dict(vectors),
    }
    shapes = {f"{prefix}.layers.{i}.{name}": shape for i in range(layers) for name, shape in inside.items()}
    return shapes | {f"{prefix}.norm.weight": (width,)}


def model_shapes(config):
    shapes = {}
    for prefix, own in ((SLOW, config["text_config"]), (FAST, config["audio_decoder_config"])):
        width, head = own["dim"], own["head_dim"]
        norms = {f"attention.{x}_norm.weight": (head,) for x in "qk" if own["attention_qk_norm"]}
        sizes = (width, own["intermediate_size"], own["n_head"] * head, own["n_local_heads"] * head)
        shapes[f"{prefix}.embeddings.weight"] = (own["vocab_size"], width)
        shapes |= _stack(prefix, own["n_layer"], *sizes, norms)
    shapes[f"{FAST}.codebook_embeddings.weight"] = (CODEBOOKS * CODES, width)
    return shapes | {f"{FAST}.output.weight": (CODES, width)}


def codec_shapes(sizes):
    shapes = {}

    def layer(name, *shape, outputs=None, parts=("weight",)):
        shapes[f"{name}.{parts[-1]}"], shapes[f"{name}.bias"] = shape, (outputs or shape[0],)
        if len(parts) == 2:
            shapes[f"{name}.{parts[0]}"] = (shape[0], 1, 1)

    def conv(name, *shape, outputs=None):
        layer(f"{name}.conv", *shape, outputs=outputs, parts=[f"parametrizations.weight.original{i}" for i in (0, 1)])

    def snake(name, channels):
        shapes[f"{name}.alpha"] = (1, channels, 1)

    def unit(name, channels):
        for at, taps in ((0, 7), (2, 1)):
            snake(f"{name}.block.{at}", channels)
            conv(f"{name}.block.{at + 1}", channels, channels, taps)

    def transformer(name, layers, width):
        scales = {f"{part}_layer_scale.gamma": (width,) for part in ("attention", "ffn")}
        shapes.update(_stack(name, layers, width, 3 * width, width, width, scales))

    width, channels = sizes["width"], sizes["encoder"]
    conv("encoder.block.0", channels, 1, 7)
    for i, stride in enumerate((2, 4, 8, 8), 1):
        for j in range(3):
            unit(f"encoder.block.{i}.block.{j}", channels)
        snake(f"encoder.block.{i}.block.3", channels)
        conv(f"encoder.block.{i}.block.4", 2 * channels, channels, 2 * stride)
        channels *= 2
    transformer("encoder.block.4.block.5", sizes["encoder_layers"], channels)
    snake("encoder.block.5", channels)
    conv("encoder.block.6", width, channels, 3)

    for group, count, entries in (("semantic_quantizer", 1, CODES), ("quantizer", CODEBOOKS - 1, 1024)):
        for name in (f"quantizer.{group}.quantizers.{i}" for i in range(count)):
            layer(f"{name}.in_proj", 8, width, 1, parts=("weight_g", "weight_v"))
            layer(f"{name}.out_proj", width, 8, 1, parts=("weight_g", "weight_v"))
            shapes[f"{name}.codebook.weight"] = (entries, 8)
    for name in (f"quantizer.{way}sample.{i}" for way in ("down", "up") for i in range(2)):
        layer(f"{name}.0.conv", width, width, 2)
        layer(f"{name}.1.dwconv.conv", width, 1, 7)
        layer(f"{name}.1.norm", width)
        layer(f"{name}.1.pwconv1", 4 * width, width)
        layer(f"{name}.1.pwconv2", width, 4 * width)
        shapes[f"{name}.1.gamma"] = (width,)
    for name in ("pre_module", "post_module"):
        transformer(f"quantizer.{name}", sizes["layers"], width)

    channels = sizes["decoder"]
    conv("decoder.model.0", channels, width, 7)
    for i, stride in enumerate((8, 8, 4, 2), 1):
        snake(f"decoder.model.{i}.block.0", channels)
        conv(f"decoder.model.{i}.block.1", channels, channels // 2, 2 * stride, outputs=channels // 2)
        channels //= 2
        for j in range(2, 5):
            unit(f"decoder.model.{i}.block.{j}", channels)
    snake("decoder.model.5", channels)
    conv("decoder.model.6", 1, channels, 7)
    return shapes


def value(name, shape, dtype=np.float32):
    fan_in = math.prod(shape[1:])
    if name.endswith(("original0", "weight_g")):
        # Each residual unit adds little, so that tanh is left unsaturated.
        gain = 0.3 if name.count("block.") > 1 + name.startswith("encoder") else 1
        gain = 0.3 if "out_proj" in name else 4 if name.startswith("encoder.block.0") else gain
        deviation, mean = 0.1 * gain, gain
    elif name.endswith("gamma"):
        deviation, mean = 0.1, 0.4
    elif name.endswith("bias"):
        deviation, mean = 0.05, 0
    elif name.endswith(("alpha", "norm.weight")):
        deviation, mean = 0.1, 1
    elif name.endswith("codebook.weight"):
        deviation, mean = 1, 0
    else:
        deviation, mean = (2 if name.endswith(("embeddings.weight", "output.weight")) else 1) / math.sqrt(fan_in), 0
    return np.resize(normal(name, min(math.prod(shape), _TILE), deviation, mean).astype(dtype), shape)


class _Codec(Mapping):
    """Makes each tensor as it is written. The release also holds buffers that upstream no longer loads."""

    def __init__(self, shapes):
        self.shapes = shapes
        self.stale = {
            "quantizer.pre_module.causal_mask": np.tri(8, dtype=bool),
            "quantizer.pre_module.freqs_cis": np.ones((8, 32, 2), ml_dtypes.bfloat16),
        }

    def __getitem__(self, name):
        return self.stale[name] if name in self.stale else value(name, self.shapes[name])

    def __iter__(self):
        return iter([*self.shapes, *self.stale])

    def __len__(self):
        return len(self.shapes) + len(self.stale)


def _vocabulary(data):
    """Qwen's, from `data`; else every byte, and merges that cross the seams of the prompt's pieces."""
    if data:
        folder = next(data.glob("qwen3-tts*"))
        merges = gzip.decompress((folder / "merges.txt.gz").read_bytes()).decode().split("\n")
        pairs = [line.split(" ") for line in merges if line and not line.startswith("#version")]
        return json.loads(gzip.decompress((folder / "vocab.json.gz").read_bytes())), pairs
    pairs = [pair.split("+") for pair in "Ċ+Ċ .+ĊĊ :+Ċ Ġ+t h+e Ġt+he e+r s+p sp+e <+| |+> |>+[ Ġ+[ i+n o+n".split()]  # noqa: SIM905
    tokens = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, pairs)]
    return {token: index for index, token in enumerate(tokens)}, pairs


def tokenizer_of(data=None, full=False):
    vocabulary, merges = _vocabulary(data)
    if full:  # as many tokens as Qwen has
        vocabulary |= {f"unused {i}": i for i in range(len(vocabulary), 151643)}
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    as_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
    words = {"type": "Split", "pattern": {"Regex": _WORDS}, "behavior": "Isolated", "invert": False}
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": i, "content": f"<|{name}|>", **flags} for i, name in enumerate(_ADDED, len(vocabulary))
        ],
        "normalizer": {"type": "NFC"},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [words, as_bytes]},
        "decoder": as_bytes,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges},
    }


def write(folder, variant="s2-pro", *, full=False, data=None, stop_gain=1.75, full_codec=False):
    """`stop_gain` scales the stop token's embedding: by default speech ends within seconds, and at 0 it never does."""
    tokenizer = tokenizer_of(data, full)
    config = config_of(variant, full, len(tokenizer["model"]["vocab"]))

    def make(name, shape):
        array = value(name, shape, ml_dtypes.bfloat16)
        if name == f"{SLOW}.embeddings.weight":
            array[config["eos_token_id"]] *= ml_dtypes.bfloat16(stop_gain)
            # A few favourite codes, so that speech repeats itself as the real thing does.
            array[config["semantic_start_token_id"] :][:CODES:300] *= ml_dtypes.bfloat16(2)
        return array

    shapes = model_shapes(config)
    where = {name: f"model-0000{1 + 2 * i // len(shapes)}-of-00002.safetensors" for i, name in enumerate(shapes)}
    for shard in sorted(set(where.values())):
        save_bfloat16(folder / shard, {name: shapes[name] for name in shapes if where[name] == shard}, make)
    save_torch(_Codec(codec_shapes(codec_sizes(full or full_codec))), folder / "codec.pth")
    for name, content in {
        "config.json": config,
        "model.safetensors.index.json": {"metadata": {}, "weight_map": where},
        "tokenizer.json": tokenizer,
        "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast"},
    }.items():
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
    return folder
