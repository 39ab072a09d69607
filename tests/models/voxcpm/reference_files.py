"""What upstream makes of a released folder without its weights: `shapes FOLDER`, or `ids FOLDER TEXTS`."""

import json
import sys
from pathlib import Path

import torch
from transformers import LlamaTokenizerFast
from voxcpm.model import voxcpm, voxcpm2
from voxcpm.model.utils import mask_multichar_chinese_tokens


def shapes(folder):
    saved = json.loads(Path(folder, "config.json").read_bytes())
    if saved["architecture"] == "voxcpm2":
        config, model, vae = voxcpm2.VoxCPMConfig(**saved), voxcpm2.VoxCPM2Model, voxcpm2.AudioVAEV2
    else:
        config, model, vae = voxcpm.VoxCPMConfig(**saved), voxcpm.VoxCPMModel, voxcpm.AudioVAE
    with torch.device("meta"):
        built = model(config, LlamaTokenizerFast.from_pretrained(folder), vae(config.audio_vae_config), device="cpu")
    return {name: tensor.shape for name, tensor in built.state_dict().items()}


def ids(folder, texts):
    tokenizer = mask_multichar_chinese_tokens(LlamaTokenizerFast.from_pretrained(folder))
    return list(map(tokenizer, json.loads(Path(texts).read_bytes())))


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
