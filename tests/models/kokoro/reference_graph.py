"""The ONNX export on onnxruntime, in the reference's environment. The first argument names a function."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime


def speaker(export, threads=1):
    """A function from phonemes and a voice to samples."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(Path(export, "onnx/model.onnx"), options)
    symbols = json.loads(Path(export, "tokenizer.json").read_text())["model"]["vocab"]

    def speak(phonemes, voice):
        style = np.fromfile(Path(export, f"voices/{voice}.bin"), "<f4").reshape(-1, 1, 256)[len(phonemes) - 1]
        ids = np.array([[0, *(symbols[symbol] for symbol in phonemes if symbol in symbols), 0]])
        return session.run(None, {"input_ids": ids, "style": style, "speed": np.ones(1, "f")})[0].ravel()

    return speak


def speak_all(export, lines, voice, out):
    speak = speaker(export)
    np.savez(out, *(speak(phonemes, voice) for phonemes in json.loads(Path(lines).read_text())))


def outputs(model, given, out):
    with np.load(given) as inputs:
        np.savez(out, *onnxruntime.InferenceSession(model).run(None, dict(inputs)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
