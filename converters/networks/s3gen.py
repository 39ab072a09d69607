"""The S3 flow and HiFT vocoder, from CosyVoice's tensor names to the networks'."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.networks.dit import convert_dit
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.converters.weight_norm import take_weight, weight_shape

TOKENS, BANDS = 3**8, 80
CONFORMER_NORMS = ("norm_mha", "norm_ff")
_GROUP_NORM, _LAYER_NORM = "block.1", "block.2"  # in a centred convolution's block, and in a causal one's
_HEAD_WIDTH = 64
_SPECTRUM = 18  # the real and imaginary parts of a 16-point transform
_DILATIONS = [[1, 1], [3, 1], [5, 1]]
_HARMONICS = 9
_FLOW_NOISE = BANDS * 15_000


class S3Parts:
    """`old` is a part's name in the checkpoint, which is empty if the part has a file of its own."""

    def __init__(self, source: Checkpoint, out: Conversion) -> None:
        self.source = source
        self.copier = TensorCopier(source, out, Tier.SENSITIVE)
        self.wide = self.copier.at(Tier.WIDE)
        self.waveform = self.copier.at(Tier.WAVEFORM)

    def flow(self, old: str, new: str, speaker_width: int, *, mean_flow: bool) -> None:
        top = _prefix(old)
        width = self.copier.embedding(f"{top}input_embedding", f"{new}.embedding", TOKENS, None)
        self.wide.linear(f"{top}spk_embed_affine_layer", f"{new}.speaker", speaker_width, BANDS)
        self.wide.linear(f"{top}encoder_proj", f"{new}.to_mel", width, BANDS)
        self._conformer(f"{top}encoder", f"{new}.encoder", width)
        self._estimator(f"{top}decoder.estimator", f"{new}.estimator", mean_flow)

    def dit_flow(self, old: str, new: str, speaker_width: int) -> None:
        """CosyVoice 3's."""
        top = _prefix(old)
        self.wide.embedding(f"{top}input_embedding", f"{new}.embedding", TOKENS, BANDS)
        self.wide.linear(f"{top}spk_embed_affine_layer", f"{new}.speaker", speaker_width, BANDS)
        hidden = self.wide.conv(f"{top}pre_lookahead_layer.conv1", f"{new}.encoder.ahead", BANDS, None, 4)
        self.wide.conv(f"{top}pre_lookahead_layer.conv2", f"{new}.encoder.behind", hidden, BANDS, 3)
        self.source.shape(f"{top}decoder.estimator.proj_out.weight", BANDS, None)
        convert_dit(self.source, self.copier.out, f"{top}decoder.estimator", f"{new}.estimator", 2 * BANDS)

    def vocoder(
        self,
        old: str,
        new: str,
        rate: int,
        strides: Sequence[int],
        *,
        sines: str = "running",
        flow: Checkpoint | None = None,
    ) -> dict[str, Any]:
        """Returns the vocoder's config. With "held" `sines` it is CosyVoice 3's causal one, which needs its `flow`."""
        top, causal, width = _prefix(old), sines == "held", BANDS
        for i in range(5):
            taps = 4 if causal and not i else 3
            width = self.wide.conv(f"{top}f0_predictor.condnet.{2 * i}", f"{new}.pitch.convs.{i}", width, None, taps)
        self.wide.linear(f"{top}f0_predictor.classifier", f"{new}.pitch.out", width, 1)
        self.wide.linear(f"{top}m_source.l_linear", f"{new}.mixer", _HARMONICS, 1)
        width = self.waveform.conv(f"{top}conv_pre", f"{new}.pre", BANDS, None, 5 if causal else 7)
        for i, stride in enumerate(strides):
            stage, step = f"{new}.stages.{i}", int(np.prod(strides[i + 1 :]))
            upsample = self._repeating_conv if causal else self._transposed_conv
            width = upsample(f"{top}ups.{i}", f"{stage}.up", width, stride)
            self.wide.conv(f"{top}source_downs.{i}", f"{stage}.source.down", _SPECTRUM, width, 2 * step - (step == 1))
            self._snake_block(f"{top}source_resblocks.{i}", f"{stage}.source.block", width)
            for j in range(3):
                self._snake_block(f"{top}resblocks.{3 * i + j}", f"{stage}.blocks.{j}", width)
        self.wide.conv(f"{top}conv_post", f"{new}.post", width, _SPECTRUM, 7)
        stages = [{"stride": s, "dilations": [_DILATIONS] * 3, "source_dilations": _DILATIONS} for s in strides]
        config: dict[str, Any] = {"sample_rate": rate, "stages": stages}
        if causal:
            assert flow is not None
            config |= {"causal": True, "noise_start": self._draws_before_noise(top, flow)}
        return config if sines == "running" else config | {"sines": sines}

    def _transposed_conv(self, old: str, new: str, inputs: int, stride: int) -> int:
        return self.waveform.conv_transpose(old, new, inputs, None, 2 * stride + stride % 2)

    def _repeating_conv(self, old: str, new: str, inputs: int, stride: int) -> int:
        """Upstream repeats each position and then convolves. As one transposed convolution, that is less work."""
        reversed_taps = take_weight(self.source, old, None, inputs, 2 * stride + stride % 2).swapaxes(1, 2)[:, ::-1]
        delayed = [np.pad(reversed_taps, [(0, 0), (delay, stride - 1 - delay), (0, 0)]) for delay in range(stride)]
        return self.waveform.layer(old, new, np.asarray(np.sum(delayed, axis=0, dtype=np.float64), np.float32))

    def _draws_before_noise(self, top: str, flow: Checkpoint) -> int:
        """Upstream seeds torch for the flow's noise, and draws the vocoder's later, as it builds the model.

        In between, each value of these layers takes a draw to initialise, and so does each harmonic's phase.
        """
        table = flow.shape("input_embedding.weight", None, None)
        layers = [flow.shape("spk_embed_affine_layer.weight", None, None)]
        layers += [weight_shape(self.source, f"{top}f0_predictor.condnet.{2 * i}", None, None, None) for i in range(5)]
        layers += [self.source.shape(f"{top}f0_predictor.classifier.weight", 1, None)]
        return _FLOW_NOISE + math.prod(table) + sum(math.prod(shape) + shape[0] for shape in layers) + _HARMONICS

    def conformer_stack(
        self,
        prefix: str,
        new: str,
        inputs: int,
        width: int | None,
        norms: tuple[str, str] = CONFORMER_NORMS,
        tier: Tier = Tier.SENSITIVE,
    ) -> int:
        """Copies an input layer and the layers after it, whose matrices take `tier`. Returns their width."""
        copier = self.copier.at(tier)
        width = self.copier.linear(f"{prefix}embed.out.0", f"{new}.linear", inputs, width)
        copier.layer_norm(f"{prefix}embed.out.1", f"{new}.norm", width)
        for i in self.source.layers(f"{prefix}encoders"):
            theirs, ours = f"{prefix}encoders.{i}", f"{new}.layers.{i}"
            attention = f"{theirs}.self_attn"
            copier.fused_linear([f"{attention}.linear_{letter}" for letter in "qkv"], f"{ours}.qkv", width, width)
            copier.linear(f"{attention}.linear_out", f"{ours}.out", width, width)
            copier.linear(f"{attention}.linear_pos", f"{ours}.position", width, width, bias=False)
            heads = self.source.heads(self.source.shape(f"{attention}.pos_bias_u", None, None)[0], width)
            for letter, name in (("u", "content_bias"), ("v", "position_bias")):
                self.copier.tensor(f"{attention}.pos_bias_{letter}", f"{ours}.{name}", heads, width // heads)
            _block(copier, theirs, ours, width, *norms, "feed_forward.w_1", "feed_forward.w_2")
        return width

    def two_level_estimator(self, old: str, new: str) -> None:
        """CosyVoice 1's."""
        width = self._time_mlp(old, new) // 4
        self._level(f"{old}.down_blocks.0", f"{new}.entry", 4 * BANDS, width, _GROUP_NORM)
        self.copier.conv(f"{old}.down_blocks.0.2.conv", f"{new}.halve", width, width, 3)
        self._inner_levels(old, new, 1, width, width, _GROUP_NORM)
        self.copier.conv_transpose(f"{old}.up_blocks.0.2.conv", f"{new}.double", width, width, 4)
        self._level(f"{old}.up_blocks.1", f"{new}.exit", 2 * width, width, _GROUP_NORM)
        self._estimator_end(old, new, 1, width, _GROUP_NORM)

    def _conformer(self, old: str, new: str, width: int) -> None:
        self.conformer_stack(f"{old}.", f"{new}.coarse", width, width)
        self.conformer_stack(f"{old}.up_", f"{new}.fine", width, width)
        self.copier.conv(f"{old}.pre_lookahead_layer.conv1", f"{new}.ahead", width, width, 4)
        self.copier.conv(f"{old}.pre_lookahead_layer.conv2", f"{new}.behind", width, width, 3)
        self.copier.conv(f"{old}.up_layer.conv", f"{new}.up", width, width, 5)
        self.copier.layer_norm(f"{old}.after_norm", f"{new}.norm", width)

    def _estimator(self, old: str, new: str, mean_flow: bool) -> None:
        time = self._time_mlp(old, new)
        if mean_flow:
            self.copier.linear(f"{old}.time_embed_mixer", f"{new}.mixer", 2 * time, time, bias=False)
        self._inner_levels(old, new, 0, 4 * BANDS, time // 4, _LAYER_NORM)
        self._estimator_end(old, new, 0, time // 4, _LAYER_NORM)

    def _time_mlp(self, old: str, new: str) -> int:
        width = self.copier.linear(f"{old}.time_mlp.linear_1", f"{new}.time.up", 4 * BANDS, None)
        return self.copier.linear(f"{old}.time_mlp.linear_2", f"{new}.time.down", width, width)

    def _inner_levels(self, old: str, new: str, depth: int, inputs: int, width: int, norm: str) -> None:
        """Those at the lowest frame rate, which has been halved `depth` times."""
        middle = [(f"mid_blocks.{i}", width) for i in self.source.layers(f"{old}.mid_blocks")]
        for i, (name, size) in enumerate([(f"down_blocks.{depth}", inputs), *middle, ("up_blocks.0", 2 * width)]):
            self._level(f"{old}.{name}", f"{new}.levels.{i}", size, width, norm)
        self.copier.conv(f"{old}.down_blocks.{depth}.2", f"{new}.down", width, width, 3)

    def _estimator_end(self, old: str, new: str, depth: int, width: int, norm: str) -> None:
        self.copier.conv(f"{old}.up_blocks.{depth}.2", f"{new}.up", width, width, 3)
        self._conv_unit(f"{old}.final_block", f"{new}.last", width, width, norm)
        self.wide.pointwise_conv(f"{old}.final_proj", f"{new}.out", width, BANDS)

    def _level(self, old: str, new: str, inputs: int, width: int, norm: str) -> None:
        self._conv_unit(f"{old}.0.block1", f"{new}.first", inputs, width, norm)
        self._conv_unit(f"{old}.0.block2", f"{new}.second", width, width, norm)
        self.copier.linear(f"{old}.0.mlp.1", f"{new}.time", 4 * width, width)
        self.copier.pointwise_conv(f"{old}.0.res_conv", f"{new}.shortcut", inputs, width)
        for j in self.source.layers(f"{old}.1"):
            theirs, ours = f"{old}.1.{j}", f"{new}.blocks.{j}"
            projections = [f"{theirs}.attn1.to_{letter}" for letter in "qkv"]
            inner = self.source.shape(f"{projections[0]}.weight", None, width)[0]
            if inner % _HEAD_WIDTH:
                raise self.source.error(f"{projections[0]} does not divide into heads of {_HEAD_WIDTH}")
            self.copier.fused_linear(projections, f"{ours}.attention.qkv", width, inner, bias=False)
            self.copier.linear(f"{theirs}.attn1.to_out.0", f"{ours}.attention.out", inner, width)
            _block(self.copier, theirs, ours, width, "norm1", "norm3", "ff.net.0.proj", "ff.net.2")

    def _conv_unit(self, old: str, new: str, inputs: int, outputs: int, norm: str) -> None:
        self.copier.conv(f"{old}.block.0", f"{new}.conv", inputs, outputs, 3)
        self.copier.layer_norm(f"{old}.{norm}", f"{new}.norm", outputs)

    def _snake_block(self, old: str, new: str, width: int) -> None:
        for unit in range(len(_DILATIONS)):
            for step in (0, 1):
                self.waveform.conv(f"{old}.convs{step + 1}.{unit}", f"{new}.{unit}.{step}.conv", width, width)
                self.waveform.tensor(
                    f"{old}.activations{step + 1}.{unit}.alpha", f"{new}.{unit}.{step}.activation.alpha", width
                )


def _block(
    copier: TensorCopier, old: str, new: str, width: int, attention_norm: str, feed_norm: str, up: str, down: str
) -> None:
    copier.layer_norm(f"{old}.{attention_norm}", f"{new}.attention_norm", width)
    copier.layer_norm(f"{old}.{feed_norm}", f"{new}.feed_norm", width)
    copier.feed_forward(f"{old}.{up}", f"{old}.{down}", f"{new}.feed", width)


def _prefix(old: str) -> str:
    return f"{old}." if old else ""
