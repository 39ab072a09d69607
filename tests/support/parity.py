"""The bounds that every engine is held to, and the committed outputs of the references."""

from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import mlx.core as mx
import numpy as np


def _expected(name):
    """The file of that name in any `expected` folder. For a new one, create it empty and run with `--regenerate`."""
    (path,) = Path(__file__).parents[1].glob(f"*/*/expected/{name}.npz")
    return path


def assert_module_matches(ours, reference, label=""):
    """T1. Returns the error relative to the bound's scale; `pytest -rP` shows the figures."""
    ours, reference = np.asarray(ours, np.float64), np.asarray(reference, np.float64)
    assert ours.shape == reference.shape, label
    assert reference.std() > 1e-3, f"{label}: the reference's output is not alive"
    error = np.abs(ours - reference).max() / max(1, np.abs(reference).max())
    cosine = (ours * reference).sum() / (np.linalg.norm(ours) * np.linalg.norm(reference))
    print(f"T1 {label}: error {error:.1e}, cosine {cosine:.8f}")
    assert error <= 1e-5, label
    assert cosine >= 0.99999, label
    return error


def assert_same_audio(ours, reference, label="", bound=1e-4):
    """T3, and streamed against whole. Another bound needs the reference's own spread beside it."""
    ours, reference = np.asarray(ours), np.asarray(reference)
    assert ours.shape == reference.shape, label
    assert reference.std() > 5e-3, f"{label}: the audio is not alive"
    error = np.abs(ours - reference).max()
    if label:
        print(f"audio {label}: error {error:.1e}")
    assert error <= bound, label
    return error


def joined(chunks):
    return np.concatenate([chunk.samples for chunk in chunks])


def committed(name):
    """What a reference produced for a small twin."""
    with np.load(_expected(name)) as file:
        return dict(file)


def check_committed(name, fresh, regenerate):
    """The reference must still produce the committed outputs; `--regenerate` rewrites them."""
    if regenerate:
        np.savez_compressed(_expected(name), **fresh)
    stored = committed(name)
    assert stored.keys() == fresh.keys()
    for key, value in stored.items():
        if value.dtype.kind == "f":
            np.testing.assert_allclose(fresh[key], value, rtol=0, atol=1e-5 * max(1, np.abs(value).max()), err_msg=key)
        else:
            np.testing.assert_array_equal(fresh[key], value, err_msg=key)


@contextmanager
def given_noise(seed):
    """Each normal draw of ours comes from NumPy's generator instead, as it does in a reference's runner."""
    generator = np.random.default_rng(seed)
    with mock.patch.object(mx.random, "normal", lambda shape, **_: mx.array(generator.standard_normal(shape, "f"))):
        yield
