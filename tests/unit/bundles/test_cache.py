"""The cache under two processes, a kill and a dead network."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import mlx_engines
from mlx_engines.bundles import catalog
from mlx_engines.bundles.wheel_file import WheelFile
from tests.support.commands import speech, speech_process

FETCH = """
import os, signal, sys, time
import mlx_engines
from mlx_engines.bundles.writer import BundleWriter
finish = BundleWriter.finish
def slowly(writer, **description):
    print("converting", flush=True)
    time.sleep(1)
    finish(writer, **description)
    if sys.argv[2] == "die":
        os.kill(os.getpid(), signal.SIGKILL)
BundleWriter.finish = slowly
print(mlx_engines.load(sys.argv[1]).synthesize("Hi.", seed=1).samples.sum())
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def dead_hub():
    """The environment of a machine whose hub refuses connections: a port of ours that nothing listens on."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield {"HF_ENDPOINT": f"http://127.0.0.1:{reserved.getsockname()[1]}"}


def start(checkpoint, fate):
    return subprocess.Popen([sys.executable, "-c", FETCH, checkpoint, fate], stdout=subprocess.PIPE, text=True)


def folders(home):
    return [path.name for path in (home / "bundles").iterdir() if path.is_dir()]


def test_two_processes_convert_once(home, piper_twin):
    outputs = [process.communicate()[0].split() for process in [start(piper_twin, "live") for _ in range(2)]]
    waited, converted = sorted(outputs, key=len)
    assert converted == ["converting", *waited] and len(waited) == 1
    assert len(folders(home)) == 1


def test_a_killed_conversion_leaves_no_model_and_is_cleaned_up(home, piper_twin):
    killed = start(piper_twin, "die")
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL and len(folders(home)) == 1
    assert not any(model.cached for model in mlx_engines.list_models())
    assert [mlx_engines.fetch_model(piper_twin).name] == folders(home)


def test_a_changed_checkpoint_is_converted_again(home, piper_twin, tmp_path):
    voice = shutil.copytree(piper_twin.parent, tmp_path / "voice") / piper_twin.name
    first = mlx_engines.fetch_model(voice)
    assert mlx_engines.fetch_model(voice.parent) == first
    config = voice.with_suffix(".onnx.json")
    config.write_text(config.read_text().replace("22050", "8000"))
    assert mlx_engines.load(voice).sample_rate == 8000


def test_fetch_list_remove_and_speaking_offline(home, dead_hub, tmp_path):
    def cached():
        return {m["name"]: list(m["cached"]) for m in json.loads(speech("models", "--json").stdout) if m["cached"]}

    name = "en_US-ljspeech-medium"
    assert speech("models", "fetch", name).stdout.startswith(str(home))
    assert cached() == {name: ["int8"]}
    offline = os.environ | dead_hub | {"HF_HOME": str(tmp_path / "empty")}
    assert speech_process("speak", "Hello, world.", "-o", "-", env=offline).data[:4] == b"RIFF"
    speech("models", "remove", name, "--quantize", "int4").assert_refused("not cached", "int8")
    speech("models", "remove", "../bundles").assert_refused("not cached")
    assert "Removed" in speech("models", "remove", name).stdout
    assert cached() == {} and folders(home) == []


def test_an_unreachable_hub_is_one_line(home, dead_hub, tmp_path):
    (tmp_path / "out.wav").write_bytes(b"earlier")
    variables = os.environ | dead_hub | {"HF_HOME": str(tmp_path / "empty")}
    speech_process("speak", "Hi.", "-o", tmp_path / "out.wav", env=variables).assert_refused("unreachable")
    assert (tmp_path / "out.wav").read_bytes() == b"earlier"
    assert folders(home) == []


@pytest.mark.parametrize(("status", "cause"), [(403, "hf auth login"), (404, "HTTP 404")])
def test_a_hub_that_refuses_is_one_line(status, cause, home, tmp_path):
    class Refuse(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(status)

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "empty")}
        result = speech_process("models", "fetch", "piper", env=os.environ | variables)
        server.shutdown()
    result.assert_refused(cause)


def test_a_cache_that_cannot_be_written_says_how_to_move_it(home, piper_twin):
    home.write_text("a file")
    speech("models", "fetch", piper_twin).assert_refused("MLX_ENGINES_HOME")


def test_the_catalog_agrees_with_pipers_index():
    index = {entry.name for entry in catalog.piper.index()}
    assert len(index) == 191
    assert {entry.name for entry in catalog.piper.ENTRIES} <= index
    speech("models", "fetch", "en_US-ljspech-medium").assert_refused("en_US-ljspeech-medium")


def test_every_entry_is_pinned_and_licensed():
    for entry in catalog.LISTED:
        assert entry.license
        for file in entry.files.values():
            pin, size = (file.sha256, 32) if isinstance(file, WheelFile) else (file.revision, 20)
            assert len(bytes.fromhex(pin)) == size, entry.name
