"""Records mizuoto-fishspeech's defaults, limits and epsilons: `OUT FOLDER`."""

import sys
from pathlib import Path

import torch
from mizuoto_fishspeech import codec as codecs
from mizuoto_fishspeech import generate

from tests.models.fish.reference import load_codec, load_model
from tests.models.recorded_constants import default, epsilons, norms, save

if __name__ == "__main__":
    folder = Path(sys.argv[2])
    model, codec, sampling, config = (
        load_model(folder),
        load_codec(folder, False),
        generate.Sampling(),
        codecs.CodecConfig(),
    )
    windowed = [module for module in codec.modules() if isinstance(module, codecs.WindowLimitedTransformer)]
    record = {
        "sampling": {"temperature": sampling.temperature, "top_p": sampling.top_p, "top_k": generate.TOP_K},
        "after a repeat": {
            "temperature": generate.RAS_HIGH_TEMP,
            "top_p": generate.RAS_HIGH_TOP_P,
            "top_k": generate.TOP_K,
        },
        "constants": {
            "repeat_window": generate.RAS_WIN_SIZE,
            "sample_rate": config.sample_rate,
            "strides": config.encoder_rates,
            "factors": config.downsample_factor,
            "windows": [module.window_size for module in windowed],
            "head_widths": [module.head_dim for module in windowed],
            "rope_bases": [model.config.rope_base, *(module.rope_base for module in windowed)],
            "snake": epsilons(codecs.snake),
            "least_norm": default(torch.nn.functional.normalize, "eps"),
        },
        "limits": {
            "frames": sampling.max_new_tokens,
            "context": model.config.max_seq_len,
            "least_temperature": epsilons(generate.logits_to_probs),
        },
        "norms": norms(model=model, codec=codec),
    }
    save(sys.argv[1], record)
