"""A Piper voice with random weights.

The file holds the tensors, and the nodes that read them, as Piper's export names and wires them. It has no other
nodes, so it cannot be run; the reference run loads its weights into Piper's own model and exports that.
"""

import json
import string

from onnx import helper, numpy_helper, save

from tests.support.values import kernel, normal

_MEDIUM = {
    "inter_channels": 192,
    "hidden_channels": 192,
    "filter_channels": 768,
    "n_heads": 2,
    "n_layers": 6,
    "resblock": "2",
    "resblock_kernel_sizes": (3, 5, 7),
    "resblock_dilation_sizes": ((1, 2), (2, 6), (3, 12)),
    "upsample_rates": (8, 8, 4),
    "upsample_kernel_sizes": (16, 16, 8),
    "upsample_initial_channel": 256,
    "n_speakers": 1,
    "gin_channels": 0,
}
VARIANTS = {
    "multi-speaker": _MEDIUM | {"n_speakers": 3, "gin_channels": 512},
    "x_low": _MEDIUM | {"inter_channels": 96, "hidden_channels": 96, "filter_channels": 384},
    "high": _MEDIUM
    | {
        "resblock": "1",
        "resblock_kernel_sizes": (3, 7, 11),
        "resblock_dilation_sizes": ((1, 3, 5),) * 3,
        "upsample_rates": (8, 8, 2, 2),
        "upsample_kernel_sizes": (16, 16, 4, 4),
        "upsample_initial_channel": 512,
    },
}
SYMBOLS = [*"_^$ !'(),-.:;?", *string.ascii_lowercase, *"æçðøħŋœɐɑɒɔəɚɛɜɡɪɫɬɹɾʃʊʌʒʔˈˌːθᵻ", "\u0303", "\u0329"]


