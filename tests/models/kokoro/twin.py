"""Kokoro's two layouts with seeded values. The ONNX twin has the export's names and wiring, and cannot be run."""

import json
import math
import re
from dataclasses import dataclass, replace

import numpy as np

from tests.support.torch_writer import save_torch, tensor
from tests.support.values import kernel, normal

# An error in the pitch adds up in the source's phase, whose angles jump at ±pi, so rounding alone changes Kokoro's
# samples. "steady" is for tests that compare them: it has an even pitch, all but ignores the angles, and is shallow.
VARIANTS = ("onnx", "pth", "steady")
VOICES = ("af_heart", "af_sky", "bf_emma", "ef_dora", "jf_alpha", "zf_xiaobei")
SYMBOLS = (
    ';:,.!?—…"()“” \u0303ʣʥʦʨᵝꭧAIOQSTWYᵊabcdefhijklmnopqrstuvwxyz'
    "ɑɐɒæβɔɕçɖðʤəɚɛɜɟɡɥɨɪʝɯɰŋɳɲɴøɸθœɹɾɻʁɽʂʃʈʧʊʋʌɣɤχʎʒʔˈˌːʰʲ↓→↗↘ᵻ"
)
VOCABULARY = {symbol: id for id, symbol in enumerate(SYMBOLS, 1)}
_ROWS, _BINS, _LAYER = 178, 22, "bert.encoder.albert_layer_groups.0.albert_layers.0"


@dataclass(frozen=True)
class Sizes:
    embedding: int = 128
    bert: int = 768
    heads: int = 12
    feed: int = 2048
    repeats: int = 12
    hidden: int = 512
    style: int = 128  # upstream's code takes no other
    layers: int = 3
    longest: int = 50
    decoder: int = 1024
    skip: int = 64
    vocoder: int = 512
    strides: tuple = (10, 6)
    kernels: tuple = (3, 7, 11)
    dilations: tuple = ((1, 3, 5),) * 3


SMALL = Sizes(16, 64, 2, 128, 2, 64, 128, 2, 6, 48, 8, 32, (4, 2), (3, 7), ((1, 3, 5), (1, 2, 4)))
SHALLOW = replace(SMALL, style=8, layers=1, kernels=(3,), dilations=((3,),))


def config(sizes):
    return {
        "istftnet": {
            "upsample_kernel_sizes": [2 * stride for stride in sizes.strides],
            "upsample_rates": sizes.strides,
            "gen_istft_hop_size": 5,
            "gen_istft_n_fft": _BINS - 2,
            "resblock_dilation_sizes": sizes.dilations,
            "resblock_kernel_sizes": sizes.kernels,
            "upsample_initial_channel": sizes.vocoder,
        },
        "plbert": {
            "embedding_size": sizes.embedding,
            "hidden_size": sizes.bert,
            "num_attention_heads": sizes.heads,
            "intermediate_size": sizes.feed,
            "max_position_embeddings": 512,
            "num_hidden_layers": sizes.repeats,
        },
        "dropout": 0.2,
        "hidden_dim": sizes.hidden,
        "max_dur": sizes.longest,
        "n_layer": sizes.layers,
        "n_mels": 80,
        "n_token": _ROWS,
        "style_dim": sizes.style,
        "text_encoder_kernel_size": 5,
        "vocab": VOCABULARY,
    }


