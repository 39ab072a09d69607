"""Weights are hashed once, and again whenever they may have changed."""

import os
import shutil
import time
from unittest import mock

import pytest

import mlx_engines
from mlx_engines.bundles import bundle, stamps
from mlx_engines.tasks.verification.run import _hashes


@pytest.fixture
def copy(twin_bundle, tmp_path):
    return shutil.copytree(twin_bundle, tmp_path / "bundle")


@pytest.fixture
def settled(monkeypatch):
    monkeypatch.setattr(stamps, "_SETTLED_NS", 0)


def hashed_by(run):
    with mock.patch.object(bundle, "describe_file", wraps=bundle.describe_file) as describe:
        run()
    return {call.args[0].name for call in describe.call_args_list if call.args[0].suffix == ".safetensors"}


def test_unchanged_weights_are_not_hashed_again_except_to_be_verified(copy, settled):
    every = {path.name for path in copy.glob("*.safetensors")}
    assert hashed_by(lambda: mlx_engines.load(copy)) == every
    assert hashed_by(lambda: mlx_engines.load(copy)) == set()
    assert hashed_by(lambda: _hashes(bundle.Bundle.open(copy))) == every


def test_a_change_that_keeps_the_size_and_the_modification_time_is_found(copy, settled):
    mlx_engines.load(copy)
    path = next(copy.glob("*.safetensors"))
    before = path.stat()
    time.sleep(0.02)  # a tick of the kernel's clock, for which the margin is switched off here
    path.write_bytes(path.read_bytes()[:-4] + b"\1\2\3\4")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    for _ in range(2):
        with pytest.raises(mlx_engines.BundleError, match="does not match its SHA-256"):
            mlx_engines.load(copy)


def test_a_file_that_was_just_written_is_not_trusted(copy, monkeypatch):
    monkeypatch.setattr(stamps, "_SETTLED_NS", 3600 * 10**9)
    mlx_engines.load(copy)
    assert hashed_by(lambda: mlx_engines.load(copy))


def test_a_cache_that_cannot_be_written_costs_time_only(copy, settled, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(stamps, "home", lambda part: tmp_path / "file" / part)
    mlx_engines.load(copy)
    assert hashed_by(lambda: mlx_engines.load(copy))
