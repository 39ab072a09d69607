"""Piper's default voice against onnxruntime. With the noise off, both make the same frames."""

import os
import sys

from tests.benchmarks.peers import side

TEXT = "The ferry leaves the harbour just after sunrise and returns before the shops close."


def sides(folder, data):
    from mlx_engines.bundles import catalog
    from tests.support.environments import PIPER

    model, _config = (file.fetch() for file in catalog.find("en_US-ljspeech-medium").files.values())
    pythons = {"ours": sys.executable, "onnxruntime": PIPER.python()}
    return {name: [python, "-m", __name__, name, model] for name, python in pythons.items()}


def ours(model):
    import mlx_engines

    tts = mlx_engines.load(model, quantize="fp32")
    side.serve_ours(lambda: tts.synthesize(TEXT, noise_scale=0, noise_w=0))


def onnxruntime(model):
    from onnxruntime import InferenceSession, SessionOptions
    from piper import PiperVoice, SynthesisConfig

    voice, options = PiperVoice.load(model), SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    voice.session = InferenceSession(model, options)

    def work(laps):
        with laps.stage("whole"):
            list(voice.synthesize(TEXT, SynthesisConfig(noise_scale=0, noise_w_scale=0)))

    side.serve(work)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
