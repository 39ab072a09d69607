"""The twin in s2.cpp's files. `python -m tests.models.fish.s2cpp_twin FOLDER KIND` writes a full-size GGUF."""

import json
import math
import struct
import sys
import zlib
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np

from tests.models.fish import twin

KINDS = ("F16", "Q8_0", "Q6_K", "Q5_K", "Q4_K", "Q3_K", "Q2_K")  # the published files are mixtures of these
_DIRECTIONS = {"parametrizations.weight.original1": "parametrizations.weight.original0", "weight_v": "weight_g"}


def metadata_of(config):
    slow, fast = config["text_config"], config["audio_decoder_config"]
    return {
        "fish-speech.context_length": slow["max_seq_len"],
        "fish-speech.block_count": slow["n_layer"],
        "fish-speech.rope.freq_base": float(slow["rope_base"]),
        "fish-speech.attention.layer_norm_rms_epsilon": slow["norm_eps"],
        "fish_speech.num_codebooks": fast["num_codebooks"],
        "fish_speech.semantic_begin_id": config["semantic_start_token_id"],
        "fish_speech.fast_block_count": fast["n_layer"],
        "fish_speech.fast_head_dim": fast["head_dim"],
        "fish_speech.codec.encoder_rates": [2, 4, 8, 8],
    }


def blocks(name, shape, kind):
    """The `gguf` package cannot quantise to K formats, so these are random, with any 16 bits a small float."""
    count = math.prod(gguf.quant_shape_to_byte_shape(shape, kind)) // 2
    words = np.random.default_rng(zlib.crc32(name.encode())).integers(0, 2**16, min(count, 1_000_003), np.uint16)
    return np.resize(words & 0x8FFF, count).view(np.uint8).reshape(shape[0], -1)


def _tensors(config, full, kind):
    """Each one's name, shape, format and maker."""
    for name, shape in twin.model_shapes(config).items():
        short = name.removeprefix(f"{twin.SLOW}.").replace(f"{twin.FAST}.", "" if "codebook" in name else "fast_")
        if len(shape) == 2 and kind.name != "F16":
            yield short, shape, kind, lambda name=name, shape=shape: blocks(name, shape, kind)
        else:
            yield short, shape, None, lambda name=name, shape=shape: twin.value(name, shape, ml_dtypes.bfloat16)
    shapes = twin.codec_shapes(twin.codec_sizes(full))
    for name, shape in shapes.items():
        direction = next((suffix for suffix in _DIRECTIONS if name.endswith(suffix)), "")

        def make(name=name, shape=shape, direction=direction):
            array = twin.value(name, shape)
            if direction:
                length = name.removesuffix(direction) + _DIRECTIONS[direction]
                array = array * twin.value(length, shapes[length]) / np.linalg.norm(array, axis=(1, 2), keepdims=True)
            return array

        if not name.endswith(tuple(_DIRECTIONS.values())):
            # A quantised file has been through GGML's own writer, which drops leading axes of size 1.
            stored = shape[1:] if kind.name != "F16" and len(shape) > 1 and shape[0] == 1 else shape
            yield "c." + (name.replace(direction, "weight") if direction else name), stored, None, make


def write_gguf(folder, kind="F16", *, full=False, width=None, architecture="fish-speech", keep=lambda name: True):
    """With its tokenizer beside it. `width` widens the small twin, since a K format's rows are of 256 values."""
    tokenizer = twin.tokenizer_of(full=full)
    config = twin.config_of("s2-pro", full, len(tokenizer["model"]["vocab"]))
    for section in ("text_config", "audio_decoder_config") if width else ():
        config[section] |= {"dim": width, "intermediate_size": width, "n_head": width // 32, "n_layer": 1}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer), encoding="utf-8")
    writer = gguf.GGUFWriter(path := folder / f"s2-pro-{kind.lower()}.gguf", architecture)
    for key, value in metadata_of(config).items():
        {int: writer.add_uint32, float: writer.add_float32, list: writer.add_array}[type(value)](key, value)
    tensors = [tensor for tensor in _tensors(config, full, gguf.GGMLQuantizationType[kind]) if keep(tensor[0])]
    for name, shape, packed, _ in tensors:
        if packed:
            stored = gguf.quant_shape_to_byte_shape(shape, packed)
            writer.add_tensor_info(name, stored, np.dtype(np.uint8), math.prod(stored), packed)
        else:
            writer.add_tensor_info(name, shape, np.dtype(np.float16), 2 * math.prod(shape))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for _, _, packed, make in tensors:
        writer.write_tensor_data(make() if packed else make().astype(np.float16))
    writer.close()
    return path


def s2voice(codes, text, *, rate=44100, version=1):
    """`codes` are (frames, codebooks)."""
    words, packed = text + b"\0", np.asarray(codes, "<i4").T.tobytes()
    sizes = struct.pack("<I4i2Q", version, *np.shape(codes)[::-1], rate, twin.CODES, len(words), len(packed))
    return b"S2VOICE\0" + sizes + words + packed


if __name__ == "__main__":
    write_gguf(Path(sys.argv[1]), sys.argv[2], full=True)
