"""CosyVoice's released folder, for each of its five models."""

import json

import yaml

from tests.models.cosyvoice import twin_acoustic, twin_encoders, twin_v1
from tests.models.qwen3_tts.twin import vocabulary_files
from tests.support.layout import Layout
from tests.support.torch_writer import save_torch
from tests.unit.nn.twin_decoder import llama_shapes

VARIANTS = {"3": 3, "2": 2, "300m": 1, "300m-sft": 1, "300m-instruct": 1}  # with their versions
SPEECH_TOKENS = 6561
_QWEN = "llm.model.model."
_CONTROLS = ("<|endoftext|>", "<|im_start|>", "<|im_end|>")


def qwen_config(full, words):
    sizes = (896, 4864, 24, 14, 2, 151_936) if full else (128, 192, 2, 2, 1, words + 320)
    names = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads")
    fixed = {"model_type": "qwen2", "rms_norm_eps": 1e-6, "rope_theta": 1e6, "tie_word_embeddings": True}
    return dict(zip((*names, "vocab_size"), sizes, strict=True)) | fixed


def qwen_lm(version, config):
    layout, width = Layout(f"cosyvoice-{version}-llm", "float32"), config["hidden_size"]
    keys = config["num_key_value_heads"] * width // config["num_attention_heads"]
    shapes = llama_shapes(_QWEN, config["num_hidden_layers"], width, config["intermediate_size"], width, keys)
    for name, shape in shapes.items():
        if len(shape) == 1:
            layout.normal(name, shape, 0.1, 1)
        else:
            layout.layer(
                name.removesuffix(".weight"), shape, bias=name.split(".")[-2] in ("q_proj", "k_proj", "v_proj")
            )
    # The release stores these two as one.
    for name in (f"{_QWEN}embed_tokens", "llm.model.lm_head"):
        layout.normal(f"{name}.weight", (config["vocab_size"], width))
    size = SPEECH_TOKENS + (3 if version == 2 else 200)
    layout.layer("llm_decoder", (size, width), 3, bias=version == 2)
    head = layout["llm_decoder.weight"]
    head[SPEECH_TOKENS + 3 :] /= 2  # or version 3's 200 stops would end its speech at once
    layout.fixed("llm_decoder.weight", head)
    layout.normal("speech_embedding.weight", (size, width))
    if version == 2:
        layout.normal("llm_embedding.weight", (2, width))
    return layout


def settings(version, full, width=None):
    """The YAML's content, with each object's tag under "_class". `width` is Qwen's."""
    rate, hop = (22_050, 256) if version == 1 else (24_000, 480)
    mel = {"_class": "!name:matcha.utils.audio.mel_spectrogram", "num_mels": 80, "sampling_rate": "<sample_rate>"}
    mel |= {"n_fft": 4 * hop, "hop_size": hop, "win_size": 4 * hop, "fmin": 0, "center": False}
    top = {"sample_rate": rate, "hift": twin_acoustic.hift_settings(version, full)}
    top["feat_extractor"] = mel | {"fmax": None if version == 3 else 8000}
    if version == 1:
        return top | twin_v1.settings(twin_v1.FULL if full else twin_v1.SMALL)
    sampling = {"_class": "!name:cosyvoice.utils.common.ras_sampling"}
    llm = {
        "_class": f"!new:cosyvoice.llm.llm.{'Qwen2LM' if version == 2 else 'CosyVoice3LM'}",
        **dict.fromkeys(("llm_input_size", "llm_output_size"), width),
        "speech_token_size": SPEECH_TOKENS,
        "llm": {"_class": "!new:cosyvoice.llm.llm.Qwen2Encoder", "pretrain_path": "<qwen_pretrain_path>"},
        "sampling": sampling | {"top_p": 0.8, "top_k": 25, "win_size": 10, "tau_r": 0.1},
    }
    tokenizer = {"_class": "!name:cosyvoice.tokenizer.tokenizer.get_qwen_tokenizer", "skip_special_tokens": True}
    tokenizer |= {"token_path": "<qwen_pretrain_path>", "version": f"cosyvoice{version}"}
    parts = {"llm": llm, "flow": twin_acoustic.flow_settings(version, full), "get_tokenizer": tokenizer}
    return top | {"qwen_pretrain_path": "", "chunk_size": 25, "allowed_special": "all"} | parts


class _Dumper(yaml.SafeDumper):
    def represent_object(self, value):
        tag = value.get("_class", "tag:yaml.org,2002:map")
        tag = tag if tag.startswith(("!", "tag:")) else f"!new:{tag}"
        return self.represent_mapping(tag, {name: child for name, child in value.items() if name != "_class"})

    def represent_text(self, value):
        return self.represent_scalar("!ref", value) if value.startswith("<") else self.represent_str(value)

    def ignore_aliases(self, value):
        return True


_Dumper.add_representer(dict, _Dumper.represent_object)
_Dumper.add_representer(str, _Dumper.represent_text)


def yaml_of(version, full, width):
    return yaml.dump(settings(version, full, width), Dumper=_Dumper, sort_keys=False)


def write_qwen(folder, full=False, data=None):
    """The folder CosyVoice-BlankEN, less its weights, which llm.pt replaces. Returns its config."""
    vocabulary, merges = vocabulary_files(data)
    words = len(json.loads(vocabulary))
    config = qwen_config(full, words)
    added = {number: {"content": token, "special": True} for number, token in enumerate(_CONTROLS, words)}
    tokenizer = {"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": added}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.json").write_bytes(vocabulary)
    (folder / "merges.txt").write_bytes(merges)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer))
    return config


def write(folder, variant="3", *, full=False, data=None):
    version, width = VARIANTS[variant], None
    if variant == "300m-instruct":  # only its name tells it from SFT
        folder = folder if "instruct" in folder.name.lower() else folder / "CosyVoice-300M-Instruct"
    folder.mkdir(parents=True, exist_ok=True)
    if version == 1:
        sizes = twin_v1.FULL if full else twin_v1.SMALL
        lm, flow = twin_v1.llm(sizes), twin_v1.flow(sizes)
        (folder / "tokenizer.json").write_text(twin_v1.tokenizer_json())
        if variant != "300m":
            save_torch(twin_v1.speakers(), folder / "spk2info.pt")
    else:
        config = write_qwen(folder / "CosyVoice-BlankEN", full, data)
        lm, flow, width = qwen_lm(version, config), twin_acoustic.flow(version, full), config["hidden_size"]
    for name, layout in {"llm": lm, "flow": flow, "hift": twin_acoustic.hift(version, full)}.items():
        save_torch(layout, folder / f"{name}.pt")
    twin_encoders.write(folder, version, full)
    (folder / f"cosyvoice{version if version > 1 else ''}.yaml").write_text(yaml_of(version, full, width))
    return folder
