"""The parts that every VITS model has, from upstream's tensor names to ours, channels last."""

from collections.abc import Mapping
from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.converters.weight_norm import weight_shape


def copy_odd_conv(
    copier: TensorCopier, old: str, new: str, inputs: int, outputs: int | None, *, bias: bool = True
) -> int:
    """`copier.conv` for a convolution with "same" padding, which needs an odd kernel size."""
    if weight_shape(copier.source, old, outputs, inputs, None)[2] % 2 == 0:
        raise copier.source.error(f"{old} has an even kernel, which VITS does not use")
    return copier.conv(old, new, inputs, outputs, bias=bias)


class VitsParts:
    """`geometry` gives a convolution's dilation, or a transposed one's stride, by its upstream name."""

    def __init__(self, source: Checkpoint, out: Conversion, geometry: Mapping[str, int]) -> None:
        self.source = source
        self.out = out
        self.geometry = geometry
        self._sensitive = TensorCopier(source, out, Tier.SENSITIVE)
        self._waveform = TensorCopier(source, out, Tier.WAVEFORM)

    def encoder(self, old: str, new: str, width: int, tier: Tier) -> None:
        copier = TensorCopier(self.source, self.out, tier)
        for i in self.layers(f"{old}.attn_layers"):
            attention, layer = f"{old}.attn_layers.{i}", f"{new}.{i}"
            for short, name in zip("qkvo", ("query", "key", "value", "out"), strict=True):
                copier.pointwise_conv(f"{attention}.conv_{short}", f"{layer}.attention.{name}", width, width)
            shape = self.source.shape(f"{attention}.emb_rel_k", 1, None, None)
            if width % shape[2] or shape[1] % 2 == 0:
                raise self.source.error(f"{attention}.emb_rel_k has the impossible shape {list(shape)}")
            for short, name in (("k", "relative_keys"), ("v", "relative_values")):
                self.out.add(f"{layer}.attention.{name}", self.source.take(f"{attention}.emb_rel_{short}", *shape)[0])
            copier.layer_norm(f"{old}.norm_layers_1.{i}", f"{layer}.attention_norm", width)
            hidden = copy_odd_conv(copier, f"{old}.ffn_layers.{i}.conv_1", f"{layer}.up", width, None)
            copy_odd_conv(copier, f"{old}.ffn_layers.{i}.conv_2", f"{layer}.down", hidden, width)
            copier.layer_norm(f"{old}.norm_layers_2.{i}", f"{layer}.output_norm", width)

    def flow(self, old: str, new: str, channels: int, speaker_width: int, tier: Tier) -> None:
        for i in range(self.layers(f"{old}.flows")[-1] // 2 + 1):  # every other one is a flip, without weights
            half = channels // 2
            self.wavenet(f"{old}.flows.{2 * i}", f"{new}.{i}", half, half, speaker_width, tier)

    def wavenet(
        self, old: str, new: str, inputs: int, outputs: int, speaker_width: int, tier: Tier, *, post: str = "post"
    ) -> None:
        copier = TensorCopier(self.source, self.out, tier)
        width = self._sensitive.pointwise_conv(f"{old}.pre", f"{new}.pre", inputs, None)
        layers = self.layers(f"{old}.enc.in_layers")
        for j in layers:
            if self.step(f"{old}.enc.in_layers.{j}") != 1:
                raise self.source.error(f"{old} has dilated convolutions, which VITS does not use")
            copy_odd_conv(copier, f"{old}.enc.in_layers.{j}", f"{new}.gates.{j}", width, 2 * width)
            mixed = width if j == layers[-1] else 2 * width
            copier.pointwise_conv(f"{old}.enc.res_skip_layers.{j}", f"{new}.mixes.{j}", width, mixed)
        if speaker_width:
            conditions = 2 * width * len(layers)
            self._sensitive.pointwise_conv(f"{old}.enc.cond_layer", f"{new}.speaker", speaker_width, conditions)
        self._sensitive.pointwise_conv(f"{old}.{post}", f"{new}.post", width, outputs)

    def vocoder(
        self, old: str, new: str, channels: int, speaker_width: int, *, last_bias: bool = False
    ) -> dict[str, Any]:
        """Returns the vocoder's config."""
        width = copy_odd_conv(self._waveform, f"{old}.conv_pre", f"{new}.pre", channels, None)
        if speaker_width:
            self._waveform.pointwise_conv(f"{old}.cond", f"{new}.speaker", speaker_width, width)
        stages = []
        upsamplers = self.layers(f"{old}.ups")
        per_stage = len(self.layers(f"{old}.resblocks")) // len(upsamplers)
        for i in upsamplers:
            kernel_size = weight_shape(self.source, f"{old}.ups.{i}", width, None, None)[2]
            stride = self.step(f"{old}.ups.{i}")
            if kernel_size < stride or (kernel_size - stride) % 2:
                raise self.source.error(f"{old}.ups.{i} has a kernel that does not fit its stride")
            width = self._waveform.conv_transpose(f"{old}.ups.{i}", f"{new}.stages.{i}.up", width, None)
            blocks = [
                self._residual_block(f"{old}.resblocks.{i * per_stage + j}", f"{new}.stages.{i}.blocks.{j}", width)
                for j in range(max(per_stage, 1))
            ]
            stages.append({"stride": stride, "dilations": blocks})
        copy_odd_conv(self._waveform, f"{old}.conv_post", f"{new}.post", width, 1, bias=last_bias)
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
                copy_odd_conv(self._waveform, f"{old}.{name}.{i}", f"{new}.{i}.{j}.conv", width, width)
        return [[self.step(f"{old}.{name}.{i}") for name in lists] for i in units]
