import hashlib
import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mlx_engines.bundles.wheel_file import WheelFile
from mlx_engines.errors import DownloadError


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A wheel on a server of this test's, and the paths that were asked of it."""
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path))
    file, requests = io.BytesIO(), []
    with zipfile.ZipFile(file, "w") as wheel:
        wheel.writestr("package/data/model.bin", b"weights")
    data = file.getvalue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200 if self.path == "/a.whl" else 404)
            self.end_headers()
            self.wfile.write(data)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}/a.whl"
        yield WheelFile(url, len(data), hashlib.sha256(data).hexdigest(), "package/data/model.bin"), requests
        server.shutdown()


def test_the_member_is_fetched_once(served):
    file, requests = served
    assert [file.fetch().read_bytes() for _ in range(2)] == [b"weights"] * 2
    assert requests == ["/a.whl"]


def test_a_damaged_member_is_fetched_again(served):
    file, requests = served
    file.fetch().write_bytes(b"wei")
    assert [file.fetch().read_bytes() for _ in range(2)] == [b"weights"] * 2
    assert len(requests) == 2


def test_a_member_without_a_record_of_its_hash_is_replaced_but_serves_offline(served):
    file, _ = served
    path = file.fetch()
    path.with_name("model.bin.sha256").unlink()
    path.write_bytes(b"unchecked")
    assert replace(file, url=f"{file.url}x").fetch().read_bytes() == b"unchecked"
    assert file.fetch().read_bytes() == b"weights"


def test_a_wrong_or_missing_wheel_leaves_nothing(served, tmp_path):
    file, _ = served
    for wrong, cause in ((replace(file, sha256="0" * 64), "SHA-256"), (replace(file, url=f"{file.url}x"), "404")):
        with pytest.raises(DownloadError, match=cause):
            wrong.fetch()
    assert list(tmp_path.iterdir()) == []
