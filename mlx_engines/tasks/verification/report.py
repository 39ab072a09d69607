"""What the self-check found, in a form that is safe to paste in public."""

import importlib.metadata
import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mlx_engines.runtime import blas, worker

Status = Literal["passed", "failed", "not run"]
Verdict = tuple[bool, str]

_PACKAGES = ("mlx-engines", "mlx", "mlx-lm", "numpy", "coremltools")
_PATH = re.compile(r"(?<![\w/:.])~?/[^\s/'\"]+/[^\s'\":;,)]*")


class NotRun(Exception):
    """Why a check cannot run here."""


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str


@dataclass(frozen=True)
class Report:
    about: dict[str, str]  # the model and the machine
    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
        """Whether nothing failed. Some checks may not have run."""
        return all(check.status != "failed" for check in self.checks)

    def __str__(self) -> str:
        width = max(len(name) for name in (*self.about, *(check.name for check in self.checks)))
        statuses = [check.status for check in self.checks]
        lines = [f"{name:{width}}  {value}" for name, value in self.about.items()]
        lines.append("")
        for check in self.checks:
            status = check.status.upper() if check.status == "failed" else check.status
            lines.append(f"{check.name:{width}}  {status:7}  {check.detail}")
        lines += ["", ", ".join(f"{statuses.count(status)} {status}" for status in ("passed", "failed", "not run"))]
        return "\n".join(lines)


def without_paths(text: str, *known: object) -> str:
    """One line. A path with spaces in it can be found only if it is among the `known`."""
    paths = [os.fspath(path) for path in known if isinstance(path, str | os.PathLike)]
    for path in sorted({*paths, str(Path.home())}, key=len, reverse=True):
        if "/" in path.rstrip("/"):
            text = re.sub(rf"{re.escape(path)}[^\s'\":;,)]*", "<path>", text)
    return " ".join(_PATH.sub("<path>", text).split())


def tf32_allowed() -> bool:
    return os.environ.get("MLX_ENABLE_TF32") != "0"


def describe_device(name: str | None) -> tuple[str, str]:
    """Its kind, "gpu" or "cpu", and its name."""

    def ask() -> tuple[str, str]:
        import mlx.core as mx

        from mlx_engines.runtime.device import choose

        device = choose(name)
        return "gpu" if device.type == mx.gpu else "cpu", str(mx.device_info(device).get("device_name", "unnamed"))

    return worker.run(ask)


def compute_path(device_name: str) -> str:
    def ask() -> str:
        from mlx_engines.runtime import device

        return device.compute_path(device.choose(device_name))

    return worker.run(ask)


def memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def describe_machine() -> dict[str, str]:
    system = f"macOS {version}" if (version := platform.mac_ver()[0]) else f"{platform.system()} {platform.release()}"
    installed = [(name, found) for name in _PACKAGES for found in importlib.metadata.distributions(name=name)]
    versions = {"Python": platform.python_version()} | {name: found.version for name, found in installed}
    return {
        "system": f"{system}, {platform.machine()}, {memory() / 2**30:.0f} GB",
        "versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
        "BLAS": blas.preload(),
        "TF32": "allowed, on hardware that has it" if tf32_allowed() else "off",
    }
