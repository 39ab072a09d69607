"""Running the release's own package, to record what it does."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

_RELEASE = "7e40eda"


@contextmanager
def running_release():
    """The checkout that the command line names, whose package is then the one imported, and a scratch folder."""
    checkout = Path(sys.argv[1]).resolve()
    head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=checkout, capture_output=True, text=True).stdout
    if not head.startswith(_RELEASE):
        sys.exit(f"{checkout} is not a checkout of {_RELEASE}")
    sys.path.insert(0, str(checkout))
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"MLX_ENGINES_HOME": str(Path(folder, "home")), "MLX_ENABLE_TF32": "0"}
        import mlx_engines

        assert Path(mlx_engines.__file__).parents[1] == checkout
        yield checkout, Path(folder)
