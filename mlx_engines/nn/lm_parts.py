"""mlx-lm's model parts and LoRA layers, without the rest of that package.

`import mlx_lm` loads transformers, which takes seconds, and sets an environment variable. The modules that we
take need MLX alone, so they are imported under a package name of our own, and no `__init__.py` runs.
"""

import importlib
import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from typing import Any

from mlx_engines.errors import DependencyError

_ALIAS = "_mlx_engines_lm"


def lm_module(name: str, folder: str = "models") -> Any:
    """`mlx_lm.<folder>.<name>`."""
    if _ALIAS not in sys.modules:
        installed = importlib.util.find_spec("mlx_lm")
        if installed is None or installed.origin is None:
            raise DependencyError("mlx-lm is not installed; run: pip install mlx-lm")
        root = Path(installed.origin).parent
        for alias, path in ((f"{_ALIAS}.tuner", root / "tuner"), (_ALIAS, root)):
            package = importlib.machinery.ModuleSpec(alias, None, is_package=True)
            package.submodule_search_locations = [str(path)]
            sys.modules[alias] = importlib.util.module_from_spec(package)
    return importlib.import_module(f"{_ALIAS}.{folder}.{name}")
