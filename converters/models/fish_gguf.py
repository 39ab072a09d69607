"""s2.cpp's GGUF files, seen as the upstream checkpoint that they were exported from."""

from pathlib import Path
from typing import Any

from mlx_engines.converters.conversion import Conversion
from mlx_engines.converters.formats.gguf_file import read_gguf
from mlx_engines.converters.tensors import Checkpoint, LazyTensor

ARCHITECTURE = "fish-speech"
# Upstream's config keys, by section, and where the file has them.
_CONFIG = {
    "text_config": {
        "n_layer": "fish-speech.block_count",
        "max_seq_len": "fish-speech.context_length",
        "norm_eps": "fish-speech.attention.layer_norm_rms_epsilon",
        "rope_base": "fish-speech.rope.freq_base",
    },
    "audio_decoder_config": {
        "n_layer": "fish_speech.fast_block_count",
        "head_dim": "fish_speech.fast_head_dim",
        "num_codebooks": "fish_speech.num_codebooks",
    },
}


def open_gguf(path: Path, out: Conversion) -> tuple[dict[str, Any], Checkpoint, Checkpoint]:
    """The config, the language models and the codec."""
    file = read_gguf(path, ARCHITECTURE)
    ours = {_upstream_name(name): tensor for name, tensor in file.tensors.items() if not name.startswith("c.")}
    codecs = {name[2:]: _with_all_axes(name, tensor) for name, tensor in file.tensors.items() if name.startswith("c.")}
    model, codec = Checkpoint(str(path), ours), Checkpoint(str(path), codecs)
    if not ours or not codecs:
        raise model.error("it lacks the language model or the codec; use a file that holds both")
    config: dict[str, Any] = {
        section: {name: file.metadata.get(key) for name, key in keys.items()} for section, keys in _CONFIG.items()
    }
    config["semantic_start_token_id"] = file.metadata.get("fish_speech.semantic_begin_id")
    # The file does not state the slow model's head size.
    (config["text_config"]["head_dim"],) = model.shape("text_model.model.layers.0.attention.q_norm.weight", None)
    if file.quantized and out.quantizes:
        out.warnings.append(
            f"{path.name} is quantised already ({', '.join(file.quantized)}), and quantising it again adds error; "
            "for the best sound, convert the f16 file or the release"
        )
    return config | {"model_type": "fish_qwen3_omni"}, model, codec


def _upstream_name(name: str) -> str:
    if name.startswith(("fast_", "codebook_embeddings.")):
        return f"audio_decoder.{name.removeprefix('fast_')}"
    return f"text_model.model.{name}"


def _with_all_axes(name: str, tensor: LazyTensor) -> LazyTensor:
    """GGML's C writer, which quantising tools use, drops leading axes of size 1."""
    if not name.endswith((".alpha", ".conv.weight")):
        return tensor
    shape = (1,) * (3 - len(tensor.shape)) + tensor.shape
    return LazyTensor(shape, lambda: tensor.read().reshape(shape))
