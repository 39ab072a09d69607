"""The `omnivoice` package's rules on many inputs, and its configs as transformers saves them: `FOLDER JOB.json`."""

import json
import sys
from pathlib import Path

from omnivoice import OmniVoiceConfig
from transformers import HiggsAudioV2TokenizerConfig, Qwen3Config

from tests.models.omnivoice import reference_constants as rules
from tests.models.omnivoice import upstream


def saved_configs(model, codec):
    """From the full twin's values, and what transformers adds to them on the way from Qwen3-0.6B."""
    saved = {"dtype": "float32", "eos_token_id": 151_645}
    qwen = {"architectures": ["Qwen3ForCausalLM"], "max_position_embeddings": 40_960, "tie_word_embeddings": True}
    backbone = Qwen3Config(**model.pop("llm_config"), **qwen, **saved, bos_token_id=151_643)
    del model["model_type"]
    whole = OmniVoiceConfig(llm_config=backbone, architectures=["OmniVoice"], **model, **saved, pad_token_id=151_643)
    whole.bos_token_id = None
    higgs = HiggsAudioV2TokenizerConfig(**codec, architectures=["HiggsAudioV2TokenizerModel"], dtype="float32")
    return {
        "config.json": whole.to_json_string(),
        "audio_tokenizer/config.json": higgs.to_json_string().replace('"5.3.0"', '"5.3.0.dev0"'),
    }


if __name__ == "__main__":
    model, path = upstream.load(sys.argv[1]), Path(sys.argv[2])
    job = json.loads(path.read_text())
    answers = {
        "prompts": [rules.prompt(model, *own) for own in job["prompts"]],
        "schedules": [rules.schedule(model, *own) for own in job["schedules"]],
        "silences": [rules.silences(seed) for seed in job["silences"]],
        "weights": [model.duration_estimator._get_char_weight(chr(code)) for code in range(sys.maxunicode + 1)],
        "configs": saved_configs(*job["configs"]),
    }
    path.write_text(json.dumps(answers))
