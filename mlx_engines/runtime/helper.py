"""Objects that live in a helper process.

coremltools holds the interpreter lock while CoreML loads or predicts. In this process that would stop playback's
callback, the server and Ctrl-C. Waiting for another process holds no lock, and a crash there is only an error here.
"""

import atexit
import itertools
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import IO, Any, ParamSpec, TypeVar, cast

from mlx_engines.errors import SpeechError

P = ParamSpec("P")
T = TypeVar("T")

_FACTORY = 0  # its key among the helper's objects
_BUFFER_BYTES = 1 << 20  # macOS's default is 8 KB, and a step's logits are sixteen times that


def hosted(factory: Callable[P, T], name: str, advice: str) -> Callable[P, T]:
    """A factory of proxies, whose methods run in the helper. It, and all arguments and results, must pickle.

    The helper starts at the first call, and again after it has died. `name` and `advice` are for that error.
    """
    starting = threading.Lock()
    process: _Process | None = None

    def create(*args: P.args, **kwargs: P.kwargs) -> T:
        nonlocal process
        with starting:
            if process is None or not process.is_usable():
                process = _Process(factory, name, advice)
            return cast(T, process.create(*args, **kwargs))

    return create


class _Proxy:
    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *args, **kwargs: self._call(method, args, kwargs)


class _Process:
    """It ends when neither its factory nor any of its proxies is in use."""

    def __init__(self, factory: Callable[..., object], name: str, advice: str) -> None:
        self._name = name
        self._advice = advice
        self._owner = os.getpid()
        self._lock = threading.Lock()
        self._keys = itertools.count(_FACTORY + 1)
        self._released: deque[int] = deque()  # finalisers add to it, so they need no lock
        try:
            self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the process)
            self._child, self._connection = _start(self._log)
        except OSError as error:
            raise SpeechError(f"cannot start a process for {name} with {sys.executable!r}: {error.strerror}") from error
        self._end = weakref.finalize(self, _end, self._child, self._connection, self._log)
        # Before the worker is joined, since it may be waiting for a long call.
        atexit.register(self._child.kill)
        self._exchange(factory)

    def is_usable(self) -> bool:
        return os.getpid() == self._owner and self._child.poll() is None

    def create(self, *args: Any, **kwargs: Any) -> _Proxy:
        key = next(self._keys)
        self._call(_FACTORY, "__call__", args, kwargs, keep_as=key)
        proxy = _Proxy(partial(self._call, key))
        weakref.finalize(proxy, self._released.append, key)
        return proxy

    def _call(self, key: int, method: str, args: Any, kwargs: Any, keep_as: int | None = None) -> Any:
        with self._lock:
            released = [self._released.popleft() for _ in range(len(self._released))]
            return self._exchange((released, key, method, args, kwargs, keep_as))

    def _exchange(self, request: object) -> Any:
        try:
            self._connection.send(request)
            result, error = self._connection.recv()
        except (EOFError, OSError) as cause:
            raise SpeechError(f"the process that runs {self._name} {self._fate()}; {self._advice}") from cause
        except KeyboardInterrupt:
            self._stop()  # or the next request would get this one's answer
            raise
        if error is not None:
            raise error
        return result

    def _stop(self) -> int:
        self._child.kill()
        return self._child.wait()

    def _fate(self) -> str:
        try:
            status = self._child.wait(timeout=1)
        except subprocess.TimeoutExpired:
            status = self._stop()
        fate = f"ended with status {status}" if status >= 0 else f"ended ({signal.strsignal(-status)})"
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        return f"{fate}, after writing {lines[-1]!r:.200}" if lines else fate


def _start(log: IO[bytes]) -> tuple[subprocess.Popen[bytes], Connection]:
    """Not through `multiprocessing`, which would run the user's main script again."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        for end in (ours, theirs):
            end.setblocking(True)
            for option in (socket.SO_SNDBUF, socket.SO_RCVBUF):
                end.setsockopt(socket.SOL_SOCKET, option, _BUFFER_BYTES)
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            stdin=theirs.fileno(),
            stdout=log,  # ours may be carrying audio
            stderr=log,
            start_new_session=True,  # Ctrl-C is for us to act on
        )
        return child, Connection(ours.detach())


def _end(child: subprocess.Popen[bytes], connection: Connection, log: IO[bytes]) -> None:
    atexit.unregister(child.kill)
    child.kill()
    child.wait()
    connection.close()
    log.close()


def _serve(connection: Connection) -> None:
    objects = {_FACTORY: connection.recv()}
    connection.send((None, None))
    while True:
        released, key, method, args, kwargs, keep_as = connection.recv()
        for unused in released:
            del objects[unused]
        result = failure = None
        try:
            if keep_as is None:
                result = getattr(objects[key], method)(*args, **kwargs)
            else:
                objects[keep_as] = getattr(objects[key], method)(*args, **kwargs)
        except Exception as error:
            failure = error
        connection.send((result, failure))


if __name__ == "__main__":
    try:
        _serve(Connection(sys.stdin.fileno()))
    except (EOFError, ConnectionError):
        os._exit(0)  # its parent has gone, and nothing here needs saving
