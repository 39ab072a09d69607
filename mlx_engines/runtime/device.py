"""Device choice, and Metal's memory settings. Use on the worker thread only."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

import mlx.core as mx

from mlx_engines.errors import DependencyError, InputError

# Metal keeps freed buffers up to nearly all of RAM, and chunks of differing lengths rarely reuse them.
# On a CPU, a cache this large gains under 5% over MLX's own 32 MB.
CACHE_LIMIT = 512 * 2**20


def choose(name: str | None) -> mx.Device:
    has_gpu = mx.is_available(mx.Device(mx.gpu))
    if name == "gpu" and not has_gpu:
        raise DependencyError("MLX finds no GPU on this machine; use the device 'cpu'")
    return mx.Device(mx.gpu if has_gpu and name != "cpu" else mx.cpu)


def compute_path(device: mx.Device) -> str:
    """Either "gpu" or "cpu": the device's own, unless `MLX_ENGINES_COMPUTE` names one."""
    path = os.environ.get("MLX_ENGINES_COMPUTE", "").strip().lower() or ("gpu" if device.type == mx.gpu else "cpu")
    if path not in ("gpu", "cpu"):
        raise InputError(f"MLX_ENGINES_COMPUTE={path!r:.40} names no compute path; use gpu or cpu, or leave it unset")
    return path


def running_on(device: mx.Device) -> AbstractContextManager[object]:
    """MLX has one default device for the whole process, so it is left alone unless a model is on another."""
    return nullcontext() if device.type == mx.default_device().type else mx.stream(device)


def free_memory() -> int:
    """The bytes that MLX can still take before the system would have to swap."""
    limit = mx.get_memory_limit()
    if mx.metal.is_available():
        limit = min(limit, int(mx.device_info()["max_recommended_working_set_size"]))
    return limit - mx.get_active_memory()


def cap_cache() -> None:
    if mx.metal.is_available():
        previous = mx.set_cache_limit(CACHE_LIMIT)
        if previous < CACHE_LIMIT:
            mx.set_cache_limit(previous)


class _Wiring:
    """Keeps weights resident while any utterance is being generated, then gives the old limit back."""

    def __init__(self) -> None:
        self._users = 0
        self._previous: int | None = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        if self._users == 0 and mx.metal.is_available():
            with suppress(ValueError, RuntimeError):  # macOS before 15 cannot wire memory
                self._previous = mx.set_wired_limit(int(mx.device_info()["max_recommended_working_set_size"]))
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            if self._users == 0 and self._previous is not None:
                mx.synchronize()
                mx.set_wired_limit(self._previous)
                self._previous = None


wired_memory = _Wiring()
