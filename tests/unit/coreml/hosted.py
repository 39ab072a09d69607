"""An object for the helper process, in a module that is quick to import."""

import ctypes
import os
import signal
import weakref

from mlx_engines.errors import InputError

_ALIVE = weakref.WeakSet()


class Counter:
    def __init__(self, total):
        self._total = total
        _ALIVE.add(self)

    def add(self, amount):
        if amount is None:
            raise InputError("cannot add nothing")
        self._total += amount
        return self._total

    def alive(self):
        return len(_ALIVE)

    def pid(self):
        return os.getpid()

    def crash(self, words):
        print(words, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)

    def hold_the_lock(self, seconds):
        """As coremltools does while CoreML loads or predicts."""
        ctypes.PyDLL(None).sleep(seconds)
