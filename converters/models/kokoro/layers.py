"""Copying the kinds of layer that Kokoro repeats."""

from dataclasses import dataclass

import numpy as np

from mlx_engines.converters.conversion import Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.weight_norm import take_weight


@dataclass(frozen=True)
class StyledCopier:
    copier: TensorCopier
    style: int  # its width

    def lstm(self, old: str, new: str, inputs: int, width: int) -> None:
        """Both directions, which give half of `width` each."""
        source, out, gates = self.copier.source, self.copier.out, 2 * width

        def both(kind: str, *shape: int) -> np.ndarray:
            return np.stack([source.take(f"{old}.{kind}_l0{way}", *shape) for way in ("", "_reverse")])

        out.add(f"{new}.input.weight", both("weight_ih", gates, inputs).reshape(-1, inputs), self.copier.tier)
        out.add(f"{new}.input.bias", (both("bias_ih", gates) + both("bias_hh", gates)).ravel())
        out.add(f"{new}.hidden.weight", both("weight_hh", gates, width // 2).swapaxes(1, 2), Tier.SENSITIVE)

    def norm(self, old: str, new: str, width: int) -> None:
        """One projection to whole gains and shifts. The `kokoro` package adds a norm with weights of its own."""
        source = self.copier.source
        weight = source.take(f"{old}.fc.weight", 2 * width, self.style)
        gain, shift = np.split(np.column_stack([weight, source.take(f"{old}.fc.bias", 2 * width)]), 2)
        gain[:, -1] += 1
        if f"{old}.norm.weight" in source:
            shift += gain * source.take(f"{old}.norm.bias", width)[:, None]
            gain *= source.take(f"{old}.norm.weight", width)[:, None]
        both = np.concatenate([gain, shift])
        self.copier.out.add(f"{new}.style.weight", both[:, :-1], Tier.WAVEFORM)
        self.copier.out.add(f"{new}.style.bias", both[:, -1])

    def block(self, old: str, new: str, inputs: int, *, upsamples: bool) -> int:
        """Returns its output's width."""
        copier = self.copier
        self.norm(f"{old}.norm1", f"{new}.activations.0", inputs)
        if upsamples:
            # A fourth tap of zero turns torch's output padding into a centred trim.
            kernel = np.pad(take_weight(copier.source, f"{old}.pool", inputs, 1, 3), [(0, 0), (0, 0), (0, 1)])
            copier.at(Tier.WIDE).layer(f"{old}.pool", f"{new}.up", kernel.swapaxes(1, 2))
        width = copier.conv(f"{old}.conv1", f"{new}.convs.0", inputs, None, 3)
        self.norm(f"{old}.norm2", f"{new}.activations.1", width)
        copier.conv(f"{old}.conv2", f"{new}.convs.1", width, width, 3)
        if width != inputs:
            copier.at(Tier.SENSITIVE).pointwise_conv(f"{old}.conv1x1", f"{new}.shortcut", inputs, width, bias=False)
        return width

    def snake_block(self, old: str, new: str, width: int, units: int) -> None:
        for unit in range(units):
            for ours, theirs in enumerate("12"):
                activation = f"{new}.{unit}.activations.{ours}"
                self.norm(f"{old}.adain{theirs}.{unit}", activation, width)
                alpha = self.copier.source.take(f"{old}.alpha{theirs}.{unit}", 1, width, 1)
                self.copier.out.add(f"{activation}.alpha", alpha.ravel())
                self.copier.conv(f"{old}.convs{theirs}.{unit}", f"{new}.{unit}.convs.{ours}", width, width)
