"""What a reference's runner wrote, and what our own code was called with."""

import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np


def outputs_of(environment, runner, checkpoint, *arguments):
    """From a runner whose arguments are a checkpoint, the npz file to write, and any others."""
    with tempfile.TemporaryDirectory() as folder:
        environment.run(runner, checkpoint, path := Path(folder, "outputs.npz"), *arguments)
        with np.load(path) as file:
            return dict(file)


def section(recorded, case):
    return {name.removeprefix(f"{case}."): value for name, value in recorded.items() if name.startswith(f"{case}.")}


@contextmanager
def spying(owner, name):
    """The arguments of each call."""
    with mock.patch.object(owner, name, autospec=True, side_effect=getattr(owner, name)) as spy:
        yield spy.call_args_list
