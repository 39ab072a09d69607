"""`python -m tests.benchmarks.counts.record ENGINE`: rewrites that engine's file in `shapes/`.

It converts the engine's full-size twin to INT8, and keeps the config and each tensor's shape and precision. Fish's twin
needs 11 GB of temporary disk space.
"""

import argparse
import importlib
import json
import tempfile
from pathlib import Path
from unittest import mock

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.converters import conversion
from mlx_engines.loading import registry
from mlx_engines.loading.conversion import write_bundle
from tests.benchmarks.counts.hollow import SHAPES, folded
from tests.benchmarks.counts.subjects import ENGINES, declared
from tests.models.piper import twin as piper


def write_twin(engine, folder):
    twin = importlib.import_module(f"tests.models.{engine.replace('-', '_')}.twin")
    medium = piper.VARIANTS["multi-speaker"] | {"n_speakers": 1, "gin_channels": 0}
    with mock.patch.dict(piper.VARIANTS, medium=medium):
        return twin.write(folder, declared(engine).VARIANT, full=True)


def record(engine):
    with tempfile.TemporaryDirectory() as temporary, mock.patch.object(conversion, "encode", lambda *_: ({}, 0.0)):
        source, output = Path(temporary, "twin"), Path(temporary, "bundle")
        source.mkdir()
        write_bundle(registry.SPECS[engine], write_twin(engine, source), output, "int8")
        bundle = Bundle.open(output)
        manifest, config = bundle.manifest, bundle.read_json()
    # G2PW is optional, and even a full twin's is small.
    lines = folded({name: entry for name, entry in manifest.tensors.items() if not name.startswith("g2pw.")})
    tensors = ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in lines.items())
    heading = f'"sample_rate": {manifest.sample_rate},\n"config": {json.dumps(config)}'
    (SHAPES / f"{engine}.json").write_text(f'{{\n{heading},\n"tensors": {{\n{tensors}\n}}\n}}\n')


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.counts.record")
    parser.add_argument("engine", choices=ENGINES)
    record(parser.parse_args().engine)
