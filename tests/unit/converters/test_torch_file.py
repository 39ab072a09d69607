import io
import os
import pickle
import tracemalloc
import zipfile

import numpy as np
import pytest

from mlx_engines.converters.formats.torch_file import read_torch, state_dict
from mlx_engines.converters.tensors import LazyTensor
from mlx_engines.errors import CheckpointError
from tests.support.torch_writer import call, group, integer, named, save_torch, tensor, text
from tests.unit.converters import torch_samples
from tests.unit.converters.fuzz_checkpoints import zip_of
from tests.unit.converters.torch_samples import FOLDER, FORMATS, PLAIN, expected_tensors

both_formats = pytest.mark.parametrize("format", FORMATS)
SIX = np.arange(6, dtype="<f4")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pt"


def with_pickle(path, instructions, **records):
    records = {"data.pkl": b"\x80\x02" + instructions + pickle.STOP, "data/0": SIX.tobytes(), **records}
    path.write_bytes(zip_of({f"archive/{name}": data for name, data in records.items()}))
    return path


def assert_same(tensors, expected):
    assert list(tensors) == list(expected)
    for name, want in expected.items():
        array = tensors[name].read()
        assert (tensors[name].shape, array.shape, array.dtype) == (want.shape, want.shape, want.dtype), name
        assert array.tobytes() == want.tobytes(), name
        assert array.flags.c_contiguous and array.flags.writeable


def assert_is_the_sample(tree):
    assert_same(state_dict(tree), expected_tensors())
    assert tree["plain"] == PLAIN
    assert tree["torch"] == [(4, 6), np.float16, "cuda:1"]


@both_formats
def test_reads_what_torch_saved(format):
    assert_is_the_sample(read_torch(FOLDER / f"{format}.pt"))


@both_formats
def test_reads_a_window_of_a_larger_file_and_nothing_past_it(path, format):
    data = (FOLDER / f"{format}.pt").read_bytes()
    other = zip_of({"other": b"x"})
    path.write_bytes(other + data + other)
    assert_is_the_sample(read_torch(path, offset=len(other), size=len(data)))
    for size in len(data) - 1, len(data) * 2:
        with pytest.raises(CheckpointError, match="truncated"):
            read_torch(path, offset=len(other), size=size)


@both_formats
def test_every_truncation_is_refused_on_opening(format):
    path = FOLDER / f"{format}.pt"
    for size in range(0, path.stat().st_size, 7):
        with pytest.raises(CheckpointError, match="download it again"):
            read_torch(path, size=size)


def test_views_of_one_storage_are_independent_arrays():
    views = read_torch(FOLDER / "zip.pt")["views"]
    views[0].read()[:] = -1
    assert views[3].read() == 15


def test_a_flipped_bit_is_found_whichever_part_of_the_storage_is_read(path):
    data = bytearray((FOLDER / "zip.pt").read_bytes())
    data[data.index(np.arange(24, dtype="<f4").tobytes()) + 5] ^= 1
    path.write_bytes(data)
    tree = read_torch(path)
    assert tree["model"]["bias"].read().tolist() == [0, 1]
    for view in tree["views"]:
        with pytest.raises(CheckpointError, match=r"model\.pt.*CRC"):
            view.read()


def test_a_view_across_read_blocks_is_right_on_the_checked_read_and_after(path):
    values = np.arange(900_000, dtype="<f4")
    view = read_torch(
        with_pickle(path, tensor(1, "Float", 900_000, 300_001, [100_000], [3]), **{"data/1": values.data})
    )
    for _ in range(2):
        np.testing.assert_array_equal(view.read(), values[300_001:600_001:3])


def test_a_file_cut_short_after_opening_is_reported(path):
    save_torch({"a": np.ones(1000)}, path)
    tensors = state_dict(read_torch(path))
    os.truncate(path, 500)
    with pytest.raises(CheckpointError, match="truncated"):
        tensors["a"].read()


def test_memory_is_that_of_one_tensor(path):
    save_torch(dict.fromkeys("abcdefgh", np.ones(1 << 20, np.float32)), path)
    tracemalloc.start()
    try:
        total = sum(tensor.read().sum() for tensor in state_dict(read_torch(path)).values())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert total == 8 << 20
    assert peak < 8 << 20


