"""Mutated voices and GGUF files may only be refused, in one line. Run as a module with a count, it goes on longer."""

import io
import os
import random
import sys
import tempfile
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np

import mlx_engines
from mlx_engines.bundles import voices
from mlx_engines.bundles.voice_files import read_voice_file
from mlx_engines.converters.formats.gguf_file import read_gguf
from tests.models.fish.s2cpp_twin import s2voice, write_gguf
from tests.unit.converters.fuzz_checkpoints import mutated, zip_of

KINDS = ("archive", "record", "s2voice", "gguf")


def _mutants(kind, folder, rng):
    if kind == "gguf":
        data = write_gguf(folder, "Q8_0", keep=lambda name: name in ("norm.weight", "layers.0.attention.wo.weight"))
        data = data.read_bytes()
        return lambda: mutated(data[:800], rng) + data[800:]  # its header
    if kind == "s2voice":
        return lambda: mutated(s2voice(np.arange(30).reshape(3, 10), b"Hello."), rng)
    mlx_engines.add_voice("me", mlx_engines.Audio(np.tile(np.float32([0.5, -0.5]), 4000), 8000), replace=True)
    voice = voices.find("me")
    voices.save(
        "me", [voices.Clip(voice.read(voice.clips[0]), 1, "Hi.", voices.Codes("fish", [[1, 2], [3, 4]], "Hi."))]
    )
    mlx_engines.export_voice("me", folder / "me.zip")
    data = (folder / "me.zip").read_bytes()
    if kind == "archive":
        return lambda: mutated(data, rng)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    # Packed afresh, or the CRC would stop every mutant.
    return lambda: zip_of(members | {"voice.json": mutated(members["voice.json"], rng)})


def fuzz(kind, count, folder, seed=0):
    """How many mutants were read and how many refused."""
    make, outcomes, path = _mutants(kind, folder, random.Random(seed)), Counter(), folder / "mutant"
    for _ in range(count):
        path.unlink(missing_ok=True)
        path.write_bytes(make())
        try:
            with warnings.catch_warnings(action="error"):
                if kind == "gguf":
                    tensors = read_gguf(path, "fish-speech").tensors.values()
                    assert all(t.read().shape == t.shape for t in tensors if t.shape and 0 not in t.shape)
                elif kind == "s2voice":
                    assert read_voice_file(path).codes.size
                else:
                    assert mlx_engines.import_voice(path, replace=True).seconds == (1,)
        except mlx_engines.SpeechError as error:
            assert str(error).isprintable(), error
            outcomes["refused"] += 1
        else:
            outcomes["read"] += 1
    return outcomes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MLX_ENGINES_HOME"] = scratch
        for kind in KINDS:
            print(kind, dict(fuzz(kind, int(sys.argv[1]), Path(scratch), seed=1)), flush=True)
