"""F5-TTS, E2-TTS and Vocos in their released files and tensor names, filled with seeded random values."""

import string
from itertools import product

import numpy as np
import yaml
from safetensors.numpy import save_file

from tests.support.layout import Layout
from tests.support.torch_writer import save_torch
from tests.support.values import normal

# The default comes first. Each has upstream's name, and its file's.
VARIANTS = {
    "v1-base": ("F5TTS_v1_Base", "model_1250000.safetensors"),
    "base": ("F5TTS_Base", "model_1200000.safetensors"),
    "e2-base": ("E2TTS_Base", "model_1200000.safetensors"),
}
VOCODER = "vocos-mel-24khz"
_BANDS, _N_FFT, _RELEASED_TOKENS = 100, 1024, 2545
_INITIALS = ["", *"bpmfdtnlgkhjqxrzcsyw", "zh", "ch", "sh"]
_FINALS = "a o e i u v ai ei ao ou an en ang eng ong ia ie iao iu ian in iang ing ua uo uai ui uan un uang ue er"


def arch(variant, full):
    """The sizes in upstream's `model.arch`."""
    if variant == "e2-base":
        return {"dim": 1024, "depth": 24, "heads": 16, "ff_mult": 4} if full else _small(depth=4, ff_mult=4)
    released = {"dim": 1024, "depth": 22, "heads": 16, "ff_mult": 2, "text_dim": 512, "conv_layers": 4}
    return released if full else _small(depth=2, ff_mult=2, text_dim=64, conv_layers=2)


def _small(**own):
    return {"dim": 128, "heads": 2, **own}


def vocabulary(full=False, data=None):
    """Like the released one, it has no semicolon, and nothing for most of Unicode."""
    if data:
        return (data / "f5-tts" / "vocab.txt").read_text("utf-8").split("\n")[:-1]
    characters = " " + string.ascii_letters + string.digits + "!\"#%&'()+,-./:?_éüï，。！？、：…—приветм"
    syllables = [i + f + tone for f, i, tone in product(_FINALS.split(), _INITIALS, ["", *"1234"])]
    tokens = list(dict.fromkeys([*characters, *syllables]))
    return tokens[:_RELEASED_TOKENS] if full else tokens