@pytest.mark.parametrize("protocol", [2, 4])
def test_a_pickle_that_calls_anything_else_is_refused_by_name_and_not_run(path, protocol):
    marker = path.with_name("marker")

    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(marker),)

    with pytest.raises(CheckpointError, match=r"names posix\.mkdir"):
        read_torch(with_pickle(path, pickle.dumps({"a": Maker()}, protocol)))
    assert not marker.exists()


STATE = pickle.EMPTY_DICT + text("call") + named("torch", "Size") + pickle.SETITEM
REFUSED = {
    "names builtins.getattr": named("__builtin__", "getattr"),
    "names torch.storage._load_from_bytes": named("torch.storage", "_load_from_bytes"),
    "names collections.OrderedDict.fromkeys": named("collections", "OrderedDict.fromkeys"),
    "names argparse.Namespace": pickle.MARK + pickle.INST + b"argparse\nNamespace\n",
    "NEWOBJ": named("collections", "OrderedDict") + group() + pickle.NEWOBJ,
    "EXT1": pickle.EXT1 + b"\x01",
    "not a tensor's constructor": call("torch", "FloatStorage", integer(10**12)),
    "not a plain storage": group(text("module")) + pickle.BINPERSID,
    "malformed at a REDUCE": call("builtins", "bytearray", integer(10**12)),
    "malformed at a SETITEM": named("torch", "Size") + text("call") + pickle.NONE + pickle.SETITEM,
    "only 1 remain": pickle.BINBYTES8 + (10**12).to_bytes(8, "little"),
    "tuple as a key": pickle.EMPTY_DICT + group() + pickle.TUPLE1 * 50_000 + pickle.NONE + pickle.SETITEM,
    "steps": group(pickle.NONE * 10_000) + b"q\x00" + call("torch", "Size", b"h\x00") * 200,
    "far larger than its data": tensor(0, "Float", 6, 0, [10**6, 10**6], [0, 0]),
    "should have 4000000000000": tensor(0, "Float", 10**12, 0, [10**12], [1]),
    "no record 'data/9'": tensor(9, "Float", 6, 0, [6], [1]),
    "described in two ways": group(tensor(0, "Float", 6, 0, [6], [1]), tensor(0, "Float", 7, 0, [7], [1])),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_pickle_is_refused_with_the_cause(path, cause):
    with pytest.raises(CheckpointError, match=cause):
        read_torch(with_pickle(path, REFUSED[cause]))


@pytest.mark.parametrize(
    "target",
    [
        named("collections", "OrderedDict"),
        named("torch._utils", "_rebuild_tensor_v2"),
        named("torch", "FloatStorage"),
        tensor(0, "Float", 6, 0, [6], [1]),
    ],
    ids=["class", "function", "dtype", "tensor"],
)
def test_build_cannot_alter_an_allowed_object(path, target):
    with pytest.raises(CheckpointError, match="sets the state"):
        read_torch(with_pickle(path, target + STATE + pickle.BUILD))


def test_a_huge_memo_index_costs_nothing(path):
    assert read_torch(with_pickle(path, text("a") + pickle.LONG_BINPUT + b"\xff\xff\xff\x7f")) == "a"


@pytest.mark.parametrize(
    ("offset", "shape", "strides"),
    [
        (1, [6], [1]),
        (6, [], []),
        (0, [2, 3], [4, 1]),
        (-1, [1], [1]),
        (5, [6], [-1]),
        (0, [-1], [1]),
        (0, [2, 3], [1]),
        (0, [5], [2**62]),
        (0, [0, 2**62, 2**62], [1, 1, 1]),
    ],
)
def test_a_view_outside_its_storage_is_refused(path, offset, shape, strides):
    with pytest.raises(CheckpointError, match=r"past the end|impossible"):
        read_torch(with_pickle(path, tensor(0, "Float", 6, offset, shape, strides)))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a file that torch.save wrote"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (zip_of({"a/words.txt": b""}), "no record 'data.pkl'"),
        (zip_of({"a/constants.pkl": b""}), "TorchScript"),
        (zip_of({"a/byteorder": b"big"}), "big-endian"),
        (zip_of({"a/data.pkl": bytes(10**6)}, zipfile.ZIP_DEFLATED), "compressed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_named(path, data, cause):
    path.write_bytes(data)
    with pytest.raises(CheckpointError, match=cause):
        read_torch(path)


def test_a_missing_file_a_folder_and_a_fifo_are_refused(path):
    with pytest.raises(CheckpointError, match="No such file"):
        read_torch(path)
    os.mkfifo(path)
    for other in path, path.parent:
        with pytest.raises(CheckpointError, match="not a regular file"):
            read_torch(other)


def test_state_dict_refuses_clashing_names_cycles_and_endless_sharing():
    leaf = LazyTensor((), lambda: np.zeros(()))
    with pytest.raises(CheckpointError, match=r"two tensors named 'a\.b'"):
        state_dict({"a.b": leaf, "a": {"b": leaf}})
    cycle, shared = [], [None] * 1000
    cycle.append(cycle)
    for tree in cycle, [[shared] * 1000] * 1000:
        with pytest.raises(CheckpointError, match="nested"):
            state_dict(tree)


def test_the_twins_writer_is_read_back_and_repeats_its_bytes(path):
    save_torch(expected_tensors(), path)
    assert_same(state_dict(read_torch(path)), expected_tensors())
    save_torch(expected_tensors(), again := io.BytesIO())
    assert again.getvalue() == path.read_bytes()


def as_array(value):
    import ml_dtypes
    import torch

    name = str(value.dtype).removeprefix("torch.")
    flat = torch.empty(value.numel(), dtype=value.dtype).copy_(value.detach().reshape(-1))
    return flat.view(torch.uint8).numpy().view(getattr(ml_dtypes, name, name)).reshape(value.shape)


@pytest.mark.reference
@both_formats
def test_the_committed_files_are_what_torch_writes(tmp_path, format):
    import torch

    torch_samples.write(tmp_path)
    assert_is_the_sample(read_torch(tmp_path / f"{format}.pt"))
    fresh, committed = (torch.load(folder / f"{format}.pt", weights_only=True) for folder in (tmp_path, FOLDER))
    assert repr(fresh) == repr(committed)
    assert committed["model"]._metadata


@pytest.mark.reference
@both_formats
@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_random_views_of_every_dtype_equal_torchs(path, format, protocol):
    import torch

    rng, tensors = np.random.default_rng(protocol), {}
    for name in (*torch_samples.DTYPES, "complex128", "uint16", "uint32", "uint64", "float8_e4m3fn", "float8_e5m2"):
        base = torch.from_numpy(rng.integers(0, 2 if name == "bool" else 100, 400)).to(getattr(torch, name))
        tensors[f"{name}.empty"] = base.new_empty(0)
        for index in range(20):
            rank = rng.integers(5)
            shape, strides = rng.integers(0, 6, rank).tolist(), rng.integers(0, 20, rank).tolist()
            tensors[f"{name}.{index}"] = base.as_strided(shape, strides, int(rng.integers(50)))
    for name, value in ("tagged", torch.ones(2)), ("tagged_parameter", torch.nn.Parameter(torch.ones(3))):
        value.note = "an attribute"
        tensors[name] = value
    torch.save(tensors, path, pickle_protocol=protocol, _use_new_zipfile_serialization=format == "zip")
    assert_same(state_dict(read_torch(path)), {name: as_array(value) for name, value in tensors.items()})


@pytest.mark.reference
def test_a_file_saved_without_checksums_is_read(path):
    import torch

    torch.serialization.set_crc32_options(False)
    try:
        torch.save({"a": torch.arange(6.0)}, path)
    finally:
        torch.serialization.set_crc32_options(True)
    assert_same(state_dict(read_torch(path)), {"a": SIX})


@pytest.mark.reference
def test_what_cannot_be_read_faithfully_is_refused(path):
    import torch

    cases = {"torch.nn.modules.linear.Linear": torch.nn.Linear(1, 1), "conjugated": torch.tensor([1j]).conj()}
    for cause, value in cases.items():
        torch.save(value, path)
        with pytest.raises(CheckpointError, match=cause):
            read_torch(path)


@pytest.mark.reference
def test_torch_reads_the_twins_writer(path):
    import torch

    save_torch(expected_tensors(), path)
    loaded = torch.load(path, weights_only=True)
    assert list(loaded) == list(expected_tensors())
    for name, array in expected_tensors().items():
        np.testing.assert_array_equal(as_array(loaded[name]), array, strict=True)
