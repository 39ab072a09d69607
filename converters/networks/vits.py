"""The parts that every VITS model has, from upstream's tensor names to ours, channels last."""

from collections.abc import Mapping
from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.converters.weight_norm import take_weight


class VitsParts:
    """`geometry` gives a convolution's dilation, or a transposed one's stride, by its upstream name."""

    def __init__(self, source: Checkpoint, out: Conversion, geometry: Mapping[str, int]) -> None:
        self.source, self.out, self.geometry = source, out, geometry

    def linear(self, old: str, new: str, inputs: int, outputs: int | None, tier: Tier) -> int:
        """A kernel of width one. Returns its number of outputs."""
        weight = take_weight(self.source, old, outputs, inputs, 1)
        self.out.add(f"{new}.weight", weight[:, :, 0], tier)
        self._bias(old, new, len(weight))
        return len(weight)

    def conv(self, old: str, new: str, inputs: int, outputs: int | None, tier: Tier, *, bias: bool = True) -> int:
        weight = take_weight(self.source, old, outputs, inputs, None)
        if weight.shape[2] % 2 == 0:
            raise self.source.error(f"{old} has an even kernel, which VITS does not use")
        self.out.add(f"{new}.weight", weight.transpose(0, 2, 1), tier)
        if bias:
            self._bias(old, new, len(weight))
        return len(weight)

    def norm(self, old: str, new: str, width: int) -> None:
        self.out.add(f"{new}.weight", self.source.take(f"{old}.gamma", width))
        self.out.add(f"{new}.bias", self.source.take(f"{old}.beta", width))

    def encoder(self, old: str, new: str, width: int, tier: Tier) -> None:
        for i in self.layers(f"{old}.attn_layers"):
            attention, layer = f"{old}.attn_layers.{i}", f"{new}.{i}"
            for short, name in zip("qkvo", ("query", "key", "value", "out"), strict=True):
                self.linear(f"{attention}.conv_{short}", f"{layer}.attention.{name}", width, width, tier)
            shape = self.source.shape(f"{attention}.emb_rel_k", 1, None, None)
            if width % shape[2] or shape[1] % 2 == 0:
                raise self.source.error(f"{attention}.emb_rel_k has the impossible shape {list(shape)}")
            for short, name in (("k", "relative_keys"), ("v", "relative_values")):
                self.out.add(f"{layer}.attention.{name}", self.source.take(f"{attention}.emb_rel_{short}", *shape)[0])
            self.norm(f"{old}.norm_layers_1.{i}", f"{layer}.attention_norm", width)
            hidden = self.conv(f"{old}.ffn_layers.{i}.conv_1", f"{layer}.up", width, None, tier)
            self.conv(f"{old}.ffn_layers.{i}.conv_2", f"{layer}.down", hidden, width, tier)
            self.norm(f"{old}.norm_layers_2.{i}", f"{layer}.output_norm", width)

    def flow(self, old: str, new: str, channels: int, speaker_width: int, tier: Tier) -> None:
        for i in range(self.layers(f"{old}.flows")[-1] // 2 + 1):  # every other one is a flip, without weights
            half = channels // 2
            self.wavenet(f"{old}.flows.{2 * i}", f"{new}.{i}", half, half, speaker_width, tier)

    def wavenet(
        self, old: str, new: str, inputs: int, outputs: int, speaker_width: int, tier: Tier, *, post: str = "post"
    ) -> None:
        width = self.linear(f"{old}.pre", f"{new}.pre", inputs, None, Tier.SENSITIVE)
        layers = self.layers(f"{old}.enc.in_layers")
        for j in layers:
            if self.step(f"{old}.enc.in_layers.{j}") != 1:
                raise self.source.error(f"{old} has dilated convolutions, which VITS does not use")
            self.conv(f"{old}.enc.in_layers.{j}", f"{new}.gates.{j}", width, 2 * width, tier)
            mixed = width if j == layers[-1] else 2 * width
            self.linear(f"{old}.enc.res_skip_layers.{j}", f"{new}.mixes.{j}", width, mixed, tier)
        if speaker_width:
            conditions = 2 * width * len(layers)
            self.linear(f"{old}.enc.cond_layer", f"{new}.speaker", speaker_width, conditions, Tier.SENSITIVE)
        self.linear(f"{old}.{post}", f"{new}.post", width, outputs, Tier.SENSITIVE)

    def vocoder(
        self, old: str, new: str, channels: int, speaker_width: int, *, last_bias: bool = False
    ) -> dict[str, Any]:
        """Returns the vocoder's config."""
        width = self.conv(f"{old}.conv_pre", f"{new}.pre", channels, None, Tier.WAVEFORM)
        if speaker_width:
            self.linear(f"{old}.cond", f"{new}.speaker", speaker_width, width, Tier.WAVEFORM)
        stages = []
        upsamplers = self.layers(f"{old}.ups")
        per_stage = len(self.layers(f"{old}.resblocks")) // len(upsamplers)
        for i in upsamplers:
            weight = take_weight(self.source, f"{old}.ups.{i}", width, None, None)
            width, stride = weight.shape[1], self.step(f"{old}.ups.{i}")
            if weight.shape[2] < stride or (weight.shape[2] - stride) % 2:
                raise self.source.error(f"{old}.ups.{i} has a kernel that does not fit its stride")
            self.out.add(f"{new}.stages.{i}.up.weight", weight.transpose(1, 2, 0), Tier.WAVEFORM)
            self._bias(f"{old}.ups.{i}", f"{new}.stages.{i}.up", width)
            blocks = [
                self._residual_block(f"{old}.resblocks.{i * per_stage + j}", f"{new}.stages.{i}.blocks.{j}", width)
                for j in range(max(per_stage, 1))
            ]
            stages.append({"stride": stride, "dilations": blocks})
        self.conv(f"{old}.conv_post", f"{new}.post", width, 1, Tier.WAVEFORM, bias=last_bias)
        return {"stages": stages}

    def layers(self, prefix: str) -> list[int]:
        found = self.source.indices(prefix)
        if not found:
            raise self.source.error(f"the tensors {prefix}.* are missing")
        return found

    def step(self, name: str) -> int:
        if self.geometry.get(name, 0) < 1:
            raise self.source.error(f"nothing gives the stride or dilation of {name}")
        return self.geometry[name]

    def _residual_block(self, old: str, new: str, width: int) -> list[list[int]]:
        """Returns the dilations of each residual unit's one or two convolutions."""
        lists = ("convs1", "convs2") if self.source.indices(f"{old}.convs1") else ("convs",)
        units = range(len(self.layers(f"{old}.{lists[0]}")))
        for i in units:
            for j, name in enumerate(lists):
                self.conv(f"{old}.{name}.{i}", f"{new}.{i}.{j}.conv", width, width, Tier.WAVEFORM)
        return [[self.step(f"{old}.{name}.{i}") for name in lists] for i in units]

    def _bias(self, old: str, new: str, width: int) -> None:
        self.out.add(f"{new}.bias", self.source.take(f"{old}.bias", width))
