"""A tiny Whisper in Hugging Face's layout, whose subwords are single bytes."""

import json

from safetensors.numpy import save_file
from tokenizers.pre_tokenizers import ByteLevel

from tests.support.values import kernel, normal

VARIANTS = ("small",)
WIDTH, LAYERS, POSITIONS = 64, 2, 128
END, START, ENGLISH, SPANISH, TRANSLATE, TRANSCRIBE = range(256, 262)
NO_TIMESTAMPS = 265
ROWS = NO_TIMESTAMPS + 1 + 1501
_CONFIG = {
    "model_type": "whisper",
    "d_model": WIDTH,
    "vocab_size": ROWS,
    "num_mel_bins": 80,
    "encoder_layers": 1,
    "decoder_layers": LAYERS,
    "encoder_attention_heads": 1,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": WIDTH,
    "decoder_ffn_dim": 2 * WIDTH,
    "max_target_positions": POSITIONS,
    "begin_suppress_tokens": None,
}
_TOKENS = {"decoder_start_token_id": START, "bos_token_id": END, "eos_token_id": END, "pad_token_id": END}
_GENERATION = {
    "lang_to_id": {"<|en|>": ENGLISH, "<|es|>": SPANISH},
    "task_to_id": {"translate": TRANSLATE, "transcribe": TRANSCRIBE},
    "no_timestamps_token_id": NO_TIMESTAMPS,
}


def write(folder, variant="small", *, full=False, data=None):
    assert not full, "the released weights download, so use those"
    folder.mkdir(parents=True, exist_ok=True)
    vocabulary = {piece: number for number, piece in enumerate(sorted(ByteLevel.alphabet()))}
    files = {"config": _CONFIG | _TOKENS, "generation_config": _GENERATION | _TOKENS, "vocab": vocabulary}
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    save_file({name: _values(name, shape) for name, shape in _shapes()}, folder / "model.safetensors", {"format": "pt"})
    return folder


def _values(name, shape):
    if "layer_norm.weight" in name:
        return normal(name, shape, 0.1, 1)
    return normal(name, shape, 0.2) if len(shape) == 1 or "embed" in name else kernel(name, shape)


def _shapes():
    yield from _layer("model.encoder.conv1", WIDTH, 80, 3)
    yield from _layer("model.encoder.conv2", WIDTH, WIDTH, 3)
    yield "model.decoder.embed_tokens.weight", (ROWS, WIDTH)
    for part, positions in (("encoder", 1500), ("decoder", POSITIONS)):
        yield f"model.{part}.embed_positions.weight", (positions, WIDTH)
        yield from _layer(f"model.{part}.layer_norm", WIDTH)
        for index in range(_CONFIG[f"{part}_layers"]):
            block, hidden = f"model.{part}.layers.{index}", _CONFIG[f"{part}_ffn_dim"]
            for attention in ("self_attn", "encoder_attn")[: 1 + (part == "decoder")]:
                yield from _layer(f"{block}.{attention}_layer_norm", WIDTH)
                yield f"{block}.{attention}.k_proj.weight", (WIDTH, WIDTH)
                for name in ("q", "v", "out"):
                    yield from _layer(f"{block}.{attention}.{name}_proj", WIDTH, WIDTH)
            yield from _layer(f"{block}.final_layer_norm", WIDTH)
            yield from _layer(f"{block}.fc1", hidden, WIDTH)
            yield from _layer(f"{block}.fc2", WIDTH, hidden)


def _layer(name, *shape):
    return (f"{name}.weight", shape), (f"{name}.bias", shape[:1])
