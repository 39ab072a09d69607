"""Downloads from a stand-in for the hub, on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

import mlx_engines
from mlx_engines.bundles.download import HubFile
from mlx_engines.errors import DownloadError

FILE = HubFile("someone/model", "1" * 40, "folder/weights.bin")
GOOD = b"hello world\n"
HASHES = {"lfs": hashlib.sha256(GOOD).hexdigest(), "git": "3b18e512dba79e4c8300dd08aeb37f8e728b8dad"}
DAMAGED = {"zeroed": GOOD[:4] + bytes(4) + GOOD[8:], "truncated": GOOD[:5]}


@pytest.fixture(params=["lfs", "git", "lfs, without links"])
def hub(request, tmp_path, monkeypatch):
    """Sends each of `bodies` once, and then the good one. `requests` are the methods that it was asked."""
    hub = SimpleNamespace(bodies=[], requests=[], status=200)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self, body=GOOD):
            hub.requests.append(self.command)
            self.send_response(hub.status)
            self.send_header("X-Repo-Commit", FILE.revision)
            self.send_header("ETag", f'"{HASHES[request.param[:3]]}"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()

        def do_GET(self):
            if not self.path.endswith(FILE.path):  # the client has errands of its own
                self.send_error(404)
                return
            body = hub.bodies.pop(0) if hub.bodies else GOOD
            self.do_HEAD(body)
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        hub.links = "without" not in request.param
        monkeypatch.setattr("huggingface_hub.file_download.are_symlinks_supported", lambda *_, **__: hub.links)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield hub
        server.shutdown()


def test_a_good_file_is_fetched_once_and_then_needs_no_hub(hub):
    assert FILE.fetch().is_symlink() == hub.links
    hub.status, before = 404, len(hub.requests)
    assert FILE.fetch().read_bytes() == GOOD
    assert hub.requests.count("GET") == 1
    assert hub.requests[before:] == ([] if hub.links else ["HEAD"])


@pytest.mark.parametrize("damage", DAMAGED)
def test_damage_on_the_way_or_in_the_cache_is_fetched_again(damage, hub):
    hub.bodies = [DAMAGED[damage]]
    assert FILE.fetch().read_bytes() == GOOD
    FILE.fetch().write_bytes(DAMAGED[damage])
    assert FILE.fetch().read_bytes() == GOOD
    assert hub.requests.count("GET") == 3


@pytest.mark.parametrize("damage", DAMAGED)
def test_damage_that_lasts_is_refused_until_it_ends(damage, hub):
    hub.bodies = [DAMAGED[damage]] * 2
    with pytest.raises(DownloadError, match=r"weights\.bin.*damaged"):
        FILE.fetch()
    assert FILE.fetch().read_bytes() == GOOD


@pytest.mark.parametrize("hub", ["lfs"], indirect=True)
def test_a_damaged_copy_is_named_when_the_hub_cannot_replace_it(hub):
    FILE.fetch().write_bytes(DAMAGED["zeroed"])
    hub.status = 404
    with pytest.raises(DownloadError, match=r"damaged.*HTTP 404"):
        FILE.fetch()


def test_loading_a_converted_model_reads_no_download(piper, monkeypatch):
    monkeypatch.setattr(HubFile, "fetch", lambda file: pytest.fail(f"{file.path} was hashed again"))
    assert mlx_engines.load("piper").path == piper.path
