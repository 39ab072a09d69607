"""The base models that every GPT-SoVITS voice shares: HuBERT, BERT and the speaker-verification model."""

import json

import numpy as np

from tests.models.gpt_sovits import twin_text as gpt_sovits_text
from tests.support.layout import Layout
from tests.support.torch_writer import save_torch

HUBERT, BERT, SPEAKER = "chinese-hubert-base", "chinese-roberta-wwm-ext-large", "sv/pretrained_eres2netv2w24s4ep4.ckpt"


def write(models, *, full, data):
    for name, config, make in ((HUBERT, hubert_config(full), _hubert), (BERT, bert_config(full), _bert)):
        (models / name).mkdir(parents=True)
        (models / name / "config.json").write_text(json.dumps(config))
        save_torch(make(config), models / name / "pytorch_model.bin")
    (models / SPEAKER).parent.mkdir()
    save_torch(_speaker(*((64, (3, 4, 6, 3)) if full else (8, (1, 2, 2, 1)))), models / SPEAKER)
    gpt_sovits_text.write(models, full=full, data=data)


def hubert_config(full):
    return {
        "model_type": "hubert",
        "conv_dim": [512 if full else 16] * 7,
        "conv_kernel": [10, 3, 3, 3, 3, 2, 2],
        "conv_stride": [5, 2, 2, 2, 2, 2, 2],
        "feat_extract_norm": "group",
        "hidden_size": 768,  # which SoVITS fixes
        "intermediate_size": 3072 if full else 32,
        "num_attention_heads": 12,
        "num_hidden_layers": 12 if full else 1,
        "num_conv_pos_embeddings": 128 if full else 4,
        "num_conv_pos_embedding_groups": 16,
        "layer_norm_eps": 1e-5,
    }


def bert_config(full):
    width, heads, layers = (1024, 16, 24) if full else (32, 2, 4)
    return {
        "model_type": "bert",
        "vocab_size": 21128,
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_attention_heads": heads,
        "num_hidden_layers": layers,
        "max_position_embeddings": 512,
        "layer_norm_eps": 1e-12,
    }


def _hubert(config):
    t, width, channels = Layout("hubert"), config["hidden_size"], 1
    for i, (outputs, taps) in enumerate(zip(config["conv_dim"], config["conv_kernel"], strict=True)):
        t.layer(f"feature_extractor.conv_layers.{i}.conv", (outputs, channels, taps), 1.6, bias=False)
        channels = outputs
    t.norm("feature_extractor.conv_layers.0.layer_norm", channels)
    t.norm("feature_projection.layer_norm", channels)
    t.layer("feature_projection.projection", (width, channels))
    t.normal("masked_spec_embed", (width,))
    taps = config["num_conv_pos_embeddings"]
    t.normal("encoder.pos_conv_embed.conv.weight_v", (width, width // 16, taps), 0.3)
    t.normal("encoder.pos_conv_embed.conv.weight_g", (1, 1, taps), 0.1, 0.5 * (width / taps) ** 0.5)
    t.normal("encoder.pos_conv_embed.conv.bias", (width,), 0.05)
    t.norm("encoder.layer_norm", width)
    for layer in (f"encoder.layers.{i}" for i in range(config["num_hidden_layers"])):
        for name in ("q", "k", "v", "out"):
            t.layer(f"{layer}.attention.{name}_proj", (width, width), 0.3 if name == "out" else 1)
        t.layer(f"{layer}.feed_forward.intermediate_dense", (config["intermediate_size"], width))
        t.layer(f"{layer}.feed_forward.output_dense", (width, config["intermediate_size"]), 0.4)
        t.norm(f"{layer}.layer_norm", width)
        t.norm(f"{layer}.final_layer_norm", width)
    return t


def _bert(config):
    t, width, rows = Layout("bert"), config["hidden_size"], config["vocab_size"]
    for name, count in (("word", rows), ("position", 512), ("token_type", 2)):
        t.normal(f"bert.embeddings.{name}_embeddings.weight", (count, width), 0.05)
    t.fixed("bert.embeddings.position_ids", np.arange(512)[None])
    t.norm("bert.embeddings.LayerNorm", width)
    for layer in (f"bert.encoder.layer.{i}" for i in range(config["num_hidden_layers"])):
        for name in ("query", "key", "value"):
            t.layer(f"{layer}.attention.self.{name}", (width, width))
        t.layer(f"{layer}.attention.output.dense", (width, width), 0.3)
        t.layer(f"{layer}.intermediate.dense", (4 * width, width))
        t.layer(f"{layer}.output.dense", (width, 4 * width), 0.4)
        t.norm(f"{layer}.attention.output.LayerNorm", width)
        t.norm(f"{layer}.output.LayerNorm", width)
    t.normal("cls.predictions.bias", (rows,))
    t.layer("cls.predictions.transform.dense", (width, width))
    t.norm("cls.predictions.transform.LayerNorm", width)
    return t


def _speaker(channels, depths):
    t = Layout("speaker")

    def conv(name, norm, outputs, inputs, taps=1, gain=1.2, bias=False):
        t.layer(name, (outputs, inputs, taps, taps), gain, bias=bias)
        t.norm(norm, outputs)
        t.normal(f"{norm}.running_mean", (outputs,), 0.1)
        t.normal(f"{norm}.running_var", (outputs,), 0.1, 1)
        t.fixed(f"{norm}.num_batches_tracked", np.array(7))

    def fusion(name, width):
        conv(f"{name}.local_att.0", f"{name}.local_att.1", width // 4, 2 * width, gain=0.3, bias=True)
        conv(f"{name}.local_att.3", f"{name}.local_att.4", width, width // 4, gain=0.5, bias=True)

    conv("conv1", "bn1", channels, 1, 3, 2)
    inputs = channels
    for stage, depth in enumerate(depths):
        planes = channels << stage
        width = planes * 24 // 64
        for block in (f"layer{stage + 1}.{i}" for i in range(depth)):
            conv(f"{block}.conv1", f"{block}.bn1", 4 * width, inputs)
            for i in range(4):
                conv(f"{block}.convs.{i}", f"{block}.bns.{i}", width, width, 3, 0.8)
                if stage > 1 and i < 3:
                    fusion(f"{block}.fuse_models.{i}", width)
            conv(f"{block}.conv3", f"{block}.bn3", 4 * planes, 4 * width, gain=0.5)
            if inputs != 4 * planes:
                conv(f"{block}.shortcut.0", f"{block}.shortcut.1", 4 * planes, inputs, gain=1)
            inputs = 4 * planes
    t.layer("layer3_ds", (inputs, inputs // 2, 3, 3), bias=False)
    fusion("fuse34", inputs)
    t.layer("seg_1", (192, 20 * inputs))
    return t
