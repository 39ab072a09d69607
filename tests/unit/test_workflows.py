"""The workflow that checks released weights, as far as it runs without GitHub."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from mlx_engines.bundles import catalog
from mlx_engines.loading import registry
from mlx_engines.loading.resolve import default_entry

GITHUB = Path(__file__).parents[2] / ".github"


def test_it_starts_only_by_hand_and_by_default_accepts_no_licence():
    triggers = yaml.safe_load((GITHUB / "workflows/released-weights.yml").read_text())[True]  # YAML reads `on` so
    assert list(triggers) == ["workflow_dispatch"]
    inputs = triggers["workflow_dispatch"]["inputs"]
    assert inputs["accept_license"]["default"] is False
    for subject in json.loads(inputs["engines"]["default"]):
        engine, _, model = subject.partition(":")
        assert not (catalog.find(model) if model else default_entry(registry.SPECS[engine])).restricted


@pytest.mark.parametrize("accepted", ["true", "false", ""])
def test_a_failure_hides_no_report_and_a_licence_is_accepted_only_on_request(accepted, tmp_path):
    (tmp_path / "speech").write_text(
        f'#!/bin/sh\necho "$@" >> {shlex.quote(str(tmp_path))}/calls\n[ "$1" != verify ]\n'
    )
    (tmp_path / "speech").chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SUBJECT": "fish:fish-s2-pro", "ACCEPT_LICENSE": accepted}
    done = subprocess.run([GITHUB / "check-engine", tmp_path / "reports"], env=variables, capture_output=True)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert (done.returncode, [call.split()[0] for call in calls]) == (1, ["verify", "bench", "speak"])
    for call in calls:
        assert "--engine fish --model fish-s2-pro" in call
        assert ("--accept-license" in call) == (accepted == "true")
