import socket
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn

from mlx_engines.cli.server.app import create_app
from mlx_engines.cli.server.service import Limits, Service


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

        def start(models=(twin_bundle,), whisper=None, api_key=None, **limits):
            service = Service(None, list(map(str, models)), None, whisper, Limits(**limits))
            return stack.enter_context(running(service, api_key))

        yield start
