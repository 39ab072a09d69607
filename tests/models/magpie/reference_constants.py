"""Records NeMo's defaults, limits and epsilons: `OUT VARIANT MODEL CODEC ...`."""

import sys
import tempfile
from dataclasses import asdict

import torch
from nemo.collections.common.parts.utils import snake
from nemo.collections.tts.models.magpietts import ModelInferenceParameters
from nemo.utils import logging
from transformers import ByT5Tokenizer

from tests.models.magpie.reference import SINK_LITERALS, restore
from tests.models.recorded_constants import default, norms, save


def constants(model):
    slopes = {m.negative_slope for m in model._codec_model.audio_decoder.modules() if isinstance(m, torch.nn.LeakyReLU)}
    return {
        "sample_rate": model.output_sample_rate,
        "start_code": model.audio_bos_id,
        "stop_code": model.audio_eos_id,
        "vocabulary": model.num_all_tokens_per_codebook,
        "stack": model.frame_stacking_factor,
        "max_tokens": model.encoder.position_embeddings.num_embeddings,
        "overstay": model.chunked_inference_config.finished_limit_first_chunk,
        "guided": default(model.do_tts, "use_cfg"),
        "language": default(model.do_tts, "language"),
        "snake": [argument.default_value for argument in snake.schema.arguments if argument.name == "eps"],
        "slopes": sorted(slopes),
    }


if __name__ == "__main__":
    logging.setLevel(logging.CRITICAL)
    out, *jobs = sys.argv[1:]
    record = {"unstated parameters": asdict(ModelInferenceParameters()), "sink literals": SINK_LITERALS}
    with tempfile.TemporaryDirectory() as scratch:
        ByT5Tokenizer().save_pretrained(scratch)
        for variant, path, codec in zip(jobs[::3], jobs[1::3], jobs[2::3], strict=True):
            model = restore(path, codec, scratch)
            parameters = vars(model.inference_parameters)
            layers = {name: list(value) for name, value in parameters.items() if name.endswith("layers") and value}
            record[f"{variant} parameters"] = parameters | layers
            record[variant] = constants(model)
            record[f"{variant} norms"] = norms(
                encoder=model.encoder,
                decoder=model.decoder,
                local=model.local_transformer,
                codec=model._codec_model.audio_decoder,
            )
    save(out, record)
