"""The tensors of `flow.pt` in versions 2 and 3, and of `hift.pt` in all three, with their nodes of the YAML."""

from dataclasses import dataclass

import numpy as np

from tests.models.chatterbox import twin_s3gen as s3gen
from tests.support.layout import Layout

CHUNK = 25  # tokens
RATES = {1: 22_050, 2: 24_000, 3: 24_000}
STRIDES = {1: [8, 8], 2: [8, 5, 3], 3: [8, 5, 3]}
SINES = {1: "running", 2: "interpolated", 3: "held"}


@dataclass(frozen=True)
class DiTSizes:
    lookahead: int = 1024
    width: int = 1024
    depth: int = 22


def _sizes(full):
    return (s3gen.Sizes(), DiTSizes()) if full else (s3gen.SMALL, DiTSizes(48, 128, 2))


def flow(version, full=False):
    layout, (sizes, dit) = Layout(f"cosyvoice {version}", np.float32), _sizes(full)
    if version == 2:
        s3gen.conformer(layout, sizes, "")
        s3gen.estimator(layout, sizes, False, "decoder.estimator")
        return layout
    layout.normal("input_embedding.weight", (6561, 80))
    layout.layer("spk_embed_affine_layer", (80, 192), 14)
    layout.layer("pre_lookahead_layer.conv1", (dit.lookahead, 80, 4))
    layout.layer("pre_lookahead_layer.conv2", (80, dit.lookahead, 3))
    top, width = "decoder.estimator", dit.width
    layout.layer(f"{top}.time_embed.time_mlp.0", (width, 256))
    layout.layer(f"{top}.time_embed.time_mlp.2", (width, width), 2)
    layout.layer(f"{top}.input_embed.proj", (width, 320))
    for index in (1, 2):
        layout.layer(f"{top}.input_embed.conv_pos_embed.conv{index}.0", (width, width // 16, 31))
    layout.fixed(f"{top}.rotary_embed.inv_freq", 1e4 ** -(np.arange(0, 64, 2) / 64))
    for block in (f"{top}.transformer_blocks.{index}" for index in range(dit.depth)):
        layout.layer(f"{block}.attn_norm.linear", (6 * width, width))
        for name in ("to_q", "to_k", "to_v", "to_out.0"):
            layout.layer(f"{block}.attn.{name}", (width, width))
        layout.layer(f"{block}.ff.ff.0.0", (2 * width, width))
        layout.layer(f"{block}.ff.ff.2", (width, 2 * width))
    layout.layer(f"{top}.norm_out.linear", (2 * width, width))
    layout.layer(f"{top}.proj_out", (80, width))
    return layout


def hift(version, full=False):
    """Between them, the versions have both spellings of weight normalisation."""
    layout = Layout(f"cosyvoice {version}", np.float32)
    s3gen.hift(layout, _sizes(full)[0].vocoder, "", STRIDES[version], causal=version == 3, parametrized=version == 3)
    return layout


def flow_settings(version, full=False):
    """An object's tag is under "_class", and references are resolved."""
    sizes, dit = _sizes(full)
    chunks = {"static_chunk_size": 2 * CHUNK, "num_decoding_left_chunks": -1}
    if version == 2:
        name, width = "CausalMaskedDiffWithXvec", sizes.conformer
        front = {
            "encoder": _new(
                "transformer.upsample_encoder.UpsampleConformerEncoder",
                output_size=width,
                attention_heads=width // 64,
                linear_units=4 * width,
                num_blocks=sizes.conformer_layers,
                normalize_before=True,
                input_layer="linear",
                pos_enc_layer_type="rel_pos_espnet",
                selfattention_layer_type="rel_selfattn",
                input_size=width,
                use_cnn_module=False,
                macaron_style=False,
                static_chunk_size=CHUNK,
            )
        }
        estimator = _new(
            "flow.decoder.CausalConditionalDecoder",
            in_channels=320,
            out_channels=80,
            channels=[sizes.estimator],
            dropout=0.0,
            attention_head_dim=64,
            n_blocks=sizes.estimator_blocks,
            num_mid_blocks=sizes.middle_levels,
            num_heads=sizes.estimator_heads,
            act_fn="gelu",
            **chunks,
        )
    else:
        name, width = "CausalMaskedDiffWithDiT", 80
        layer = "transformer.upsample_encoder.PreLookaheadLayer"
        front = {"pre_lookahead_layer": _new(layer, in_channels=80, channels=dit.lookahead, pre_lookahead_len=3)}
        bands = dict.fromkeys(("mel_dim", "mu_dim", "spk_dim", "out_channels"), 80)
        shape = {"dim": dit.width, "depth": dit.depth, "heads": dit.width // 64, "dim_head": 64, "ff_mult": 2}
        estimator = _new("flow.DiT.dit.DiT", **shape, **bands, **chunks)
    solver = {"sigma_min": 1e-6, "solver": "euler", "t_scheduler": "cosine", "inference_cfg_rate": 0.7}
    training = {"training_cfg_rate": 0.2, "reg_loss_type": "l1"}
    return _new(
        f"flow.flow.{name}",
        input_size=width,
        output_size=80,
        spk_embed_dim=192,
        output_type="mel",
        vocab_size=6561,
        input_frame_rate=25,
        only_mask_loss=True,
        token_mel_ratio=2,
        pre_lookahead_len=3,
        **front,
        decoder=_new(
            "flow.flow_matching.CausalConditionalCFM",
            in_channels=240,
            n_spks=1,
            spk_emb_dim=80,
            cfm_params={"_class": "!new:omegaconf.DictConfig", "content": solver | training},
            estimator=estimator,
        ),
    )


def hift_settings(version, full=False):
    width, strides, causal = _sizes(full)[0].vocoder, STRIDES[version], "Causal" * (version == 3)
    return _new(
        f"hifigan.generator.{causal}HiFTGenerator",
        in_channels=80,
        base_channels=width,
        nb_harmonics=8,
        sampling_rate=RATES[version],
        nsf_alpha=0.1,
        nsf_sigma=0.003,
        nsf_voiced_threshold=10,
        upsample_rates=list(strides),
        upsample_kernel_sizes=[2 * stride + stride % 2 for stride in strides],
        istft_params={"n_fft": 16, "hop_len": 4},
        resblock_kernel_sizes=[3, 7, 11],
        resblock_dilation_sizes=[[1, 3, 5] for _ in range(3)],
        source_resblock_kernel_sizes=[7, 7, 11][-len(strides) :],
        source_resblock_dilation_sizes=[[1, 3, 5] for _ in strides],
        lrelu_slope=0.1,
        audio_limit=0.99,
        **({"conv_pre_look_right": 4} if causal else {}),
        f0_predictor=_new(
            f"hifigan.f0_predictor.{causal}ConvRNNF0Predictor", num_class=1, in_channels=80, cond_channels=width
        ),
    )


def _new(path, **arguments):
    return {"_class": f"!new:cosyvoice.{path}", **arguments}
