"""Qwen3-TTS's released folder: the model in bfloat16, the codec in float32, their configs and the vocabulary."""

import gzip
import json
import math

import ml_dtypes
from safetensors.numpy import save_file
from tokenizers.pre_tokenizers import ByteLevel

from tests.models.qwen3_tts import twin_codec as qwen3_tts_codec
from tests.support.values import kernel, normal
from tests.unit.nn.twin_decoder import llama_shapes

VARIANTS = {
    "0.6b-customvoice": ("0b6", "custom_voice"),
    "1.7b-customvoice": ("1b7", "custom_voice"),
    "1.7b-voicedesign": ("1b7", "voice_design"),
    "0.6b-base": ("0b6", "base"),
    "1.7b-base": ("1b7", "base"),
}
# The control codes' places after the codebook.
_TAGS = {"pad": 100, "bos": 101, "eos_token": 102, "think": 106, "nothink": 107, "think_bos": 108, "think_eos": 109}
_LANGUAGES = {"chinese": 7, "english": 2, "german": 5, "italian": 22, "portuguese": 23, "spanish": 6, "japanese": 10}
_LANGUAGES |= {"korean": 16, "french": 13, "russian": 21, "beijing_dialect": 26, "sichuan_dialect": 14}
_PRESETS = {"serena": 1018, "vivian": 1017, "uncle_fu": 962, "ryan": 1013, "aiden": 813, "ono_anna": 825}
_PRESETS |= {"sohee": 816, "eric": 827, "dylan": 830}
_DIALECTS = {"eric": "sichuan_dialect", "dylan": "beijing_dialect"}
# And the control tokens' after the vocabulary.
_CONTROLS = {"im_start": 1, "im_end": 2, "tts_pad": 28, "tts_bos": 29, "tts_eos": 30}
_WORDS = ("assistant", "user", "Ġthe", "Ġand", "Ġis", "Ġboat", "Hello", "'s")


def vocabulary_files(data=None):
    """`vocab.json` and `merges.txt`: Qwen's from `data`, or the bytes and a few words."""
    if data:
        return [
            gzip.decompress((data / "qwen3-tts" / f"{name}.gz").read_bytes()) for name in ("vocab.json", "merges.txt")
        ]
    merges = dict.fromkeys((word[:end], word[end]) for word in _WORDS for end in range(1, len(word)))
    pieces = [*sorted(ByteLevel.alphabet()), *map("".join, merges)]
    lines = "".join(f"{left} {right}\n" for left, right in merges)
    return json.dumps(
        {piece: number for number, piece in enumerate(pieces)}
    ).encode(), f"#version: 0.2\n{lines}".encode()


def config(variant, full, words, full_codec=False):
    size, kind = VARIANTS[variant]
    wide = 2 if size == "1b7" else 1
    codes, books = (2048, 16) if full or full_codec else (128, 4)
    width = 1024 if full else 64
    shared = {
        "head_dim": 128 if full else 32,
        "num_attention_heads": 16 if full else 4,
        "num_key_value_heads": 8 if full else 2,
        "num_code_groups": books,
        "rms_norm_eps": 1e-6,
        "rope_theta": 1_000_000,
    }
    predictor = {"hidden_size": width, "intermediate_size": 3 * width, "num_hidden_layers": 5 if full else 2}
    presets = _PRESETS if kind == "custom_voice" else {}
    talker = {
        **shared,
        "code_predictor_config": {**shared, **predictor, "vocab_size": codes},
        "hidden_size": wide * width,
        "intermediate_size": 3 * wide * width,
        "num_hidden_layers": 28 if full else 2,
        "vocab_size": codes + 1024,
        "text_hidden_size": 2 * width,
        "text_vocab_size": 151_936 if full else words + 64,
        "rope_scaling": {
            "interleaved": True,
            "mrope_section": [24, 20, 20] if full else [6, 5, 5],
            "rope_type": "default",
        },
        **{f"codec_{name}_id": codes + place for name, place in _TAGS.items()},
        "codec_language_id": {name: codes + place for name, place in _LANGUAGES.items()},
        "spk_id": {name: codes + place for name, place in presets.items()},
        "spk_is_dialect": {name: _DIALECTS.get(name, False) for name in presets},
    }
    speaker = {"enc_dim": wide * width, "sample_rate": 24000}
    if not full:
        speaker |= {"enc_channels": [32, 32, 32, 32, 96], "enc_attention_channels": 16, "enc_se_channels": 16}
    return {
        "model_type": "qwen3_tts",
        "tokenizer_type": "qwen3_tts_tokenizer_12hz",
        "tts_model_size": size,
        "tts_model_type": kind,
        **{f"{name}_token_id": words + place for name, place in _CONTROLS.items()},
        "talker_config": talker,
        **({"speaker_encoder_config": speaker} if kind == "base" else {}),
        "transformers_version": "4.57.3",
    }


