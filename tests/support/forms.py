"""Loading a model in a form other than the device's best, such as a GPU's on a CPU."""

from dataclasses import asdict, replace
from unittest import mock

import mlx_engines
from mlx_engines.nn.weights import Form


def form_with(**changes):
    """Models loaded meanwhile have the device's best form, with these fields changed."""
    best_for = Form.best_for
    return mock.patch.object(Form, "best_for", lambda device: replace(best_for(device), **changes))


def load_as(form, source, quantize):
    with form_with(**asdict(form)):
        return mlx_engines.load(source, quantize=quantize)
