"""Who may import whom. The layers themselves are import-linter's contracts, in pyproject.toml."""

import ast
import os
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import mlx_engines
from mlx_engines.contract.spec import Lazy
from mlx_engines.loading import registry

ROOT = Path(__file__).parents[2]


def lint(root):
    program = "import sys; from importlinter.cli import lint_imports; sys.exit(lint_imports(no_cache=True))"
    variables = os.environ | {"COLUMNS": "200"}
    return subprocess.run([sys.executable, "-c", program], cwd=root, env=variables, capture_output=True, text=True)


def test_every_import_keeps_to_the_layers():
    done = lint(ROOT)
    assert done.returncode == 0, done.stdout


def test_each_kind_of_breach_is_found(tmp_path):
    shutil.copytree(ROOT / "mlx_engines", tmp_path / "mlx_engines", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    breaches = {
        "g2p.planted": "mlx",
        "bundles.planted": "mlx_engines.g2p.types",
        "converters.planted": "torch",
        "loading.planted": "mlx_engines.synthesis.tts",
        "models.fish.planted": "mlx_engines.models.piper.spec",
        "nn.planted": "mlx_engines.notices",
    }
    for module, imported in breaches.items():
        (tmp_path / "mlx_engines" / f"{module.replace('.', '/')}.py").write_text(f"def f():\n    import {imported}\n")
    report = " ".join(lint(tmp_path).stdout.split())
    for module, imported in breaches.items():
        assert f"mlx_engines.{module} -> {imported}" in report


def package_imports(path):
    """The names that a file takes from the package's root, as `mlx_engines.load` or by import."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_command_line_uses_the_public_api_alone():
    names = {name for path in (ROOT / "cli").rglob("*.py") for name in package_imports(path)}
    parts = {name.split(".")[1] for name in names if name.startswith("mlx_engines.")}
    assert parts - {"cli"} <= set(mlx_engines.__all__)


def test_only_the_command_line_imports_the_public_api():
    """import-linter does not count a container's own `__init__` among its layers."""
    public = {"mlx_engines", *(f"mlx_engines.{name}" for name in mlx_engines.__all__)}
    paths = [
        path for folder in ("mlx_engines", "converters", "g2p", "bundles") for path in (ROOT / folder).rglob("*.py")
    ]
    assert len(paths) > 200
    assert [
        path for path in paths if "cli" not in path.relative_to(ROOT).parts and public & {*package_imports(path)}
    ] == []


@pytest.mark.parametrize("family", registry.FAMILIES.values(), ids=registry.FAMILIES)
def test_a_spec_names_only_its_own_parts(family):
    """import-linter cannot see these imports."""
    folder = (family.bundles_of or family.name).replace("-", "_")
    named = [value for field in fields(family) if isinstance(value := getattr(family, field.name), Lazy)]
    assert named
    for part in named:
        assert part.path.startswith((f"models.{folder}.", f"g2p.models.{folder}", f"converters.models.{folder}"))
        assert part.load()


def test_help_loads_neither_mlx_nor_an_engine():
    program = "import sys; from mlx_engines.cli.main import run; run(['--help']); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert "speak" in done.stdout
    assert {"mlx", "numpy", "mlx_engines.models"} & set(done.stderr.split()) == set()


@pytest.mark.parametrize("output", ["hi.wav", "hi.mp3"])
def test_help_and_speaking_load_only_what_they_use(twin_bundle, tmp_path, output):
    """Each of these would delay the first audio from a cold process."""
    speak = ["speak", "Hi.", "--model", str(twin_bundle), "-o", str(tmp_path / output)]
    commands = f"assert run(['--help']) == 0; assert run({speak}) == 0"
    program = f"import sys; from mlx_engines.cli.main import run; {commands}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()[-1].split()
    unused = (".coreml", "multiprocessing", "open_jtalk", "synthesis.editing", "synthesis.voice_conversion")
    unused += ("synthesis.emotion", "synthesis.timings", "transcription.cues")
    assert "mlx_engines.synthesis.speaker" in loaded
    assert "av" not in loaded
    assert [name for name in loaded if name.endswith(unused)] == []


def test_every_public_name_resolves():
    for name in mlx_engines.__all__:
        assert getattr(mlx_engines, name).__name__ == name
