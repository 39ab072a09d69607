"""Records the defaults, limits and epsilons of Mizuoto's GPT-SoVITS: `OUT JOB...`, with jobs as in `reference`."""

import json
import sys

import torch
import transformers
from mizuoto.engines.gptsovits import engine, sovits, sovits_v3, t2s, vocoder
from mizuoto.nn.transformer.dit import GRN

from tests.models.gpt_sovits import cases
from tests.models.gpt_sovits.reference import Reference
from tests.models.recorded_constants import default, epsilons, literals, norms, save


def flow(version):
    own = {"steps": sovits_v3.default_sample_steps(version), "guidance": sovits_v3.default_cfg_rate(version)}
    if version == "v4":
        return own | {"window": sovits_v3.T_CHUNK, "prompt": sovits_v3.T_REF}
    return own | {
        "window": sovits_v3.V5_TOTAL_CHUNK_FRAMES,
        "prompt": sovits_v3.V5_REFERENCE_FRAMES,
        "noise": sovits_v3.V5_TEMPERATURE,
        "fresh": sovits_v3.V5_MAX_TARGET_CHUNK_FRAMES,
        "carried": sovits_v3.V5_ROLLING_TAIL_FRAMES,
    }


def constants(reference):
    tokens, _ = reference.write(cases.TEXT[0], reference.features(cases.TEXT[1]), None)
    # The numbers in the method that hears a clip: seconds of silence, HuBERT's rate, and the clip's bounds in samples.
    heard = literals(engine.LoadedGptSovits._semantic)
    (silence,), (rate, shortest, longest) = [n for n in heard if 0 < n < 1], heard[-3:]
    return {
        "fewest_tokens": tokens.shape[-1],  # a twin ends as soon as it may
        "most_tokens": t2s.MAX_STEPS,
        "positions": reference.gpt.ar_text_position.pe.shape[1],
        "hubert_rate": rate,
        "clip_seconds": [shortest / rate, longest / rate],
        "silence_after_clip": int(silence * engine.UPSTREAM_SAMPLING_RATE),
        "mel_rate": sovits_v3.MEL_RATE,
        "mel_range": [sovits_v3.SPEC_MIN, sovits_v3.SPEC_MAX],
        "mel_vocoder_rate": vocoder.SAMPLE_RATE,
        "spectrum": epsilons(sovits.spectrogram),
        "log_mel": epsilons(sovits_v3.mel_spectrogram),
        "response_norm": epsilons(GRN.forward),
    }


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    options = {
        name: getattr(engine._Run, name) for name in ("speed", "temperature", "top_k", "top_p", "repetition_penalty")
    }
    record = {
        "options": options | {"noise_scale": default(sovits.SynthesizerTrn.decode, "noise_scale")},
        "flows": {version: flow(version) for version in sorted(sovits_v3.VERSIONS)},
        "limits": {"least_temperature": epsilons(t2s.sample)},
        "bert": {"default_epsilon": transformers.BertConfig().layer_norm_eps},
    }
    for job in map(json.loads, sys.argv[2:]):
        reference = Reference(job["files"], job["version"], False)
        parts = {
            name: getattr(reference, name, None) for name in ("hubert", "bert", "gpt", "sovits", "speaker", "vocoder")
        }
        record[f"{job['version']} norms"] = norms(**{name: part for name, part in parts.items() if part is not None})
    save(sys.argv[1], record | {"constants": constants(reference)})
