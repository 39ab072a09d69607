import hashlib
import io
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata

import pytest
from huggingface_hub import constants

from mlx_engines.errors import DownloadError, InputError, OutputError
from mlx_engines.g2p import dictionaries
from mlx_engines.g2p.archive import Archive
from mlx_engines.g2p.languages.open_jtalk import OpenJTalk


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A served folder and its address, with an empty cache."""
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
    (tmp_path / "site").mkdir()
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield tmp_path / "site", f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def publish(site, members, files):
    path = site[0] / "a.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=0) as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    data = path.read_bytes()
    return Archive("a", f"{site[1]}/a.tar.gz", len(data), hashlib.sha256(data).hexdigest(), files, "ask Ann")


def test_only_the_named_files_are_kept_and_they_are_downloaded_once(site):
    archive = publish(site, {"dic-1/words": b"one", "dic-1/other": b"two"}, ("words",))
    folder = archive.folder()
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"words": b"one"}
    (folder / "words").unlink()
    assert (archive.folder() / "words").read_bytes() == b"one"
    (site[0] / "a.tar.gz").unlink()
    assert archive.folder() == folder


def test_a_bad_download_is_refused_with_the_way_out(site, tmp_path):
    archive = publish(site, {"words": b"one"}, ("words",))
    with pytest.raises(DownloadError, match=r"SHA-256.*ask Ann"):
        replace(archive, sha256="0" * 64).folder()
    with pytest.raises(DownloadError, match=r"HTTP 404.*ask Ann"):
        replace(archive, url=f"{site[1]}/b.tar.gz").folder()
    (tmp_path / "cache").write_text("nothing was left here, or this would fail")
    with pytest.raises(OutputError, match="HF_HOME"):
        archive.folder()


def test_japanese_is_read_with_the_files_that_are_kept_of_its_archive(site, monkeypatch):
    whole = {f"dic/{path.name}": path.read_bytes() for path in dictionaries.open_jtalk().iterdir()}
    served = publish(site, whole, ())
    monkeypatch.delenv("OPEN_JTALK_DICT_DIR", raising=False)
    monkeypatch.setattr(dictionaries, "Archive", lambda *pinned: replace(served, files=Archive(*pinned).files))
    ((_, words),) = OpenJTalk().analyse("雨が降る")
    assert [word["pron"] for word in words] == ["アメ", "ガ", "フル"]
    assert dictionaries.open_jtalk().is_relative_to(constants.HF_ASSETS_CACHE)


def test_a_folder_with_no_dictionary_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("OPEN_JTALK_DICT_DIR", str(tmp_path))
    with pytest.raises(InputError, match=r"OPEN_JTALK_DICT_DIR is .* no char\.bin"):
        OpenJTalk()


@pytest.mark.parametrize(("version", "is_used"), [("0.0.3", True), ("0.0.4", False)])
def test_an_installed_package_is_used_only_at_the_pinned_version(tmp_path, monkeypatch, version, is_used):
    (tmp_path / "g2pk2.dist-info").mkdir()
    (tmp_path / "g2pk2.dist-info" / "METADATA").write_text(f"Name: g2pk2\nVersion: {version}\n")
    (tmp_path / "g2pk2").mkdir()
    for name in dictionaries.G2PK2.files:
        (tmp_path / "g2pk2" / name).write_text("")
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.Distribution.at(tmp_path / "g2pk2.dist-info"))
    folder = dictionaries.G2PK2.folder()
    assert (folder == tmp_path / "g2pk2") == is_used
    assert ("===" in (folder / "idioms.txt").read_text("utf-8")) != is_used
