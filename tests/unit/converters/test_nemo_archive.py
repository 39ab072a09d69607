import gzip
import tarfile
import tempfile

import pytest

from mlx_engines.converters.formats import nemo_archive
from mlx_engines.converters.formats.nemo_archive import NemoArchive
from mlx_engines.errors import CheckpointError, OutputError
from tests.unit.converters.fuzz_checkpoints import tar_of
from tests.unit.converters.test_torch_file import assert_same
from tests.unit.converters.torch_samples import FOLDER, expected_tensors

WORDS = "0123456789abcdef0123456789abcdef_" + "wörds" * 20 + ".dict"
CONFIG = "model_config.yaml", f"words: nemo:{WORDS}".encode()
WEIGHTS = "model_weights.ckpt", (FOLDER / "zip.pt").read_bytes()


@pytest.fixture
def opened(tmp_path):
    def open_bytes(data):
        (tmp_path / "model.nemo").write_bytes(data)
        return NemoArchive(tmp_path / "model.nemo")

    return open_bytes


def special(name, kind):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, "model_config.yaml"
    return info


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("prefix", ["", "./"])
@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_reads_config_tensors_and_named_files(opened, pack, prefix, format):
    members = [(prefix + name, data) for name, data in (CONFIG, WEIGHTS, (WORDS, b"A  EY"))]
    with opened(pack(tar_of([special(".", tarfile.DIRTYPE), *members], format))) as archive:
        assert archive.names == ("model_config.yaml", "model_weights.ckpt", WORDS)
        assert archive.read(archive.config["words"]) == archive.read(WORDS) == b"A  EY"
        tensors = archive.tensors()
    assert_same(tensors, expected_tensors())
    with pytest.raises(CheckpointError, match="closed"):
        archive.read(WORDS)


def test_the_last_member_of_a_name_wins(opened):
    archive = opened(tar_of([CONFIG, ("./a", b"1"), ("a", b"2"), ("./model_config.yaml", b"last: true")]))
    assert (archive.config, archive.read("a")) == ({"last": True}, b"2")
    assert archive.names == ("model_config.yaml", "a")


def test_names_never_reach_the_file_system(opened, tmp_path):
    (tmp_path / "beside").write_text("on disk")
    archive = opened(gzip.compress(tar_of([CONFIG, (f"{tmp_path}/written", b"inside")])))
    assert archive.read(f"{tmp_path}/written") == b"inside"
    with pytest.raises(CheckpointError, match="no member"):
        archive.read(f"nemo:{tmp_path}/beside")
    assert {path.name for path in tmp_path.iterdir()} == {"beside", "model.nemo"}


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE, tarfile.GNUTYPE_SPARSE])
def test_links_and_special_members_are_refused(opened, kind):
    with pytest.raises(CheckpointError, match="'odd' is a link or a special file"):
        opened(tar_of([CONFIG, special("odd", kind)], tarfile.GNU_FORMAT))


def test_missing_members_are_named(opened):
    with pytest.raises(CheckpointError, match=r"no member 'model_config\.yaml'"):
        opened(tar_of([WEIGHTS]))
    with pytest.raises(CheckpointError, match=r"no member 'model_weights\.ckpt'"):
        opened(tar_of([CONFIG])).tensors()


@pytest.mark.parametrize("size", [515, 1024, 1100, 1536, 1539, 2048])
def test_a_cut_anywhere_does_not_let_an_earlier_member_win(opened, size):
    data = tar_of([("model_config.yaml", b"stale: true"), ("model_config.yaml", b"stale: false")])
    with pytest.raises(CheckpointError, match=r"truncated|unexpected end"):
        opened(data[:size])


@pytest.mark.parametrize("damage", [b"?", bytes(512)], ids=["checksum", "zeroed"])
def test_a_bad_header_is_not_taken_for_the_end(opened, damage):
    data = bytearray(tar_of([("model_config.yaml", b"stale: true"), CONFIG]))
    data[1024 : 1024 + len(damage)] = damage
    with pytest.raises(CheckpointError, match="header at byte 1024"):
        opened(data)


def test_damaged_gzip_and_other_files_are_refused(opened):
    packed = gzip.compress(tar_of([CONFIG]))
    cases = {"truncated": packed[:-9], "CRC": packed[:-8] + bytes(4) + packed[-4:], "not a tar": WEIGHTS[1]}
    for cause, data in cases.items():
        with pytest.raises(CheckpointError, match=cause):
            opened(data)


def test_a_gzip_bomb_is_refused(opened, monkeypatch):
    monkeypatch.setattr(nemo_archive, "_GZIP_ALLOWANCE_BYTES", 1 << 20)
    with pytest.raises(CheckpointError, match="unpacks to over"):
        opened(gzip.compress(tar_of([CONFIG, ("zeros", bytes(4 << 20))])))


def test_no_place_to_unpack_is_not_blamed_on_the_archive(opened, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(OutputError, match="TMPDIR"):
        opened(gzip.compress(tar_of([CONFIG])))


def test_yaml_tags_are_data_and_scalars_read_as_nemo_reads_them(opened, tmp_path):
    text = f"""
call: !!python/object/apply:os.mkdir ["{tmp_path}/marker"]
name: !!python/name:os.mkdir
base: &base !custom {{rate: 1e-5, flag: true, none: null, quoted: '1e-5'}}
merged: {{<<: *base, flag: false}}
text: [2026-02-01, =, "${{base.rate}}", é]
"""
    base = {"rate": 1e-5, "flag": True, "none": None, "quoted": "1e-5"}
    assert opened(tar_of([("model_config.yaml", text.encode())])).config == {
        "call": [f"{tmp_path}/marker"],
        "name": "",
        "base": base,
        "merged": {**base, "flag": False},
        "text": ["2026-02-01", "=", "${base.rate}", "é"],
    }
    assert not (tmp_path / "marker").exists()


def doubling(form):
    return "a0: &a0 {k: v}\n" + "".join(f"a{n + 1}: &a{n + 1} {form % (n, n)}\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (doubling("[*a%d, *a%d]"), "aliases"),
        (doubling("{<<: [*a%d, *a%d]}"), "aliases"),
        ("a: &a [*a]", "aliases"),
        ("a: " + "[" * 10_000, "nested"),
        ("a: 1" + ":1" * 1000, "digits"),
        ("#" * 2_000_000, "bytes long"),
        ("- 1", "not a mapping"),
        ("", "not a mapping"),
        ("a: [1", "line 1"),
    ],
    ids=lambda value: value[:15],
)
def test_a_bad_config_is_refused(opened, text, cause):
    with pytest.raises(CheckpointError, match=rf"model_config\.yaml.*{cause}"):
        opened(tar_of([("model_config.yaml", text.encode())]))
