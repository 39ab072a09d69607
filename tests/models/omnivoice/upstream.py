"""Loading and calling the `omnivoice` package, for the runners in its environment."""

import torch
from omnivoice import OmniVoice

from tests.models.omnivoice.cases import ARGUMENTS

torch.set_grad_enabled(False)


def load(folder):
    return OmniVoice.from_pretrained(str(folder), dtype=torch.float32).eval()


def speak(model, text, options, **voice):
    """Without the silence that it adds at both ends. For an exact duration, its manual says not to trim."""
    named = {ARGUMENTS.get(name, name): value for name, value in options.items()}
    if "duration" in options:
        named["postprocess_output"] = False
    return model.generate(text, pad_duration=0, **named, **voice)[0]
