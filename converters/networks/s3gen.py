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

    def _conformer(self, old: str, new: str, width: int) -> None:
        for prefix, stack in (("", f"{new}.coarse"), ("up_", f"{new}.fine")):
            self.copier.linear(f"{old}.{prefix}embed.out.0", f"{stack}.linear", width, width)
            self.copier.layer_norm(f"{old}.{prefix}embed.out.1", f"{stack}.norm", width)
            for i in self.source.layers(f"{old}.{prefix}encoders"):
                theirs, ours = f"{old}.{prefix}encoders.{i}", f"{stack}.layers.{i}"
                attention = f"{theirs}.self_attn"
                self._qkv([f"{attention}.linear_{letter}" for letter in "qkv"], ours, width, bias=True)
                self.copier.linear(f"{attention}.linear_out", f"{ours}.out", width, width)
                self.copier.linear(f"{attention}.linear_pos", f"{ours}.position", width, width, bias=False)
                for letter, name in (("u", "content_bias"), ("v", "position_bias")):
                    shape = (width // _HEAD_WIDTH, _HEAD_WIDTH)
                    self.copier.tensor(f"{attention}.pos_bias_{letter}", f"{ours}.{name}", *shape)
                self._block(theirs, ours, width, "norm_mha", "norm_ff", "feed_forward.w_1", "feed_forward.w_2")
        self.copier.conv(f"{old}.pre_lookahead_layer.conv1", f"{new}.ahead", width, width, 4)
        self.copier.conv(f"{old}.pre_lookahead_layer.conv2", f"{new}.behind", width, width, 3)
        self.copier.conv(f"{old}.up_layer.conv", f"{new}.up", width, width, 5)
        self.copier.layer_norm(f"{old}.after_norm", f"{new}.norm", width)

    def _estimator(self, old: str, new: str, mean_flow: bool) -> None:
        time = self.copier.linear(f"{old}.time_mlp.linear_1", f"{new}.time.up", 4 * BANDS, None)
        self.copier.linear(f"{old}.time_mlp.linear_2", f"{new}.time.down", time, time)
        if mean_flow:
            self.copier.linear(f"{old}.time_embed_mixer", f"{new}.mixer", 2 * time, time, bias=False)
        width = time // 4
        middle = [(f"mid_blocks.{i}", width) for i in self.source.layers(f"{old}.mid_blocks")]
        for i, (name, inputs) in enumerate([("down_blocks.0", 4 * BANDS), *middle, ("up_blocks.0", 2 * width)]):
            residual, level = f"{old}.{name}.0", f"{new}.levels.{i}"
            self._conv_unit(f"{residual}.block1", f"{level}.first", inputs, width)
            self._conv_unit(f"{residual}.block2", f"{level}.second", width, width)
            self.copier.linear(f"{residual}.mlp.1", f"{level}.time", time, width)
            self.copier.pointwise_conv(f"{residual}.res_conv", f"{level}.shortcut", inputs, width)
            for j in self.source.layers(f"{old}.{name}.1"):
                theirs, ours = f"{old}.{name}.1.{j}", f"{level}.blocks.{j}"
                inner = self._qkv(
                    [f"{theirs}.attn1.to_{letter}" for letter in "qkv"], f"{ours}.attention", width, bias=False
                )
                self.copier.linear(f"{theirs}.attn1.to_out.0", f"{ours}.attention.out", inner, width)
                self._block(theirs, ours, width, "norm1", "norm3", "ff.net.0.proj", "ff.net.2")
        for name in ("down", "up"):
            self.copier.conv(f"{old}.{name}_blocks.0.2", f"{new}.{name}", width, width, 3)
        self._conv_unit(f"{old}.final_block", f"{new}.last", width, width)
        self.wide.pointwise_conv(f"{old}.final_proj", f"{new}.out", width, BANDS)

    def _conv_unit(self, old: str, new: str, inputs: int, outputs: int) -> None:
        self.copier.conv(f"{old}.block.0", f"{new}.conv", inputs, outputs, 3)
        self.copier.layer_norm(f"{old}.block.2", f"{new}.norm", outputs)

    def _qkv(self, olds: Sequence[str], new: str, width: int, bias: bool | Sequence[bool]) -> int:
        """Returns the output size of one projection."""
        inner = self.source.shape(f"{olds[0]}.weight", None, width)[0]
        if inner % _HEAD_WIDTH:
            raise self.source.error(f"{olds[0]} does not divide into heads of {_HEAD_WIDTH}")
        self.copier.fused_linear(olds, f"{new}.qkv", width, inner, bias=bias)
        return inner

    def _block(self, old: str, new: str, width: int, attention_norm: str, feed_norm: str, up: str, down: str) -> None:
        self.copier.layer_norm(f"{old}.{attention_norm}", f"{new}.attention_norm", width)
        self.copier.layer_norm(f"{old}.{feed_norm}", f"{new}.feed_norm", width)
        self.copier.feed_forward(f"{old}.{up}", f"{old}.{down}", f"{new}.feed", width)

    def _snake_block(self, old: str, new: str, width: int) -> None:
        for unit in range(len(_DILATIONS)):
            for step in (0, 1):
                self.waveform.conv(f"{old}.convs{step + 1}.{unit}", f"{new}.{unit}.{step}.conv", width, width)
                self.waveform.tensor(
                    f"{old}.activations{step + 1}.{unit}.alpha", f"{new}.{unit}.{step}.activation.alpha", width
                )


def _prefix(old: str) -> str:
    return f"{old}." if old else ""
