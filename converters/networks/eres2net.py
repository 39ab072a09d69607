"""3D-Speaker's ERes2NetV2, up to its pooling."""

from mlx_engines.converters.batch_norm import take_batch_norm
from mlx_engines.converters.conversion import Tier
from mlx_engines.converters.dense import DenseParts

_POOLED_BANDS = 10  # of 80, after three halvings


class ERes2NetParts(DenseParts):
    def convert(self, new: str) -> int:
        """Returns the width of the vector."""
        self.source.discard(r"seg_1\..*|.*\.num_batches_tracked")
        channels = self._conv("conv1", "bn1", f"{new}.first", 1, None, 3)
        for stage in range(4):
            finer = channels
            for index in self.depth(f"layer{stage + 1}"):
                channels = self._block(f"layer{stage + 1}.{index}", f"{new}.stages.{stage}.{index}", channels)
        kernel = self.source.take("layer3_ds.weight", channels, finer, 3, 3)
        self.out.add(f"{new}.down.weight", kernel.transpose(0, 2, 3, 1), Tier.SENSITIVE)
        self._fusion("fuse34", f"{new}.fusion", channels)
        return channels * _POOLED_BANDS

    def _block(self, old: str, new: str, inputs: int) -> int:
        scales = self.depth(f"{old}.convs")
        width = self._conv(f"{old}.conv1", f"{old}.bn1", f"{new}.pre", inputs, None) // len(scales)
        for i in scales:
            self._conv(f"{old}.convs.{i}", f"{old}.bns.{i}", f"{new}.convs.{i}", width, width, 3)
        for i in scales[:-1] if self.source.indices(f"{old}.fuse_models") else ():
            self._fusion(f"{old}.fuse_models.{i}", f"{new}.fusions.{i}", width)
        outputs = self._conv(f"{old}.conv3", f"{old}.bn3", f"{new}.post", width * len(scales), None)
        if inputs != outputs or f"{old}.shortcut.0.weight" in self.source:
            self._conv(f"{old}.shortcut.0", f"{old}.shortcut.1", f"{new}.shortcut", inputs, outputs)
        return outputs

    def _fusion(self, old: str, new: str, width: int) -> None:
        narrow = self._conv(f"{old}.local_att.0", f"{old}.local_att.1", f"{new}.squeeze", 2 * width, None)
        self._conv(f"{old}.local_att.3", f"{old}.local_att.4", f"{new}.excite", narrow, width)

    def _conv(self, old: str, norm: str, new: str, inputs: int, outputs: int | None, taps: int = 1) -> int:
        kernel = self.source.take(f"{old}.weight", outputs, inputs, taps, taps).transpose(0, 2, 3, 1)
        scale, shift = take_batch_norm(self.source, norm, len(kernel))
        if f"{old}.bias" in self.source:
            shift = shift + scale * self.source.take(f"{old}.bias", len(kernel))
        kernel = kernel * scale[:, None, None, None]
        self.out.add(f"{new}.weight", kernel[:, 0, 0] if taps == 1 else kernel, Tier.SENSITIVE)
        self.out.add(f"{new}.bias", shift)
        return len(kernel)
