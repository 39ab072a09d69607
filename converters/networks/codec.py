"""The parts that causal codecs share, from upstream's names to those of `nn.codec` and `nn.window_transformer`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.networks.decoder import TRANSFORMERS_NAMES, convert_llama
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.converters.weight_norm import take_weight

DILATIONS = ((1, 1), (3, 1), (9, 1))  # of the two convolutions in each of DAC's residual units
_TAPS = 7

# Writes upstream's Snake, of that many channels, as `alpha` and perhaps `beta` under a new name.
ConvertSnake = Callable[[str, str, int], None]
# Upstream's names, inside a residual unit, of its first Snake and convolution and then of its second.
UnitNames = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Layers:
    """Copies layers at one tier. Sizes that are None may be any; a method that returns a size gives the outputs."""

    source: Checkpoint
    out: Conversion
    tier: Tier = Tier.WAVEFORM

    def vector(self, old: str, new: str, size: int) -> None:
        self.out.add(new, self.source.take(old, size))

    def norm(self, old: str, new: str, width: int) -> None:
        for part in ("weight", "bias"):
            self.vector(f"{old}.{part}", f"{new}.{part}", width)

    def linear(
        self, old: str, new: str, outputs: int | None, inputs: int, *, bias: bool = True, conv: bool = False
    ) -> int:
        """With `conv`, upstream's layer is a convolution of one tap."""
        weight = take_weight(self.source, old, outputs, inputs, *[1] * conv)
        return self._add(old, new, weight.reshape(-1, inputs), bias)

    def conv(
        self, old: str, new: str, outputs: int | None, inputs: int, taps: int | None = None, *, bias: bool = True
    ) -> int:
        return self._add(old, new, take_weight(self.source, old, outputs, inputs, taps).transpose(0, 2, 1), bias)

    def transposed_conv(self, old: str, new: str, outputs: int | None, inputs: int, taps: int) -> int:
        return self._add(old, new, take_weight(self.source, old, inputs, outputs, taps).transpose(1, 2, 0), True)

    def convnext(self, old: str, new: str, width: int) -> None:
        self.conv(f"{old}.dwconv.conv", f"{new}.conv", width, 1)
        self.norm(f"{old}.norm", f"{new}.norm", width)
        hidden = self.linear(f"{old}.pwconv1", f"{new}.up", None, width)
        self.linear(f"{old}.pwconv2", f"{new}.down", width, hidden)
        self.vector(f"{old}.gamma", f"{new}.scale", width)

    def residual_units(self, olds: Sequence[str], new: str, width: int, unit: UnitNames, snake: ConvertSnake) -> None:
        """For `hifigan.ResidualBlock`, with `DILATIONS`."""
        for index, old in enumerate(olds):
            for step, ((activation, conv), taps) in enumerate(zip(unit, (_TAPS, 1), strict=True)):
                snake(f"{old}.{activation}", f"{new}.{index}.{step}.activation", width)
                self.conv(f"{old}.{conv}.conv", f"{new}.{index}.{step}.conv", width, width, taps)

    def vocoder(
        self,
        upsample: str,
        decoder: str,
        new: str,
        width: int,
        *,
        factors: Sequence[int],
        strides: Sequence[int],
        unit: UnitNames,
        snake: ConvertSnake,
    ) -> dict[str, Any]:
        """Writes the lists `upsample` and `decoder` as a `CausalVocoder`, and returns its config."""
        for index, factor in enumerate(factors):
            self.transposed_conv(f"{upsample}.{index}.0.conv", f"{new}.upsamplers.{index}.up", width, width, factor)
            self.convnext(f"{upsample}.{index}.1", f"{new}.upsamplers.{index}.block", width)
        width = self.conv(f"{decoder}.0.conv", f"{new}.generator.pre", None, width)
        for index, stride in enumerate(strides):
            old, stage = f"{decoder}.{index + 1}.block", f"{new}.generator.stages.{index}"
            snake(f"{old}.0", f"{stage}.activation", width)
            width = self.transposed_conv(f"{old}.1.conv", f"{stage}.up", None, width, 2 * stride)
            units = [f"{old}.{2 + number}" for number in range(len(DILATIONS))]
            self.residual_units(units, f"{stage}.blocks.0", width, unit, snake)
        snake(f"{decoder}.{len(strides) + 1}", f"{new}.generator.activation", width)
        self.conv(f"{decoder}.{len(strides) + 2}.conv", f"{new}.generator.post", 1, width)
        stages = [{"stride": stride, "dilations": [DILATIONS]} for stride in strides]
        return {"upsamplers": list(factors), "stages": stages}

    def window_transformer(
        self,
        old: str,
        new: str,
        *,
        window: int,
        scales: tuple[str, str],
        names: Mapping[str, Sequence[str]] = TRANSFORMERS_NAMES,
        **llama: Any,
    ) -> dict[str, Any]:
        """Llama layers with `scales`, the attention's and the feed-forward's. `llama` goes to `convert_llama`."""
        layers = f"{old}.layers"
        config = convert_llama(self.source, self.out, layers, f"{old}.norm", new, names=names, tier=self.tier, **llama)
        for index in self.source.indices(layers):
            for theirs, ours in zip(scales, ("attention_scale", "mlp_scale"), strict=True):
                self.vector(f"{layers}.{index}.{theirs}", f"{new}.layers.{index}.{ours}", config["width"])
        return config | {"window": window}

    def _add(self, old: str, new: str, weight: Any, bias: bool) -> int:
        self.out.add(f"{new}.weight", weight, self.tier)
        if bias:
            self.vector(f"{old}.bias", f"{new}.bias", len(weight))
        return len(weight)
