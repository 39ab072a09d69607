"""`python -m tests.contract.released.record CHECKOUT`: has a checkout of 7e40eda write the folder `data`.

It runs that checkout's package, so the private modules that it imports are that release's.
"""

import json
import shutil
import subprocess
import sys
from unittest import mock

import numpy as np

from tests.contract.released import stored
from tests.contract.released.checkout import running_release
from tests.contract.released.record_magpie import record_magpie
from tests.support.mil.evaluator import Evaluator


def record(checkout, scratch):
    import mlx_engines

    def twin(engine, variant):
        command = [sys.executable, "-m", "tests.twins", engine, scratch / engine, "--variant", variant]
        subprocess.run(command, cwd=checkout, check=True)
        return scratch / engine

    mlx_engines.convert("piper", twin("piper", "x_low"), output=stored.BUNDLE, quantize="int4", coreml=True)
    spoken = mlx_engines.load(stored.BUNDLE, device="cpu").synthesize(stored.TEXT, seed=stored.SEED)

    clip = mlx_engines.load("piper").synthesize(stored.VOICE_TEXT, seed=stored.SEED, sample_rate=16_000)
    mlx_engines.add_voice(stored.VOICE, clip, text=stored.VOICE_TEXT)
    cloner = mlx_engines.load("qwen3-tts", model=twin("qwen3-tts", stored.CLONING_TWIN), quantize="fp32", device="cpu")
    cloned = cloner.synthesize("Hello.", voice=stored.VOICE, **stored.CLONING)
    shutil.copytree(scratch / "home" / "voices", stored.VOICES)
    mlx_engines.remove_voice(stored.VOICE)

    np.savez_compressed(stored.AUDIO, spoken=spoken.samples, cloned=cloned.samples, decoded=_decoded())
    _write_surface(_surface(scratch))


def _decoded():
    from mlx_engines.coreml import runtime

    with mock.patch.object(runtime, "load_function", lambda package, function, units: Evaluator(package, function)):
        stream = runtime.AudioStream(runtime.Packages.open(stored.BUNDLE / "coreml", "cpu"), "vocoder")
        return np.concatenate([stream.feed(latents=stored.LATENTS), stream.finish()])


def _surface(scratch):
    from mlx_engines.cli.server.live import Message
    from mlx_engines.request import _EVERY_ENGINE
    from tests.contract.released import command_line, python_api, server

    with server.serving() as address:
        surface = python_api.describe(scratch) | command_line.describe() | server.describe(address)
    # The release reads these without an `Option`.
    untyped = ("voice", "language", "lexicon", "cancel", "transcriber", "voice_sample", "voice_text")
    surface["common options"] = {option.name: python_api.describe_option(option) for option in _EVERY_ENGINE}
    surface["common options"] |= {name: {} for name in untyped}
    message = Message.model_json_schema()
    surface["live fields"] = server.describe_fields(message, message["$defs"])
    return surface


def _write_surface(surface):
    """An entry a line."""
    sections = (
        f' "{section}": {{\n' + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in entries.items()) + "\n }"
        for section, entries in surface.items()
    )
    stored.SURFACE.write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    with running_release() as (checkout, scratch):
        shutil.rmtree(stored.FOLDER, ignore_errors=True)
        record(checkout, scratch)
        record_magpie(scratch)
