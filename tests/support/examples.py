"""A recipe's example of a clip, as NumPy's arrays."""

from dataclasses import replace

import numpy as np

from mlx_engines import Audio
from mlx_engines.runtime import worker
from tests.support.training import clip_of, learner_of


def example_of(model, audio, text, language=None):
    """A file loses the silence at its ends, as in training. An `Audio` is taken whole, as a reference takes it."""
    learner, clip = learner_of(model), clip_of(model, audio, text, language)
    clip = replace(clip, audio=audio) if isinstance(audio, Audio) else clip
    return worker.run(lambda: {name: np.array(x) for name, x in learner.example(clip).items()})