def shapes(model):
    talker = model["talker_config"]
    predictor, width, text = talker["code_predictor_config"], talker["hidden_size"], talker["text_hidden_size"]
    found = {}
    for prefix, own in (("talker.model.", talker), ("talker.code_predictor.model.", predictor)):
        heads = (own[name] * own["head_dim"] for name in ("num_attention_heads", "num_key_value_heads"))
        found |= llama_shapes(prefix, own["num_hidden_layers"], own["hidden_size"], own["intermediate_size"], *heads)
        for layer in range(own["num_hidden_layers"]):
            found |= {f"{prefix}layers.{layer}.self_attn.{x}_norm.weight": (own["head_dim"],) for x in "qk"}
    found["talker.model.text_embedding.weight"] = (talker["text_vocab_size"], text)
    found["talker.model.codec_embedding.weight"] = found["talker.codec_head.weight"] = (talker["vocab_size"], width)
    for book in range(talker["num_code_groups"] - 1):
        found[f"talker.code_predictor.model.codec_embedding.{book}.weight"] = (predictor["vocab_size"], width)
        found[f"talker.code_predictor.lm_head.{book}.weight"] = (predictor["vocab_size"], predictor["hidden_size"])
    layers = {"talker.text_projection.linear_fc1": (text, text), "talker.text_projection.linear_fc2": (width, text)}
    if width != predictor["hidden_size"]:
        layers["talker.code_predictor.small_to_mtp_projection"] = (predictor["hidden_size"], width)
    if speaker := model.get("speaker_encoder_config"):
        layers |= {f"speaker_encoder.{name}": shape for name, shape in _speaker_layers(speaker).items()}
    return found | qwen3_tts_codec.with_biases(layers)


def _speaker_layers(speaker):
    width, *_, merged = speaker.get("enc_channels", [512, 1536])
    narrow = speaker.get("enc_se_channels", 128)
    block = {f"res2net_block.blocks.{link}.conv": (width // 8, width // 8, 3) for link in range(7)}
    block |= {"tdnn1.conv": (width, width, 1), "tdnn2.conv": (width, width, 1)}
    block |= {"se_block.conv1": (narrow, width, 1), "se_block.conv2": (width, narrow, 1)}
    return {
        "blocks.0.conv": (width, 128, 5),
        **{f"blocks.{index}.{name}": shape for index in (1, 2, 3) for name, shape in block.items()},
        "mfa.conv": (merged, merged, 1),
        "asp.tdnn.conv": (narrow, 3 * merged, 1),
        "asp.conv": (merged, narrow, 1),
        "fc": (speaker["enc_dim"], 2 * merged, 1),
    }


def _value(name, shape, end):
    if len(shape) == 1:
        return normal(name, shape, 0.1, name.endswith("weight"))
    if "embedding" in name:
        return normal(name, shape, 1 if "text" in name else 0.5)
    value = kernel(name, shape, 0.3 if name.startswith("speaker_encoder.blocks.0") else 2 if "head" in name else 1)
    if "codec_head" in name:
        value[end] *= math.sqrt(2)  # so that speech ends now and then
    return value


def write(folder, variant="0.6b-customvoice", *, full=False, data=None, full_codec=False, layers=None):
    """`full_codec` puts the full codec under a small model, and `layers` sets the talker's depth."""
    vocabulary, merges = vocabulary_files(data)
    words = len(json.loads(vocabulary))
    model = config(variant, full, words, full_codec)
    if layers:
        model["talker_config"]["num_hidden_layers"] = layers
    end = model["talker_config"]["codec_eos_token_id"]
    tensors = {name: _value(name, shape, end).astype(ml_dtypes.bfloat16) for name, shape in shapes(model).items()}
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    qwen3_tts_codec.write(folder / "speech_tokenizer", full or full_codec)
    (folder / "vocab.json").write_bytes(vocabulary)
    (folder / "merges.txt").write_bytes(merges)
    sampling = {"temperature": 0.9, "top_k": 50, "top_p": 1.0}
    controls = {words + place: token for place, token in enumerate(("<|endoftext|>", "<|im_start|>", "<|im_end|>"))}
    for name, content in {
        "config": model,
        "generation_config": {
            "do_sample": True,
            "subtalker_dosample": True,
            "repetition_penalty": 1.05,
            **sampling,
            **{f"subtalker_{name}": value for name, value in sampling.items()},
        },
        "preprocessor_config": {"processor_class": "Qwen3TTSProcessor"},
        "tokenizer_config": {
            "tokenizer_class": "Qwen2Tokenizer",
            "added_tokens_decoder": {number: {"content": token, "special": True} for number, token in controls.items()},
        },
    }.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder
