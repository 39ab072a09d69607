"""Copying layers from a checkpoint into a bundle: torch's names and layouts in, ours out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlx_engines.converters.batch_norm import take_batch_norm
from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.converters.weight_norm import take_weight


@dataclass(frozen=True)
class TensorCopier:
    """Copies layers from `source` to `out`, checking every shape and folding weight normalisation.

    Arguments follow torch's constructors: upstream's name, our name, input size, output size, kernel size. A size of
    None accepts any, and a layer's method returns the output size that it found. Kernels are stored channels last,
    as (outputs, *kernel_size, inputs). `tier` sets the precision of matrices and kernels; vectors stay in float32.
    """

    source: Checkpoint
    out: Conversion
    tier: Tier = Tier.BULK

    def at(self, tier: Tier) -> "TensorCopier":
        """The same copier at another precision tier."""
        return replace(self, tier=tier)

    def tensor(self, old: str, new: str, *shape: int | None) -> tuple[int, ...]:
        """Copies one tensor unchanged, and returns its shape."""
        array = self.source.take(old, *shape)
        self.out.add(new, array, self.tier)
        return array.shape

    def embedding(self, old: str, new: str, count: int | None, width: int | None) -> int:
        """Copies a table of `count` embeddings, and returns their width."""
        return self.tensor(f"{old}.weight", f"{new}.weight", count, width)[1]

    def layer_norm(self, old: str, new: str, width: int, *, bias: bool = True) -> None:
        """Copies a LayerNorm or a GroupNorm; without `bias`, also an RMSNorm."""
        # VITS, and checkpoints that began in TensorFlow, say gamma and beta.
        is_greek = f"{old}.gamma" in self.source or f"{old}.beta" in self.source
        self.tensor(f"{old}.{'gamma' if is_greek else 'weight'}", f"{new}.weight", width)
        if bias:
            self.tensor(f"{old}.{'beta' if is_greek else 'bias'}", f"{new}.bias", width)

    def linear(self, old: str, new: str, inputs: int | None, outputs: int | None, *, bias: bool = True) -> int:
        """Copies a Linear."""
        return self.layer(old, new, take_weight(self.source, old, outputs, inputs), bias=bias)

    def fused_linear(
        self,
        olds: Sequence[str],
        new: str,
        inputs: int,
        outputs: int | Sequence[int],
        *,
        bias: bool | Sequence[bool] = True,
    ) -> int:
        """Concatenates Linears that share an input, such as query, key and value, along their outputs.

        `outputs` and `bias` describe each of `olds`: one value for all, or one for each. Where only some have a
        bias, the others get zeros.
        """
        sizes = [outputs] * len(olds) if isinstance(outputs, int) else outputs
        biased = [bias] * len(olds) if isinstance(bias, bool) else bias
        weights = [take_weight(self.source, old, size, inputs) for old, size in zip(olds, sizes, strict=True)]
        self.out.add(f"{new}.weight", np.concatenate(weights), self.tier)
        if any(biased):
            biases = [
                self.source.take(f"{old}.bias", size) if has_bias else np.zeros(size, np.float32)
                for old, size, has_bias in zip(olds, sizes, biased, strict=True)
            ]
            self.out.add(f"{new}.bias", np.concatenate(biases))
        return sum(sizes)

    def feed_forward(self, up: str, down: str, new: str, width: int, *, bias: bool = True) -> int:
        """Copies an MLP's two Linears as `new.up` and `new.down`, and returns its hidden size."""
        hidden = self.linear(up, f"{new}.up", width, None, bias=bias)
        self.linear(down, f"{new}.down", hidden, width, bias=bias)
        return hidden

    def pointwise_conv(self, old: str, new: str, inputs: int, outputs: int | None, *, bias: bool = True) -> int:
        """Copies a Conv1d of kernel size 1 as a Linear."""
        return self.layer(old, new, take_weight(self.source, old, outputs, inputs, 1)[:, :, 0], bias=bias)

    def conv(
        self,
        old: str,
        new: str,
        inputs: int | None,
        outputs: int | None,
        kernel_size: int | tuple[int, int] | None = None,
        *,
        bias: bool = True,
    ) -> int:
        """Copies a Conv1d, or a Conv2d if `kernel_size` is a pair. With groups, `inputs` is that of one group."""
        return self.layer(old, new, self._kernel(old, inputs, outputs, kernel_size), bias=bias)

    def conv_transpose(
        self, old: str, new: str, inputs: int, outputs: int | None, kernel_size: int | None = None
    ) -> int:
        """Copies a ConvTranspose1d without groups."""
        return self.layer(old, new, take_weight(self.source, old, inputs, outputs, kernel_size).transpose(1, 2, 0))

    def conv_batch_norm(
        self,
        old: str,
        norm: str,
        new: str,
        inputs: int,
        outputs: int | None,
        kernel_size: int | tuple[int, int],
        *,
        affine: bool = True,
        as_linear: bool = False,
    ) -> int:
        """Copies a convolution with the BatchNorm `norm`, which follows it, folded in.

        `affine` is the BatchNorm's. `as_linear` drops the axes of a kernel of size 1.
        """
        kernel = self._kernel(old, inputs, outputs, kernel_size)
        scale, shift = take_batch_norm(self.source, norm, len(kernel), affine=affine)
        if f"{old}.bias" in self.source:
            shift = shift + scale * self.source.take(f"{old}.bias", len(kernel))
        kernel = (kernel.T * scale).T
        self.out.add(f"{new}.weight", kernel.reshape(len(kernel), inputs) if as_linear else kernel, self.tier)
        self.out.add(f"{new}.bias", shift)
        return len(kernel)

    def layer(self, old: str, new: str, weight: np.ndarray, *, bias: bool = True) -> int:
        """Writes a weight that is already in our layout, outputs first, and copies the bias of `old`."""
        self.out.add(f"{new}.weight", weight, self.tier)
        if bias:
            self.tensor(f"{old}.bias", f"{new}.bias", len(weight))
        return len(weight)

    def _kernel(
        self, old: str, inputs: int | None, outputs: int | None, kernel_size: int | tuple[int, int] | None
    ) -> np.ndarray:
        sizes = kernel_size if isinstance(kernel_size, tuple) else (kernel_size,)
        return np.moveaxis(take_weight(self.source, old, outputs, inputs, *sizes), 1, -1)
