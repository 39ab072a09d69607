import gc
import os
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from mlx_engines.runtime import blas
from tests.support import kernel_header

# These must come before any test imports MLX. Matrix hardware would otherwise round float32 products.
os.environ.setdefault("MLX_ENABLE_TF32", "0")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # twins are too small to share out, and idle BLAS threads spin
if worker := os.environ.get("PYTEST_XDIST_WORKER"):
    # MLX keeps its compiled CPU kernels under TMPDIR, and would load one that another process is still writing.
    own = Path(tempfile.gettempdir(), f"mlx-engines-tests-{os.getuid()}-{worker}")
    own.mkdir(mode=0o700, exist_ok=True)
    os.environ["TMPDIR"] = str(own)
blas.preload()

# A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.support.parity", "tests.support.commands", "tests.contract.layer_checks")


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="a folder of upstream's dictionaries and tensor listings, by engine")
    parser.addoption("--regenerate", action="store_true", help="with -m reference: rewrite the committed outputs")
    parser.addoption(
        "--checkpoint", action="append", default=[], metavar="ENGINE=PATH", help="with -m reference: released weights"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share their fixtures, so they go to one process unless they name a group."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            in_model = item.path.parent.parent.name == "models"
            item.add_marker(
                pytest.mark.xdist_group(
                    str(item.path.parent if in_model else item.path).removeprefix(str(item.config.rootpath))
                )
            )


def pytest_collection_finish():
    """coremltools collects garbage after each conversion, and would go through every imported module each time."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def data_dir(request):
    folder = request.config.getoption("--data")
    return folder and folder.resolve()


@pytest.fixture(scope="session")
def regenerate(request):
    return request.config.getoption("--regenerate")


@pytest.fixture(scope="session")
def checkpoints(request):
    """Released checkpoints by engine."""
    pairs = (pair.partition("=") for pair in request.config.getoption("--checkpoint"))
    return {engine: Path(path).expanduser().resolve() for engine, _, path in pairs}


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Bundles go to a folder of this run's. Downloads stay in Hugging Face's cache, for the next run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLX_ENGINES_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def quick_kernels():
    kernel_header.precompile()


@pytest.fixture(scope="session", autouse=True)
def japanese_dictionary():
    from tests.support.dictionaries import debian_open_jtalk

    with pytest.MonkeyPatch.context() as patch:
        if "OPEN_JTALK_DICT_DIR" not in os.environ and (folder := debian_open_jtalk()):
            patch.setenv("OPEN_JTALK_DICT_DIR", str(folder))
        yield


@pytest.fixture(scope="session")
def piper():
    """The default voice, on its trained weights."""
    import mlx_engines

    return mlx_engines.load("piper")


@pytest.fixture(scope="session")
def piper_twin(tmp_path_factory):
    """A small checkpoint with three speakers."""
    from tests.models.piper import twin as piper

    return piper.write(tmp_path_factory.mktemp("piper-twin"))


@pytest.fixture(scope="session")
def twin_bundle(piper_twin):
    import mlx_engines

    return mlx_engines.fetch_model(piper_twin)
