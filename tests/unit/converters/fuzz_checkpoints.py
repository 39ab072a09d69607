"""Mutated checkpoints may raise only CheckpointError. Run as a module with a count, it goes on longer."""

import gzip
import io
import random
import sys
import tarfile
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

from mlx_engines.converters.formats.nemo_archive import NemoArchive
from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.errors import CheckpointError
from tests.unit.converters.torch_samples import FOLDER, expected_tensors

KINDS = ("zip", "pickle", "legacy", "tar", "gzip", "yaml")
CONFIG = b"a: &a {b: [1, 2.5, 1e-5, null], c: !tag 'text'}\nd: {<<: *a, e: !!int 3}\nf: |\n  nemo:words.txt\n"


def tar_of(members, format=tarfile.PAX_FORMAT):
    """Members are (name, bytes) pairs or TarInfo objects."""
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w", format=format) as archive:
        for member in members:
            if isinstance(member, tarfile.TarInfo):
                archive.addfile(member)
            else:
                info = tarfile.TarInfo(member[0])
                info.size = len(member[1])
                archive.addfile(info, io.BytesIO(member[1]))
    return file.getvalue()


def zip_of(records, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in records.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return file.getvalue()


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, other, length = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1), rng.randint(1, 8)
        match rng.randrange(10):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + length]
            case 2:
                data[at:at] = data[other : other + length]
            case 3:
                data[at : at + length] = rng.choice([b"\xff", b"\x7f", b"\0"]) * length
            case 4 | 5:
                data[at : at + 1] = data[other : other + 1]
            case _:
                data[at : at + 1] = rng.randbytes(1)
    return bytes(data)


def fuzz(kind, count, path, seed=0):
    """How many mutants were read and how many refused."""
    rng, outcomes, expected = random.Random(seed), Counter(), expected_tensors()
    zipped, legacy = (FOLDER / "zip.pt").read_bytes(), (FOLDER / "legacy.pt").read_bytes()
    with zipfile.ZipFile(io.BytesIO(zipped)) as archive:
        records = {name: archive.read(name) for name in archive.namelist()}
    weights = "./model_weights.ckpt", zipped
    tar = tar_of([("./model_config.yaml", CONFIG), ("é" * 60, b"long name"), weights])
    packed = gzip.compress(tar, mtime=0)
    make = {
        "zip": lambda: mutated(zipped, rng),
        # Packed afresh, or the CRC would stop every mutant before the pickle reader.
        "pickle": lambda: zip_of({**records, "zip/data.pkl": mutated(records["zip/data.pkl"], rng)}),
        "legacy": lambda: mutated(legacy, rng),
        "tar": lambda: mutated(tar, rng),
        "gzip": lambda: mutated(packed, rng),
        "yaml": lambda: tar_of([("model_config.yaml", mutated(CONFIG, rng)), weights]),
    }[kind]
    for _ in range(count):
        path.unlink(missing_ok=True)
        path.write_bytes(make())
        try:
            tensors = NemoArchive(path).tensors() if kind in ("tar", "gzip", "yaml") else state_dict(read_torch(path))
            arrays = {name: tensor.read() for name, tensor in tensors.items()}
        except CheckpointError as error:
            assert str(error).isprintable(), error
            outcomes["refused"] += 1
            continue
        assert all(array.shape == tensors[name].shape for name, array in arrays.items())
        if kind not in ("pickle", "legacy"):  # with checksums, whatever is read must be right
            assert {n: a.tobytes() for n, a in arrays.items()} == {n: a.tobytes() for n, a in expected.items()}
        outcomes["read"] += 1
    return outcomes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for kind in KINDS:
            print(kind, dict(fuzz(kind, int(sys.argv[1]), Path(folder, "mutant"), seed=1)), flush=True)
