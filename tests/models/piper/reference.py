"""Runs piper-tts and onnxruntime: `python -m tests.models.piper.reference COMMAND OUT ARGUMENT...`."""

import json
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import onnxruntime
from piper import PiperVoice, SynthesisConfig
from piper.phonemize_espeak import EspeakPhonemizer

from tests.models.piper import cases
from tests.models.piper import twin as twins


def ids_of(voice, text):
    return np.array([i for sentence in voice.phonemize(text) for i in voice.phonemes_to_ids(sentence)])


def speak(voice, text, **settings):
    chunks = voice.synthesize(text, SynthesisConfig(normalize_audio=False, **settings))
    return np.concatenate([chunk.audio_float_array for chunk in chunks])


def speak_with_given_noise(path, text, **settings):
    """The graph's two random nodes become inputs, filled channels last from one seeded generator."""
    voice, model = PiperVoice.load(path), onnx.load(path)
    nodes = [node for node in model.graph.node if node.op_type.startswith("RandomNormal")]
    names = [node.output[0] for node in nodes]
    for node, name in zip(nodes, names, strict=True):
        model.graph.node.remove(node)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * 3))
    model.graph.output.append(onnx.helper.make_tensor_value_info(nodes[1].input[0], onnx.TensorProto.FLOAT, None))
    session = onnxruntime.InferenceSession(model.SerializeToString())

    def run(_, inputs):
        generator = np.random.default_rng(cases.NOISE_SEED)
        inputs[names[0]] = generator.standard_normal((1, inputs["input"].shape[1], 2), "f").transpose(0, 2, 1)
        _, channels, frames = session.run(None, inputs | {names[1]: np.zeros((1, 1, 1), "f")})[1].shape
        inputs[names[1]] = generator.standard_normal((1, frames, channels), "f").transpose(0, 2, 1)
        return session.run(None, inputs)[:1]

    voice.session = mock.Mock(run=run)
    return speak(voice, text, **settings)


def released(path, *texts):
    voice = PiperVoice.load(path)
    outputs = {f"ids {i}": ids_of(voice, text) for i, text in enumerate(cases.SENTENCES)}
    for i, text in enumerate(texts):
        outputs[f"quiet {i}"] = speak(voice, text, noise_scale=0.0, noise_w_scale=0.0)
        outputs[f"noisy {i}"] = speak_with_given_noise(path, text)
    return outputs


def optimisation_levels(path, text):
    """The same speech from the same graph, as onnxruntime rounds it at each level."""
    voice, outputs = PiperVoice.load(path), {}
    for level in ("ORT_DISABLE_ALL", "ORT_ENABLE_BASIC", "ORT_ENABLE_ALL"):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
        voice.session = onnxruntime.InferenceSession(path, options)
        outputs[level] = speak(voice, text, noise_scale=0.0, noise_w_scale=0.0)
    return outputs


def phonemes():
    espeak = EspeakPhonemizer()
    return {
        voice: np.array(["".join(map("".join, espeak.phonemize(voice, text))) for text in texts])
        for voice, texts in cases.OTHER_LANGUAGES.items()
    }


def twin(path, variant, full, exported):
    """Loads a twin's weights into Piper's torch model for each module's output, then exports and runs that model."""
    import torch
    from piper.train.vits.models import SynthesizerTrn

    size = twins.dimensions(variant, full == "full")
    model = SynthesizerTrn(len(twins.SYMBOLS), 9, 32, kernel_size=3, p_dropout=0.0, **size).eval()
    model.dec.remove_weight_norm()
    state = {name: torch.from_numpy(value) for name, value in twins.Graph(size).weights.items()}
    for name in [name for name in state if f"{name}_v" in model.state_dict()]:
        state[f"{name}_v"] = state.pop(name)
        state[f"{name}_g"] = state[f"{name}_v"].norm(dim=(1, 2), keepdim=True)
    missing, unexpected = model.load_state_dict(state, strict=False)
    assert not unexpected and all(name.startswith(("enc_q.", "dp.post_", "dp.flows.1.")) for name in missing)

    generator = np.random.default_rng(0)
    ids = torch.from_numpy(generator.integers(len(twins.SYMBOLS), size=(1, 23)))
    # Wide enough to reach the splines' linear tails.
    noise = torch.from_numpy(generator.standard_normal((1, 2, 23), "f") * 3)
    latents = torch.from_numpy(generator.standard_normal((1, size["inter_channels"], 45), "f"))
    speaker = torch.tensor([1]) if size["n_speakers"] > 1 else None
    with torch.no_grad(), mock.patch("torch.randn", lambda *_: noise):
        g = None if speaker is None else model.emb_g(speaker)[..., None]
        hidden, mean, log_deviation, mask = model.enc_p(ids, torch.tensor([23]))
        tensors = {
            "noise": noise,
            "latents": latents,
            "hidden": hidden,
            "prior": torch.cat([mean, log_deviation], 1),
            "durations": model.dp(hidden, mask, g=g, reverse=True),
            "flow": model.flow(latents, torch.ones(1, 1, 45), g=g, reverse=True),
            "vocoder": model.dec(latents, g=g),
        }
    outputs = {name: value.transpose(1, 2).numpy() for name, value in tensors.items()} | {"ids": ids.numpy()}

    def forward(text, lengths, scales, sid=None):
        options = {"noise_scale": scales[0], "length_scale": scales[1], "noise_scale_w": scales[2]}
        return model.infer(text, lengths, sid=sid, **options)[0].unsqueeze(1)

    model.forward = forward
    torch.onnx.export(
        model,
        (ids, torch.tensor([23]), torch.tensor([0.5, 1.0, 0.5]), speaker),
        exported,
        opset_version=15,
        dynamo=False,
        input_names=["input", "input_lengths", "scales", "sid"],
        output_names=["output"],
        dynamic_axes={"input": {1: "phonemes"}, "output": {3: "time"}},
    )
    Path(f"{exported}.json").write_text(Path(f"{path}.json").read_text())
    last = size["n_speakers"] - 1 or None
    return outputs | {"audio": speak_with_given_noise(exported, cases.TWIN_TEXT, speaker_id=last)}


def sentences(path, takes):
    """The test sentences as piper-tts speaks them by default, for a recogniser to judge."""
    onnxruntime.set_seed(0)
    voice = PiperVoice.load(path)
    return {f"{take} {i}": speak(voice, text) for take in range(int(takes)) for i, text in enumerate(cases.SENTENCES)}


def word_errors(clips, rate):
    """whisper-base's word errors over clips named `<take> <sentence number>`, and the number of words."""
    import jiwer
    import soxr
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    processor = WhisperProcessor.from_pretrained("openai/whisper-base")
    model = WhisperForConditionalGeneration.from_pretrained("openai/whisper-base")
    said, heard = [], []
    for name, samples in np.load(clips).items():
        features = processor(soxr.resample(samples, int(rate), 16000), sampling_rate=16000, return_tensors="pt")
        tokens = model.generate(features.input_features, language="en", task="transcribe", max_new_tokens=60)
        heard.append(processor.tokenizer.normalize(processor.batch_decode(tokens, skip_special_tokens=True)[0]))
        said.append(processor.tokenizer.normalize(cases.SENTENCES[int(name.split()[1])]))
    print(json.dumps([pair for pair in zip(said, heard, strict=True) if pair[0] != pair[1]]))
    return {"rate": np.array(jiwer.wer(said, heard)), "words": np.array(len(" ".join(said).split()))}


if __name__ == "__main__":
    command, out, *arguments = sys.argv[1:]
    np.savez(out, **globals()[command](*arguments))
