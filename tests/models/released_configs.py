"""Putting a released config, from `--data`, on a small twin."""

import json

import pytest


def folder_of(data_dir, name):
    return data_dir / name if data_dir else pytest.skip("needs --data")


def overlaid(released, own):
    """The released config with a twin's values over it. Keys that the twin lacks stay."""
    both = {name for name, value in own.items() if isinstance(value, dict) and isinstance(released.get(name), dict)}
    return released | own | {name: overlaid(released[name], own[name]) for name in both}


def overlay_file(released, path):
    path.write_text(json.dumps(overlaid(json.loads(released.read_text()), json.loads(path.read_text()))))


def assert_agrees(own, released):
    """A full twin's config says nothing that the released one does not."""
    assert overlaid(released, own) == released
