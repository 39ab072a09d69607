"""A sound card for real PortAudio: ALSA's file plugin writes into a small FIFO, which a test empties at a pace."""

import fcntl
import os
import subprocess
import sys
import time

import numpy as np

CONFIG = """
pcm.!default {{ type file; slave.pcm {{ type null }}; file "{fifo}"; format raw }}
"""
PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
from mlx_engines.audio import playback
from mlx_engines.audio.clip import Audio
from mlx_engines.audio.playback import check_device, play
from mlx_engines.errors import SpeechError
def ramp(start, stop):
    return Audio(np.arange(start + 1, stop + 1, dtype="f") / 2**20, 22050)
"""


def ramp(count):
    return np.arange(1, count + 1, dtype=np.float32) / 2**20


class SoundCard:
    def __init__(self, folder):
        fifo = folder / "speaker"
        os.mkfifo(fifo)
        self.config = folder / "alsa.conf"
        self.config.write_text(CONFIG.format(fifo=fifo))
        self._fifo = os.fdopen(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0)
        fcntl.fcntl(self._fifo, fcntl.F_SETPIPE_SZ, 4096)
        self._data = bytearray()
        self.process = None

    @property
    def heard(self):
        return np.frombuffer(bytes(self._data[: len(self._data) // 4 * 4]), np.float32)

    def start(self, code):
        self.process = subprocess.Popen(
            [sys.executable, "-u", "-c", PRELUDE + code],
            env={**os.environ, "ALSA_CONFIG_PATH": str(self.config)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def listen(self, until=lambda heard: False, patience=30):
        """Play at up to real time for 22,050 Hz, until the condition holds, the program ends or patience does."""
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline and not until(self.heard):
            running = self.process.poll() is None
            data = self._fifo.read(4 * 441)
            if not data and not running:
                return
            self._data += data or b""
            time.sleep(0.02)

    def finish(self, text=None):
        """What the program printed."""
        output, errors = self.process.communicate(text, timeout=30)
        assert self.process.returncode == 0, errors
        assert "Traceback" not in errors and "leaked" not in errors, errors
        return output

    def unplug(self):
        self._fifo.close()

    def close(self):
        self.unplug()
        if self.process:
            with self.process:
                self.process.kill()