def dimensions(variant, full=False):
    released = VARIANTS[variant]
    if full:
        return released
    narrow = {key: released[key] // 3 for key in ("inter_channels", "hidden_channels", "filter_channels")}
    halved = {"upsample_rates": tuple(max(2, rate // 2) for rate in released["upsample_rates"])}
    kernels = {"upsample_kernel_sizes": tuple(2 * rate for rate in halved["upsample_rates"])}
    thin = {key: released[key] // 8 for key in ("upsample_initial_channel", "gin_channels")}
    return released | narrow | halved | kernels | thin | {"n_layers": 2}


def write(folder, variant="multi-speaker", *, full=False, data=None):
    size = dimensions(variant, full)
    graph = Graph(size)
    path = folder / f"twin-{variant}.onnx"
    initializers = [numpy_helper.from_array(value, name) for name, value in graph.exported.items()]
    save(helper.make_model(helper.make_graph(graph.nodes, "twin", [], [], initializers)), path)
    speakers = dict(zip(("ana", "bo", "7"), range(3), strict=True)) if size["n_speakers"] > 1 else {}
    config = {
        "audio": {"sample_rate": 16000 if variant == "x_low" else 22050},
        "espeak": {"voice": "en-us"},
        "language": {"code": "en_US"},
        "inference": {"noise_scale": 0.6, "length_scale": 1.1, "noise_w": 0.7},
        "phoneme_id_map": {symbol: [index] for index, symbol in enumerate(SYMBOLS)},
        "num_symbols": len(SYMBOLS),
        "num_speakers": size["n_speakers"],
        "speaker_id_map": speakers,
    }
    path.with_suffix(".onnx.json").write_text(json.dumps(config))
    return path


class Graph:
    def __init__(self, size):
        self.weights = {}  # by torch's names
        self.exported = {}
        self.nodes = []
        hidden, latent, speaker = size["hidden_channels"], size["inter_channels"], size["gin_channels"]
        self._table("enc_p.emb.weight", "input", (len(SYMBOLS), hidden), hidden**-0.5, None if speaker else "sid")
        if speaker:
            self._table("emb_g.weight", "sid", (size["n_speakers"], speaker), 1.0, None)
        self._encoder(size)
        self._durations(hidden, speaker)
        self._flow(latent, hidden, speaker)
        self._vocoder(size)

    def _encoder(self, size):
        hidden, wide = size["hidden_channels"], size["filter_channels"]
        for i in range(size["n_layers"]):
            for part in "qkvo":
                self._conv(f"enc_p.encoder.attn_layers.{i}.conv_{part}", hidden, hidden)
            for part in "kv":
                self._plain(f"enc_p.encoder.attn_layers.{i}.emb_rel_{part}", (1, 9, hidden // size["n_heads"]), 0.5)
            self._conv(f"enc_p.encoder.ffn_layers.{i}.conv_1", hidden, wide, 3)
            self._conv(f"enc_p.encoder.ffn_layers.{i}.conv_2", wide, hidden, 3)
            for part in "12":
                self._norm(f"enc_p.encoder.norm_layers_{part}.{i}", hidden)
        self._conv("enc_p.proj", hidden, 2 * size["inter_channels"], gain=0.5)

    def _durations(self, width, speaker):
        self._conv("dp.pre", width, width)
        self._conv("dp.proj", width, width)
        if speaker:
            self._conv("dp.cond", speaker, width)
        for i in (3, 5, 7):
            self._conv(f"dp.flows.{i}.pre", 1, width)
            self._conv(f"dp.flows.{i}.proj", width, 29, gain=0.3)
        for stack in ("dp.convs", *(f"dp.flows.{i}.convs" for i in (3, 5, 7))):
            for j in range(3):
                self._conv(f"{stack}.convs_sep.{j}", 1, width, 3, 3**j)
                self._conv(f"{stack}.convs_1x1.{j}", width, width)
                self._norm(f"{stack}.norms_1.{j}", width)
                self._norm(f"{stack}.norms_2.{j}", width)
        self._plain("dp.flows.0.m", (2, 1), 0.1, -0.6)
        self.weights["dp.flows.0.logs"] = normal("dp.flows.0.logs", (2, 1), 0.1, 0.4)
        self.exported["onnx::Exp_1"] = -self.weights["dp.flows.0.logs"]
        self._node("Exp", ["onnx::Exp_1"])

    def _flow(self, latent, hidden, speaker):
        for flow in (f"flow.flows.{i}" for i in (0, 2, 4, 6)):
            self._conv(f"{flow}.pre", latent // 2, hidden)
            self._conv(f"{flow}.post", hidden, latent // 2, gain=0.5)
            if speaker:
                self._conv(f"{flow}.enc.cond_layer", speaker, 8 * hidden, folded=True)
            for j in range(4):
                self._conv(f"{flow}.enc.in_layers.{j}", hidden, 2 * hidden, 5, folded=True)
                self._conv(f"{flow}.enc.res_skip_layers.{j}", hidden, hidden * (2 if j < 3 else 1), folded=True)

    def _vocoder(self, size):
        width = size["upsample_initial_channel"]
        self._conv("dec.conv_pre", size["inter_channels"], width, 7)
        if size["gin_channels"]:
            self._conv("dec.cond", size["gin_channels"], width)
        blocks = list(zip(size["resblock_kernel_sizes"], size["resblock_dilation_sizes"], strict=True))
        for i, (rate, taps) in enumerate(zip(size["upsample_rates"], size["upsample_kernel_sizes"], strict=True)):
            self._plain(f"dec.ups.{i}.weight", (width, width // 2, taps), (2 * width) ** -0.5)
            width //= 2
            self._plain(f"dec.ups.{i}.bias", (width,), 0.1)
            self._node("ConvTranspose", ["x", f"dec.ups.{i}.weight", f"dec.ups.{i}.bias"], strides=[rate])
            for j, (block_taps, dilations) in enumerate(blocks):
                block = f"dec.resblocks.{i * len(blocks) + j}"
                for k, dilation in enumerate(dilations):
                    steps = {"convs1": dilation, "convs2": 1} if size["resblock"] == "1" else {"convs": dilation}
                    for name, step in steps.items():
                        self._conv(f"{block}.{name}.{k}", width, width, block_taps, step, gain=0.7)
        self._plain("dec.conv_post.weight", (1, width, 7), 0.4 * (7 * width) ** -0.5)
        self._node("Conv", ["x", "dec.conv_post.weight"])

    def _conv(self, name, inputs, outputs, taps=1, dilation=1, *, gain=1.0, folded=False):
        stored = f"onnx::Conv_{len(self.nodes)}" if folded else f"{name}.weight"
        self.weights[f"{name}.weight"] = self.exported[stored] = kernel(name, (outputs, inputs, taps), gain)
        self._plain(f"{name}.bias", (outputs,), 0.1)
        self._node("Conv", ["x", stored, f"{name}.bias"], dilations=[dilation])

    def _table(self, name, index, shape, deviation, stored):
        self.weights[name] = self.exported[stored or name] = normal(name, shape, deviation)
        self._node("Gather", [stored or name, index])

    def _norm(self, name, width):
        self._plain(f"{name}.gamma", (width,), 0.2, 1.0)
        self._plain(f"{name}.beta", (width,), 0.2)

    def _plain(self, name, shape, deviation, mean=0.0):
        self.weights[name] = self.exported[name] = normal(name, shape, deviation, mean)

    def _node(self, kind, inputs, **attributes):
        self.nodes.append(helper.make_node(kind, inputs, [f"value{len(self.nodes)}"], **attributes))
