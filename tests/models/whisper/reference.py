"""Runs transformers' Whisper: `python -m tests.models.whisper.reference COMMAND OUT ARGUMENT...`."""

import sys

import numpy as np
import soundfile
import torch
from transformers import AutoTokenizer, WhisperFeatureExtractor, WhisperForConditionalGeneration, pipeline
from transformers.audio_utils import mel_filter_bank

from tests.models.whisper import cases


def heard(folder, clips, task="transcribe", prompt=None):
    model = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32).eval()
    extractor = WhisperFeatureExtractor(feature_size=model.config.num_mel_bins)
    prompt_ids = prompt and AutoTokenizer.from_pretrained(folder).get_prompt_ids(prompt, return_tensors="pt")
    for clip in clips:
        mel = extractor(soundfile.read(clip, dtype="float32")[0], sampling_rate=16_000, return_tensors="pt")
        encoded = model.model.encoder(mel.input_features)
        output = model.generate(
            encoder_outputs=encoded,
            task=task,
            prompt_ids=prompt_ids,
            return_timestamps=True,
            force_unique_generate_call=True,
            return_dict_in_generate=True,
            num_beams=1,
        )
        yield model, mel.input_features, encoded, output["sequences"]


def tokens(folder, *clips):
    """From the start token to the end token."""
    return {f"tokens.{number}": found[-1][0].numpy() for number, found in enumerate(heard(folder, clips))}


def steered(folder, *clips):
    """From the first timestamp to the end token, in each way. Without `clips`, each way has its own."""
    results = {}
    for name, (own, options) in cases.STEERED.items():
        for number, (model, *_, ids) in enumerate(heard(folder, clips or [cases.CLIPS[own]], **options)):
            start = ids[0].tolist().index(model.generation_config.decoder_start_token_id)
            results[f"{name}.{number}"] = ids[0, start + 3 :].numpy()
    return results


def words(folder, *clips):
    """As the pipeline gives them, but joined where it cuts inside a word, as in "post" and "-honed"."""
    settings = {"feature_extractor": WhisperFeatureExtractor(), "dtype": torch.float32, "device": "cpu"}
    hear, results = pipeline("automatic-speech-recognition", folder, **settings), {}
    for number, clip in enumerate(clips):
        samples, options = soundfile.read(clip, dtype="float32")[0], {"task": "transcribe", "num_beams": 1}
        chunks = hear(samples, return_timestamps="word", generate_kwargs=options)["chunks"]
        joined = []
        for chunk in chunks:
            if chunk["text"].startswith(" ") or not joined:
                joined.append([])
            joined[-1].append(chunk)
        results[f"words.{number}"] = np.array(["".join(part["text"] for part in word).strip() for word in joined])
        results[f"times.{number}"] = np.array([(word[0]["timestamp"][0], word[-1]["timestamp"][1]) for word in joined])
    return results


def warping():
    from transformers.models.whisper.generation_whisper import _dynamic_time_warping

    paths = (_dynamic_time_warping(-scores) for scores in cases.score_matrices())
    return {f"warped.{n}": times[np.diff(rows, prepend=-1) > 0] for n, (rows, times) in enumerate(paths)}


def modules(folder):
    results = {}
    for number, (model, mel, encoded, ids) in enumerate(heard(folder, cases.CLIPS)):
        results[f"tokens.{number}"] = ids[0].numpy()
        if number == 0:
            logits = model(encoder_outputs=encoded, decoder_input_ids=ids).logits
            outputs = {"mel": mel[0].T, "encoding": encoded.last_hidden_state[0], "logits": logits[0]}
            results |= {name: value.numpy()[cases.THINNED[name]] for name, value in outputs.items()}
    return results


def spectra():
    results = {}
    for number, (size, hop, length, centred, mode) in enumerate(cases.STFTS):
        x, window = torch.from_numpy(cases.signal()), torch.hann_window(length)
        spectrum = torch.stft(x, size, hop, length, window, centred, mode, return_complex=True)
        results[f"stft.{number}"] = torch.view_as_real(spectrum.transpose(1, 2)).numpy()
    for number, (rate, size, bands, low, high, scale, equal_area) in enumerate(cases.FILTERS):
        bank = mel_filter_bank(size // 2 + 1, bands, low, high, rate, "slaney" if equal_area else None, scale)
        results[f"filters.{number}"] = bank.astype(np.float32)
    return results


if __name__ == "__main__":
    command, out, *arguments = sys.argv[1:]
    commands = {run.__name__: run for run in (tokens, steered, words, warping, modules, spectra)}
    with torch.no_grad():
        np.savez(out, **commands[command](*arguments))