def model(variant, full, tokens):
    """The network's `state_dict`."""
    t, sizes = Layout(f"f5-tts {variant} ", np.float32), arch(variant, full)
    width, text = sizes["dim"], sizes.get("text_dim", _BANDS)
    if variant != "v1-base":  # they were saved before upstream stopped keeping these
        t.normal("mel_spec.mel_stft.spectrogram.window", (_N_FFT,))
        t.normal("mel_spec.mel_stft.mel_scale.fb", (_N_FFT // 2 + 1, _BANDS))
    t.layer("transformer.time_embed.time_mlp.0", (width, 256))
    t.layer("transformer.time_embed.time_mlp.2", (width, width), 2)
    t.normal("transformer.text_embed.text_embed.weight", (tokens + 1, text))
    for index in range(sizes.get("conv_layers", 0)):
        block = f"transformer.text_embed.text_blocks.{index}"
        _convnext(t, block, text, 2 * text)
        t.normal(f"{block}.grn.gamma", (1, 1, 2 * text), 0.3)
        t.normal(f"{block}.grn.beta", (1, 1, 2 * text), 0.1)
    t.layer("transformer.input_embed.proj", (width, 2 * _BANDS + text), 0.7)
    for index in (0, 2):
        t.layer(f"transformer.input_embed.conv_pos_embed.conv1d.{index}", (width, width // 16, 31))
    t.fixed("transformer.rotary_embed.inv_freq", 1 / 1e4 ** (np.arange(0, 64, 2) / 64))
    (_unet if variant == "e2-base" else _dit)(t, sizes)
    t.layer("transformer.proj_out", (_BANDS, width))
    return t


def _convnext(t, name, width, hidden):
    t.layer(f"{name}.dwconv", (width, 1, 7))
    t.norm(f"{name}.norm", width)
    t.layer(f"{name}.pwconv1", (hidden, width))
    t.layer(f"{name}.pwconv2", (width, hidden))


def _branches(t, attention, mlp, sizes):
    width = sizes["dim"]
    for name in ("to_q", "to_k", "to_v", "to_out.0"):
        t.layer(f"{attention}.{name}", (width, width), 1.3)
    t.layer(f"{mlp}.ff.0.0", (sizes["ff_mult"] * width, width))
    t.layer(f"{mlp}.ff.2", (width, sizes["ff_mult"] * width))


def _dit(t, sizes):
    width = sizes["dim"]
    for index in range(sizes["depth"]):
        block = f"transformer.transformer_blocks.{index}"
        t.layer(f"{block}.attn_norm.linear", (6 * width, width), 0.7)
        _branches(t, f"{block}.attn", f"{block}.ff", sizes)
    t.layer("transformer.norm_out.linear", (2 * width, width), 0.5)


def _unet(t, sizes):
    width = sizes["dim"]
    for index in range(sizes["depth"]):
        layer = f"transformer.layers.{index}"
        if index >= sizes["depth"] // 2:
            t.layer(f"{layer}.0", (width, 2 * width), bias=False)
        for norm in (1, 3):
            t.normal(f"{layer}.{norm}.g", (width,), 0.1, 1)
        _branches(t, f"{layer}.2", f"{layer}.4", sizes)
    t.normal("transformer.norm_out.g", (width,), 0.1, 1)


def averaged(tensors):
    """As the trainer's moving average is saved."""
    counters = {"initted": np.array(True), "step": np.array(1_250_000, np.int64)}
    return counters | {f"ema_model.{name}": tensors[name] for name in tensors}


def vocoder_config(full):
    width, hidden, layers = (512, 1536, 8) if full else (64, 128, 2)
    spectrum = {"n_fft": _N_FFT, "hop_length": 256}
    parts = {
        "feature_extractor": (
            "feature_extractors.MelSpectrogramFeatures",
            {"sample_rate": 24_000, **spectrum, "n_mels": _BANDS, "padding": "center"},
        ),
        "backbone": (
            "models.VocosBackbone",
            {"input_channels": _BANDS, "dim": width, "intermediate_dim": hidden, "num_layers": layers},
        ),
        "head": ("heads.ISTFTHead", {"dim": width, **spectrum, "padding": "center"}),
    }
    return {part: {"class_path": f"vocos.{kind}", "init_args": own} for part, (kind, own) in parts.items()}


def write_vocoder(folder, full=False):
    t, config = Layout("vocos ", np.float32), vocoder_config(full)
    _, width, hidden, layers = config["backbone"]["init_args"].values()
    window = np.hanning(_N_FFT + 1)[:-1]
    t.fixed("feature_extractor.mel_spec.spectrogram.window", window)
    t.normal("feature_extractor.mel_spec.mel_scale.fb", (_N_FFT // 2 + 1, _BANDS))
    t.layer("backbone.embed", (width, _BANDS, 7))
    t.norm("backbone.norm", width)
    for index in range(layers):
        t.normal(f"backbone.convnext.{index}.gamma", (width,), 0.1, 0.5)
        _convnext(t, f"backbone.convnext.{index}", width, hidden)
    t.norm("backbone.final_layer_norm", width)
    t.layer("head.out", (_N_FFT + 2, width), 0.7, bias=False)
    bias = normal("vocos head", (_N_FFT + 2,), 0.5)
    bias[9] = 4.4  # so that the limit on magnitudes is reached
    bias[_N_FFT // 2 + 1 :] *= 6  # phases all round the circle
    t.fixed("head.out.bias", bias)
    t.fixed("head.istft.window", window)
    folder.mkdir(parents=True, exist_ok=True)
    save_torch(t, folder / "pytorch_model.bin")
    sections = (yaml.safe_dump({part: own}, sort_keys=False) for part, own in config.items())
    (folder / "config.yaml").write_text("\n".join(sections))


def model_file(folder, variant):
    return folder.joinpath(*VARIANTS[variant])


def write(folder, variant="v1-base", *, full=False, data=None):
    path, tokens = model_file(folder, variant), vocabulary(full, data)
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file(averaged(model(variant, full, len(tokens))), path)
    (path.parent / "vocab.txt").write_text("".join(f"{token}\n" for token in tokens), "utf-8", newline="\r\n")
    write_vocoder(folder / VOCODER, full)
    return folder
