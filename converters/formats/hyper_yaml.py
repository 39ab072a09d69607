"""HyperPyYAML's files as data. The classes that tags name are never built; `<key>` is a top-level value."""

import math
import re
from pathlib import Path
from typing import Any

from mlx_engines.converters.formats.file_window import Window, reading
from mlx_engines.converters.formats.plain_yaml import MAX_YAML_BYTES, load_yaml
from mlx_engines.errors import CheckpointError

_FACTOR = r"<\w+>|\d{1,9}"
_PRODUCT = re.compile(rf"(?=.*<)(?:{_FACTOR})(?: *\* *(?:{_FACTOR})){{0,3}}")
_MAX_LINKS = 4
_REQUIRED: Any = object()


class HyperYaml:
    def __init__(self, path: Path) -> None:
        self._path = path
        with reading(repr(str(path))):
            file = Window.open(path)
            if file.size > MAX_YAML_BYTES:
                raise self.error(f"it is larger than {MAX_YAML_BYTES:,} bytes")
            self._top = load_yaml(file.read_at(0, file.size))

    def get(self, key: str, default: Any = _REQUIRED) -> Any:
        """The value at a dotted path, such as `hift.istft_params.n_fft`."""
        return self._get(key, default, _MAX_LINKS)

    def error(self, cause: str) -> CheckpointError:
        return CheckpointError(f"cannot convert {self._path}: {cause}")

    def _get(self, key: str, default: Any, links: int) -> Any:
        value = self._top
        for name in key.split("."):
            if not isinstance(value, dict) or name not in value:
                if default is _REQUIRED:
                    raise self.error(f"it has no {key}")
                return default
            value = self._followed(value[name], links)
        return value

    def _followed(self, value: Any, links: int) -> Any:
        if not isinstance(value, str) or not _PRODUCT.fullmatch(value):
            return value
        if not links:
            raise self.error(f"its reference {value} goes round in a circle, or through too many others")
        factors = [
            self._get(factor[1:-1], _REQUIRED, links - 1) if factor.startswith("<") else int(factor)
            for factor in re.findall(_FACTOR, value)
        ]
        if len(factors) > 1 and not all(isinstance(factor, int | float) for factor in factors):
            raise self.error(f"{value} is not a product of numbers")
        return math.prod(factors) if len(factors) > 1 else factors[0]
