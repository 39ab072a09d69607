"""The engines, by name: every folder of `models` with a `spec.py` is one."""

import importlib
from pathlib import Path

from mlx_engines.contract.spec import EngineInfo, EngineSpec, Family
from mlx_engines.errors import InputError
from mlx_engines.options import suggest

_FOLDERS = sorted(path.parent.name for path in Path(__file__).parents[1].glob("models/*/spec.py"))
FAMILIES: dict[str, Family] = {
    spec.name: spec
    for folder in _FOLDERS
    for spec in importlib.import_module(f"mlx_engines.models.{folder}.spec").SPECS
}
SPECS = {name: spec for name, spec in FAMILIES.items() if isinstance(spec, EngineSpec)}
DEFAULT = SPECS["piper"]


def engines() -> list[EngineInfo]:
    """Every engine, with its options and what it has been run on."""
    return [spec.info for spec in SPECS.values()]


def find(name: str) -> Family:
    if name not in FAMILIES:
        raise InputError(f"unknown engine {name!r}; {suggest(name, list(FAMILIES))}")
    return FAMILIES[name]
