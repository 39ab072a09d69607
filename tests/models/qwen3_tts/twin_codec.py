"""The `speech_tokenizer` folder of a Qwen3-TTS twin."""

import json
import math

import numpy as np
from safetensors.numpy import save_file

from tests.support.values import kernel, normal
from tests.unit.nn.twin_decoder import llama_shapes

# Each setting as (small, released).
_DECODER = {
    "latent_dim": (48, 1024),
    "codebook_dim": (32, 512),
    "codebook_size": (128, 2048),
    "decoder_dim": (128, 1536),
    "hidden_size": (32, 512),
    "intermediate_size": (64, 1024),
    "head_dim": (16, 64),
    "num_attention_heads": (4, 16),
    "num_key_value_heads": (4, 16),
    "num_hidden_layers": (2, 8),
    "num_quantizers": (4, 16),
    "sliding_window": (5, 72),
}
_ENCODER = {
    "codebook_dim": (16, 256),
    "vector_quantization_hidden_dimension": (16, 256),
    "codebook_size": (128, 2048),
    "hidden_size": (32, 512),
    "intermediate_size": (64, 2048),
    "head_dim": (16, 64),
    "num_attention_heads": (2, 8),
    "num_key_value_heads": (2, 8),
    "num_hidden_layers": (2, 8),
    "num_filters": (4, 64),
    "num_quantizers": (6, 32),
    "upsample_groups": (32, 512),
    "sliding_window": (10, 250),
}


def config(full):
    decoder, encoder = ({name: sizes[full] for name, sizes in part.items()} for part in (_DECODER, _ENCODER))
    shared = {"rope_theta": 10000, "max_position_embeddings": 8000}
    decoder |= {**shared, "rms_norm_eps": 1e-5, "upsample_rates": [8, 5, 4, 3], "upsampling_ratios": [2, 2]}
    encoder |= {**shared, "norm_eps": 1e-5, "upsampling_ratios": [8, 6, 5, 4], "_frame_rate": 12.5}
    return {
        "model_type": "qwen3_tts_tokenizer_12hz",
        "encoder_valid_num_quantizers": decoder["num_quantizers"],
        "input_sample_rate": 24000,
        "output_sample_rate": 24000,
        "decode_upsample_rate": 1920,
        "encode_downsample_rate": 1920,
        "decoder_config": decoder,
        "encoder_config": encoder,
    }


def with_biases(layers, axis=0):
    biases = {f"{name}.bias": (shape[axis],) for name, shape in layers.items()}
    return {f"{name}.weight": shape for name, shape in layers.items()} | biases


def shapes(codec):
    halves = {"decoder": _decoder(codec["decoder_config"]), "encoder": _encoder(codec["encoder_config"])}
    return {f"{half}.{name}": shape for half, found in halves.items() for name, shape in found.items()}


def _scales(prefix, sizes):
    layers, parts = range(sizes["num_hidden_layers"]), ("self_attn", "mlp")
    return {f"{prefix}.layers.{i}.{part}_layer_scale.scale": (sizes["hidden_size"],) for i in layers for part in parts}


