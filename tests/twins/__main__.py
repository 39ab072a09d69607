"""`python -m tests.twins ENGINE OUT`: a checkpoint in the released format, filled with seeded random values.

Each engine's `tests/models/NAME/twin.py` has `VARIANTS` (the default first) and `write(folder, variant, full=, data=)`.
"""

import argparse
import importlib
from pathlib import Path

parser = argparse.ArgumentParser(prog="python -m tests.twins", description=__doc__.splitlines()[0])
parser.add_argument("engine")
parser.add_argument("out", type=Path)
parser.add_argument("--variant", help="which release or size")
parser.add_argument("--full", action="store_true", help="at the released shapes")
parser.add_argument("--data", type=Path, help="a folder with upstream's dictionaries, by engine")
arguments = parser.parse_args()

name = arguments.engine.replace("-", "_")
if not (Path(__file__).parents[1] / "models" / name / "twin.py").is_file():
    parser.error(f"there is no twin of {arguments.engine!r}")
twin = importlib.import_module(f"tests.models.{name}.twin")
variant = arguments.variant or next(iter(twin.VARIANTS))
if variant not in twin.VARIANTS:
    parser.error(f"choose a variant from {', '.join(twin.VARIANTS)}")
arguments.out.mkdir(parents=True, exist_ok=True)
print(twin.write(arguments.out, variant, full=arguments.full, data=arguments.data))
