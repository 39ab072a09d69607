"""One thread runs all our MLX work.

MLX ties a pending computation to the thread that began it. With a single owner, a stream may be pulled from any
thread, and the caller's own MLX state (its streams, its random seed) is never touched.
"""

import atexit
import os
import queue
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, TypeVar

from mlx_engines.runtime import blas

T = TypeVar("T")


class _Worker:
    _thread: threading.Thread | None

    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)
        atexit.register(self._stop)

    def submit(self, job: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put((job, future))  # reentrant, so a finaliser may call it
        return future

    def run(self, job: Callable[[], T]) -> T:
        if threading.current_thread() is self._thread:
            return job()
        with self._starting:
            if self._thread is None:
                blas.preload()
                self._thread = threading.Thread(target=self._serve, name="mlx-engines", daemon=True)
                self._thread.start()
        return self.submit(job).result()

    def _serve(self) -> None:
        while self._serve_one():
            pass
        # Else MLX frees this thread's compiled functions while Python shuts down, which aborts the process.
        if mlx := sys.modules.get("mlx.core"):
            mlx.clear_streams()

    def _serve_one(self) -> bool:
        """A method of its own, so that no job or result stays referenced while the thread waits."""
        item = self._jobs.get()
        if item is None:
            return False
        job, future = item
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)
        return True

    def _stop(self) -> None:
        """Lets the current job end: Python must not shut down under MLX."""
        if self._thread is not None:
            self._jobs.put(None)
            self._thread.join()
            self._thread = None

    def _reset(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        self._starting = threading.Lock()
        self._thread = None


_WORKER = _Worker()
run = _WORKER.run
submit = _WORKER.submit


def iterate(steps: Generator[T, None, None]) -> Generator[T, None, None]:
    """Runs each step of a generator on the worker, and its clean-up too when it is abandoned."""
    try:
        while (item := run(lambda: next(steps, None))) is not None:
            yield item
    finally:
        submit(steps.close)


@contextmanager
def holding(context: AbstractContextManager[object]) -> Iterator[None]:
    """Enters and leaves a context on the worker, in turn with its other jobs. The caller waits for neither."""
    stack = ExitStack()
    submit(lambda: stack.enter_context(context))
    try:
        yield
    finally:
        submit(stack.close)