def _decoder(sizes):
    latent, hidden, wide, width = (sizes[name] for name in ("latent_dim", "hidden_size", "codebook_dim", "decoder_dim"))
    heads = sizes["head_dim"] * sizes["num_attention_heads"]
    found = llama_shapes(
        "pre_transformer.", sizes["num_hidden_layers"], hidden, sizes["intermediate_size"], heads, heads
    )
    found |= _scales("pre_transformer", sizes)
    for group, count in (("quantizer.rvq_first", 1), ("quantizer.rvq_rest", sizes["num_quantizers"] - 1)):
        found |= {
            f"{group}.input_proj.weight": (wide // 2, wide, 1),
            f"{group}.output_proj.weight": (wide, wide // 2, 1),
        }
        for book in range(count):
            found[f"{group}.vq.layers.{book}._codebook.cluster_usage"] = (sizes["codebook_size"],)
            found[f"{group}.vq.layers.{book}._codebook.embedding_sum"] = (sizes["codebook_size"], wide // 2)
    layers = {"pre_conv.conv": (latent, wide, 3), "decoder.0.conv": (width, latent, 7)}
    layers |= {"pre_transformer.input_proj": (hidden, latent), "pre_transformer.output_proj": (latent, hidden)}
    transposed, snakes = {}, {}
    for index, factor in enumerate(sizes["upsampling_ratios"]):
        transposed[f"upsample.{index}.0.conv"] = (latent, latent, factor)
        block = {"dwconv.conv": (latent, 1, 7), "norm": (latent,)}
        block |= {"pwconv1": (4 * latent, latent), "pwconv2": (latent, 4 * latent)}
        layers |= {f"upsample.{index}.1.{name}": shape for name, shape in block.items()}
        found[f"upsample.{index}.1.gamma"] = (latent,)
    for index, rate in enumerate(sizes["upsample_rates"], 1):
        snakes[f"decoder.{index}.block.0"] = width
        transposed[f"decoder.{index}.block.1.conv"] = (width, width // 2, 2 * rate)
        width //= 2
        for unit in (f"decoder.{index}.block.{number}" for number in (2, 3, 4)):
            snakes |= {f"{unit}.act1": width, f"{unit}.act2": width}
            layers |= {f"{unit}.conv1.conv": (width, width, 7), f"{unit}.conv2.conv": (width, width, 1)}
    snakes["decoder.5"], layers["decoder.6.conv"] = width, (1, width, 7)
    found |= {f"{name}.{part}": (channels,) for name, channels in snakes.items() for part in ("alpha", "beta")}
    return found | with_biases(layers) | with_biases(transposed, 1)


def _encoder(sizes):
    width, hidden, narrow = sizes["num_filters"], sizes["hidden_size"], sizes["codebook_dim"]
    layers = {"encoder.layers.0.conv": (width, 1, 7)}
    for index, ratio in enumerate(reversed(sizes["upsampling_ratios"])):
        layers[f"encoder.layers.{3 * index + 1}.block.1.conv"] = (width // 2, width, 3)
        layers[f"encoder.layers.{3 * index + 1}.block.3.conv"] = (width, width // 2, 1)
        layers[f"encoder.layers.{3 * index + 3}.conv"] = (2 * width, width, 2 * ratio)
        width *= 2
    layers["encoder.layers.14.conv"] = (hidden, width, 3)
    found = {"downsample.conv.weight": (hidden, hidden, 4)} | _scales("encoder_transformer", sizes)
    for layer in (f"encoder_transformer.layers.{index}" for index in range(sizes["num_hidden_layers"])):
        layers |= {f"{layer}.input_layernorm": (hidden,), f"{layer}.post_attention_layernorm": (hidden,)}
        found |= {f"{layer}.self_attn.{x}_proj.weight": (hidden, hidden) for x in "qkvo"}
        found[f"{layer}.mlp.fc1.weight"] = (sizes["intermediate_size"], hidden)
        found[f"{layer}.mlp.fc2.weight"] = (hidden, sizes["intermediate_size"])
    book = {
        "cluster_usage": (sizes["codebook_size"],),
        "embed_sum": (sizes["codebook_size"], narrow),
        "initialized": (1,),
    }
    for kind, count in (("semantic", 1), ("acoustic", sizes["num_quantizers"] - 1)):
        group = f"quantizer.{kind}_residual_vector_quantizer"
        found |= {f"{group}.input_proj.weight": (narrow, hidden, 1), f"{group}.output_proj.weight": (hidden, narrow, 1)}
        found |= {f"{group}.layers.{i}.codebook.{name}": book[name] for i in range(count) for name in book}
    return found | with_biases(layers)


def _value(name, shape):
    kind = name.rpartition(".")[2]
    if kind == "cluster_usage":
        return np.exp(normal(name, shape, 0.1, 0.7))
    if kind in ("embedding_sum", "embed_sum"):
        return normal(name, shape, 0.6)
    if len(shape) == 1:
        mean = {"weight": 1, "initialized": 1, "scale": 0.4, "gamma": 0.4}.get(kind, 0)
        return normal(name, shape, 0.02 if kind == "bias" else 0.1, mean)
    if name.startswith("decoder.") and name.endswith(
        (".block.1.conv.weight", "upsample.0.0.conv.weight", "1.0.conv.weight")
    ):
        return normal(name, shape, 0.7 / math.sqrt(2 * shape[0]))  # transposed
    gains = {"decoder.6.conv.weight": 0.15, "conv2.conv.weight": 0.3, "encoder.layers.0.conv.weight": 5}
    return kernel(name, shape, next((gain for end, gain in gains.items() if name.endswith(end)), 1))


def write(folder, full):
    codec = config(full)
    folder.mkdir(exist_ok=True)
    tensors = {name: _value(name, shape) for name, shape in shapes(codec).items()}
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(codec))
    extractor = {"feature_extractor_type": "EncodecFeatureExtractor", "feature_size": 1, "sampling_rate": 24000}
    (folder / "preprocessor_config.json").write_text(json.dumps(extractor))
