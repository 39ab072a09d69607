import io
import socket
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn

import mlx_engines
from mlx_engines.cli.server.app import create_app
from mlx_engines.cli.server.service import Limits, Policy, Service
from tests.models.fish import checks as fish_checks
from tests.models.fish import twin as fish


@contextmanager
def running(service, api_key=None):
    """The real server on a loopback port, in a thread, so that a test can also look inside."""
    server = uvicorn.Server(uvicorn.Config(create_app(service, api_key), log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        service.url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        try:
            yield service
        finally:
            server.should_exit = True
            thread.join()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def start(twin_bundle):
    with ExitStack() as stack:

        def start(models=(twin_bundle,), whisper=None, api_key=None, policy=None, **limits):
            service = Service(
                None, list(map(str, models)), None, whisper, Limits(**limits), policy=Policy(**policy or {})
            )
            return stack.enter_context(running(service, api_key))

        yield start


@pytest.fixture(scope="session")
def fish_bundle(tmp_path_factory):
    return mlx_engines.fetch_model(fish.write(tmp_path_factory.mktemp("fish")))


@pytest.fixture(scope="session")
def clip():
    """A WAV file's bytes, and what is said in it."""
    voice, file = fish_checks.voice(1), io.BytesIO()
    voice["voice_sample"][0].save(file)
    return file.getvalue(), voice["voice_text"][0]


@pytest.fixture
def library(monkeypatch, tmp_path):
    """No saved voices, before or after."""
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
