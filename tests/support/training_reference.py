"""The reference's side of a training test. It needs NumPy alone."""

import time
import zlib

import numpy as np


def sketch(loss, gradients, entries=12):
    """The loss, and of each gradient its largest entries and as many others: few enough to commit.

    `gradients` are arrays, by the names that the converter takes from the checkpoint.
    """
    places, values = [], []
    for name, gradient in gradients.items():
        flat = np.asarray(gradient).reshape(-1)
        others = np.random.default_rng(zlib.crc32(name.encode())).choice(flat.size, min(entries, flat.size), False)
        # Rounded, so that near ties fall the same way on every machine.
        sizes = np.round(np.abs(flat) / max(np.abs(flat).max(), 1e-30), 3)
        places.append(np.union1d(np.argsort(-sizes, kind="stable")[:entries], others))
        values.append(flat[places[-1]])
    return {
        "loss": np.float32(float(loss)),
        "gradient.names": np.array(list(gradients)),
        "gradient.sizes": np.array([np.size(gradient) for gradient in gradients.values()]),
        "gradient.counts": np.array([len(own) for own in places]),
        "gradient.places": np.concatenate(places).astype(np.int32),
        "gradient.values": np.concatenate(values).astype(np.float32),
    }


def seconds_of(step):
    """The least processor time of a call, in at least six calls and 10 s. Both sides of a benchmark use it.

    The first few steps map fresh memory, and a shared machine slows any for seconds at a time.
    """
    times = []
    while len(times) < 6 or sum(times) < 10:
        started = time.process_time()
        step()
        times.append(time.process_time() - started)
    return min(times)
