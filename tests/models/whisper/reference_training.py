"""transformers' training pass: `python -m tests.models.whisper.reference_training COMMAND OUT FOLDER CLIP IDS`."""

import json
import sys

import numpy as np
import soundfile
import torch
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

from tests.support.training_reference import seconds_of, sketch

_OPENING = 3  # tokens


def _prepared(folder, clip, ids, dtype=torch.float32):
    """The model, and its loss with the frozen encoder's output."""
    model = WhisperForConditionalGeneration.from_pretrained(folder, dtype=dtype).train()
    extractor = WhisperFeatureExtractor(feature_size=model.config.num_mel_bins)
    mel = extractor(soundfile.read(clip, dtype="float32")[0], sampling_rate=16_000, return_tensors="pt")
    model.freeze_encoder()
    encoded = model.model.encoder(mel.input_features.to(dtype))
    labels = torch.tensor([json.loads(ids)])
    inputs = labels[:, :-1].clone()
    labels[:, :_OPENING] = -100
    return model, lambda: model(encoder_outputs=encoded, decoder_input_ids=inputs, labels=labels[:, 1:]).loss


def gradients(folder, clip, ids, dtype=torch.float32):
    model, loss_of = _prepared(folder, clip, ids, dtype)
    (loss := loss_of()).backward()
    return sketch(loss.item(), {name: p.grad.numpy() for name, p in model.named_parameters() if p.grad is not None})


def gradients_in_float64(folder, clip, ids):
    return gradients(folder, clip, ids, torch.float64)


def steps(folder, clip, ids):
    """The losses of five steps of full training, with a clipped gradient."""
    model, loss_of = _prepared(folder, clip, ids)
    step = _stepper(model, loss_of, 1e-3)
    return {"losses": np.array([step() for _ in range(5)])}


def seconds(folder, clip, ids):
    from peft import LoraConfig, inject_adapter_in_model

    model, loss_of = _prepared(folder, clip, ids)
    full = seconds_of(_stepper(model, loss_of, 1e-5))
    inject_adapter_in_model(LoraConfig(r=16, lora_alpha=32, target_modules=r".*decoder.*(_proj|fc\d)"), model)
    return {"full": full, "lora": seconds_of(_stepper(model, loss_of, 1e-4))}


def _stepper(model, loss_of, rate):
    trained = [p for p in model.parameters() if p.requires_grad]
    optimizer = torch.optim.AdamW(trained, rate, weight_decay=0.01)

    def step():
        (loss := loss_of()).backward()
        torch.nn.utils.clip_grad_norm_(trained, 1)
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return step


if __name__ == "__main__":
    command, out, *arguments = sys.argv[1:]
    np.savez(
        out, **{run.__name__: run for run in (gradients, gradients_in_float64, steps, seconds)}[command](*arguments)
    )