class _State(dict):
    """Upstream's tensors, with plain weights."""

    def __init__(self, sizes):
        self.sizes = sizes
        self._bert()
        self._predictor()
        self["text_encoder.embedding.weight"] = normal("embedding", (_ROWS, sizes.hidden))
        for index in range(sizes.layers):
            self.layer(f"text_encoder.cnn.{index}.0", sizes.hidden, sizes.hidden, 5)
            self.norm(f"text_encoder.cnn.{index}.1", sizes.hidden, "gamma", "beta")
        self.lstm("text_encoder.lstm", sizes.hidden)
        self._decoder()
        self._generator()

    def layer(self, name, *shape, gain=1.0, bias=True):
        self[f"{name}.weight"] = kernel(name, shape, gain)
        if bias:
            self[f"{name}.bias"] = normal(f"{name}.bias", shape[0] if bias is True else bias, 0.1)

    def norm(self, name, width, gain="weight", shift="bias"):
        self[f"{name}.{gain}"], self[f"{name}.{shift}"] = normal(name, width, 0.2, 1), normal(f"{name}.", width, 0.1)

    def lstm(self, name, inputs):
        half = self.sizes.hidden // 2
        for way in ("l0", "l0_reverse"):
            for kind, size in (("ih", inputs), ("hh", half)):
                self[f"{name}.weight_{kind}_{way}"] = kernel(name + kind + way, (4 * half, size), 1.5)
                self[f"{name}.bias_{kind}_{way}"] = normal(name + way + kind, 4 * half, 0.2)

    def styled(self, name, width):
        self.layer(f"{name}.fc", 2 * width, self.sizes.style, gain=0.3)

    def block(self, name, inputs, outputs, upsamples=False):
        for index, width in ((1, inputs), (2, outputs)):
            self.styled(f"{name}.norm{index}", width)
            self.layer(f"{name}.conv{index}", outputs, width, 3)
        if inputs != outputs:
            self.layer(f"{name}.conv1x1", outputs, inputs, 1, bias=False)
        if upsamples:
            self.layer(f"{name}.pool", inputs, 1, 3)

    def snake_block(self, name, width, taps, units=3):
        for unit in range(units):
            for index in (1, 2):
                self.styled(f"{name}.adain{index}.{unit}", width)
                self.layer(f"{name}.convs{index}.{unit}", width, width, taps, gain=0.4)
                self[f"{name}.alpha{index}.{unit}"] = normal(f"{name}{index}{unit}", (1, width, 1), 0.2, 1)

    def _bert(self):
        sizes = self.sizes
        for table, rows in (("word", _ROWS), ("position", 512), ("token_type", 2)):
            self[f"bert.embeddings.{table}_embeddings.weight"] = normal(table, (rows, sizes.embedding), 0.02)
        self.norm("bert.embeddings.LayerNorm", sizes.embedding)
        self.layer("bert.encoder.embedding_hidden_mapping_in", sizes.bert, sizes.embedding)
        for name in ("query", "key", "value", "dense"):
            self.layer(f"{_LAYER}.attention.{name}", sizes.bert, sizes.bert)
        self.layer(f"{_LAYER}.ffn", sizes.feed, sizes.bert)
        self.layer(f"{_LAYER}.ffn_output", sizes.bert, sizes.feed)
        for name in ("attention.LayerNorm", "full_layer_layer_norm"):
            self.norm(f"{_LAYER}.{name}", sizes.bert)
        self.layer("bert_encoder", sizes.hidden, sizes.bert)

    def _predictor(self):
        sizes = self.sizes
        width, with_style = sizes.hidden, sizes.hidden + sizes.style
        for index in range(sizes.layers):
            self.lstm(f"predictor.text_encoder.lstms.{2 * index}", with_style)
            self.styled(f"predictor.text_encoder.lstms.{2 * index + 1}", width)
        self.lstm("predictor.lstm", with_style)
        self.layer("predictor.duration_proj.linear_layer", sizes.longest, width, gain=5)
        self["predictor.duration_proj.linear_layer.bias"] -= math.log(sizes.longest / 2 - 1)  # two or three frames
        self.lstm("predictor.shared", with_style)
        for name, gain in (("predictor.F0", 150), ("predictor.N", 1)):  # some steps get a pitch below zero
            self.block(f"{name}.0", width, width)
            self.block(f"{name}.1", width, width // 2, upsamples=True)
            self.block(f"{name}.2", width // 2, width // 2)
            self.layer(f"{name}_proj", 1, width // 2, 1, gain=gain)
        self["predictor.F0_proj.bias"] += 100

    def _decoder(self):
        sizes = self.sizes
        self.layer("decoder.F0_conv", 1, 1, 3, gain=0.01)
        self.layer("decoder.N_conv", 1, 1, 3)
        self.layer("decoder.asr_res.0", sizes.skip, sizes.hidden, 1)
        self.block("decoder.encode", sizes.hidden + 2, sizes.decoder)
        for index in range(4):
            outputs = sizes.vocoder if index == 3 else sizes.decoder
            self.block(f"decoder.decode.{index}", sizes.decoder + sizes.skip + 2, outputs, upsamples=index == 3)

    def _generator(self):
        sizes, name = self.sizes, "decoder.generator"
        self.layer(f"{name}.m_source.l_linear", 1, 9, gain=3)
        for index, stride in enumerate(sizes.strides):
            width, later = sizes.vocoder >> index + 1, math.prod(sizes.strides[index + 1 :])
            self.layer(f"{name}.ups.{index}", 2 * width, width, 2 * stride, gain=1.5, bias=width)
            self.layer(f"{name}.noise_convs.{index}", width, _BINS, 2 * later if later > 1 else 1, gain=0.7)
            self.snake_block(f"{name}.noise_res.{index}", width, 7 if later > 1 else 11)
            for block, taps in enumerate(sizes.kernels):
                place = index * len(sizes.kernels) + block
                self.snake_block(f"{name}.resblocks.{place}", width, taps, len(sizes.dilations[block]))
        self.layer(f"{name}.conv_post", _BINS, width, 7, gain=0.4)


def write(folder, variant="onnx", *, full=False, data=None):
    sizes = Sizes() if full else SHALLOW if variant == "steady" else SMALL
    state = _State(sizes)
    if variant == "steady":
        state["predictor.F0_proj.weight"] *= 0.01
        for index in range(len(sizes.strides)):
            state[f"decoder.generator.noise_convs.{index}.weight"][:, _BINS // 2 :] *= 1e-6
    voices = {name: normal(name, (510, 1, 2 * sizes.style)) for name in VOICES}
    if variant == "onnx":
        _write_onnx(folder, state, voices, sizes)
    else:
        write_pth(folder, state, voices, config(sizes))
    return folder


def write_pth(folder, state, voices, settings):
    """As released: a state dict for each part, with `module.` before its names, and weight norm."""
    width = settings["plbert"]["hidden_size"]
    pooler = {"bert.pooler.weight": kernel("pooler", (width, width)), "bert.pooler.bias": normal("pooler", width)}
    parts = {}
    for name, value in (state | pooler).items():
        part, _, rest = name.partition(".")
        own = parts.setdefault(part, {})
        if value.ndim == 3 and rest.endswith("weight") and not re.search("_proj|noise_convs", rest):
            length = np.sqrt(np.square(value, dtype=np.float64).sum(axis=(1, 2), keepdims=True))
            own |= {f"module.{rest}_g": length.astype(np.float32), f"module.{rest}_v": value * 2}
        else:
            own[f"module.{rest}"] = value
    (folder / "voices").mkdir(parents=True, exist_ok=True)
    save_torch(parts, folder / "kokoro-v1_0.pth")
    (folder / "config.json").write_text(json.dumps(settings))
    for name, styles in voices.items():
        alone = tensor(0, "Float", styles.size, 0, styles.shape, [styles.shape[2], styles.shape[2], 1])
        save_torch({"": styles}, folder / "voices" / f"{name}.pt", wrap=lambda _, alone=alone: alone)


def _write_onnx(folder, state, voices, sizes):
    import onnx

    nodes, tensors = [], {}

    def add(kind, module, *inputs, **attributes):
        outer = "decoder" if module.startswith("decoder") else "encoder"
        module = re.sub(r"^predictor\.(?=shared|F0|N)", "", module)
        path = re.sub(r"\.(?!\d)", "/", module)
        nodes.append(onnx.helper.make_node(kind, inputs, [f"y{len(nodes)}"], f"/{outer}/{path}/{kind}", **attributes))
        return nodes[-1].output[0]

    def unnamed(value):
        tensors[name := f"onnx::Value_{len(tensors)}"] = value
        return name

    def named(name):
        tensors[ours := ("decoder." if name.startswith("decoder") else "encoder.") + name] = state[name]
        return ours

    def lstm(module, *kinds):
        def gates(name):
            first, forget, cell, output = np.split(state[name], 4)
            return np.concatenate([first, output, forget, cell])

        ways = [[gates(f"{module}.{kind}_l0{way}") for kind in kinds] for way in ("", "_reverse")]
        return unnamed(np.stack([np.concatenate(way) for way in ways]))

    for name, value in state.items():
        module, _, leaf = name.rpartition(".")
        if leaf == "weight_ih_l0":
            matrices = lstm(module, "weight_ih"), lstm(module, "weight_hh"), lstm(module, "bias_ih", "bias_hh")
            add("LSTM", module, "x", *matrices)
        elif leaf == "weight" and value.ndim == 3:
            stage, block = re.search(r"ups\.(\d)", module), re.search(r"resblocks\.(\d)\.convs1\.(\d)", module)
            add(
                "ConvTranspose" if stage or module.endswith("pool") else "Conv",
                module,
                "x",
                named(name) if re.search("_proj|noise_convs", name) else unnamed(value),
                *([named(f"{module}.bias")] if f"{module}.bias" in state else []),
                strides=[sizes.strides[int(stage[1])] if stage else 1],
                dilations=[sizes.dilations[int(block[1]) % len(sizes.kernels)][int(block[2])] if block else 1],
            )
        elif leaf == "weight" and value.ndim == 2 and not re.search(r"embeddings?$|\.fc$", module):
            add("Add", module, named(f"{module}.bias"), add("MatMul", module, "x", unnamed(value.T)))
        elif "_l0" not in leaf:
            named(name)
    head_shape = [unnamed(np.array([size])) for size in (sizes.heads, sizes.bert // sizes.heads)]
    add("Concat", f"{_LAYER}.attention", "batch", "length", *head_shape)
    for _ in range(sizes.repeats):
        add("Softmax", f"{_LAYER}.attention", "x")
    tensors[basis := "decoder.decoder.generator.stft.istft.stft.inverse_basis"] = normal("basis", (_BINS, 1, 20))
    add("ConvTranspose", "decoder.generator.istft.stft", "x", basis, strides=[5])
    stored = [onnx.numpy_helper.from_array(value, name) for name, value in tensors.items()]
    for child in ("onnx", "voices"):
        (folder / child).mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph(nodes, "twin", [], [], stored)), folder / "onnx/model.onnx")
    (folder / "config.json").write_text(json.dumps({"model_type": "style_text_to_speech_2"}))
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": {"$": 0} | VOCABULARY}}))
    for name, styles in voices.items():
        styles.tofile(folder / "voices" / f"{name}.bin")
