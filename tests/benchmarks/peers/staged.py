"""Comparing on a full twin, for a fixed number of frames, with a peer's stages timed from outside."""

import json
import os
import sys
from collections import Counter

from tests.benchmarks.peers import side

FRAMES = int(os.environ.get("FRAMES") or 16)
ROWS = int(os.environ.get("ROWS") or 1)
TEXT = "The ferry leaves just after sunrise."


def commands(module, engine, folder, write, torch):
    """The three sides of `module`. The twin and its bundle are made unless the folder has them."""
    import mlx_engines
    from tests.benchmarks.peers import mlx_audio_side

    twin, bundle = folder / engine / "twin", folder / engine / "bundle"
    if not bundle.exists():
        twin.mkdir(parents=True, exist_ok=True)
        write(twin)
        mlx_engines.convert(engine, twin, output=bundle, quantize="fp32")
    ours = [sys.executable, "-m", module, "ours", bundle]
    alone = {"one-by-one": ["env", "BATCH_SIZE=1", *ours]}
    return {
        "ours": ours,
        **(alone if ROWS > 1 else {"torch": [torch.python(), "-m", module, "upstream", twin]}),
        "mlx-audio": [mlx_audio_side.MLX_AUDIO.python(), "-m", module, "mlx_audio", twin, mlx_audio_side.our_blas()],
    }


def zero_rows(path, name, rows):
    """In a safetensors file. A token whose logit is zero is filtered out, so no side stops early."""
    import numpy as np

    with path.open("rb") as file:
        size = int.from_bytes(file.read(8), "little")
        entry = json.loads(file.read(size))[name]
    start, stop = entry["data_offsets"]
    np.memmap(path, np.uint8, "r+", 8 + size + start, stop - start).reshape(entry["shape"][0], -1)[rows] = 0


def serve_ours(bundle, hop, **options):
    import warnings

    import mlx_engines

    warnings.filterwarnings("ignore", ".*was cut off")
    tts = mlx_engines.load(bundle)

    def speak():
        size = int(os.environ.get("BATCH_SIZE", ROWS))
        for audio in tts.synthesize_batch([TEXT] * ROWS, batch_size=size, seed=1, **options):
            assert abs(len(audio.samples) / hop - FRAMES) < 1

    side.serve_ours(speak)


class _Enough(Exception):
    pass


class Stopwatch:
    """Time goes to "tokens", except inside the calls that `stage` has wrapped."""

    def __init__(self, settle=lambda _: None):
        self.settle, self.seconds = settle, Counter()  # `settle` computes lazy arrays

    def stage(self, owner, method, name, when=lambda *_, **__: True, skip=False):
        """With `skip`, a run ends where this stage would begin."""
        original = getattr(owner, method)

        def timed(*arguments, **named):
            if not when(*arguments, **named):
                return original(*arguments, **named)
            self.settle((arguments[isinstance(owner, type) :], named))
            if skip:
                raise _Enough
            started = side.clock()
            self.settle(result := original(*arguments, **named))
            self.seconds[name] += side.clock() - started
            return result

        setattr(owner, method, timed)

    def serve(self, speak):
        def work(laps):
            self.seconds.clear()
            started = side.clock()
            try:
                speak()
            except _Enough:
                laps["partial"] = 0
            laps.update(self.seconds, tokens=side.clock() - started - self.seconds.total())

        side.serve(work)


def all_frames(count):
    """For `when`: no side may have stopped early."""
    assert count == FRAMES, f"{count} frames instead of {FRAMES}"
    return True
