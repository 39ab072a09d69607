"""How far a narrower form of a model is from float32, with every form made to choose the same tokens."""

from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

import mlx.core as mx
import numpy as np

from mlx_engines.dsp.spectrum import mel_filters, power, stft
from mlx_engines.generation import beams, sampling
from mlx_engines.models.kokoro import generate as kokoro
from mlx_engines.models.piper import generate as piper
from mlx_engines.models.voxcpm import lm as voxcpm
from tests.support.graphs import plain_loops


class Run(NamedTuple):
    logits: list  # what each token was drawn from
    choices: list  # the tokens, VoxCPM's levels, or the durations of Piper and Kokoro
    samples: np.ndarray


@contextmanager
def _choosing(logits, choices, forced):
    draw, draw_candidates, checked = sampling.categorical, beams.draw_candidates, piper._checked
    whole_frames = kokoro.whole_frames

    def noted(own):
        choices.append(forced[len(choices)] if forced else own)
        return choices[-1]

    def categorical(given, key):
        assert given.dtype == mx.float32
        logits.append(np.array(given))
        return noted(draw(given, key))

    def candidates(totals, count, keys):
        assert totals.dtype == mx.float32
        logits.append(np.array(totals))
        return noted(draw_candidates(totals, count, keys))

    def levels(unrounded):
        logits.append(np.array(unrounded))
        return noted(mx.round(unrounded))

    with (
        plain_loops(),
        mock.patch.object(voxcpm, "nearest_levels", levels),
        mock.patch.object(beams, "draw_candidates", candidates),
        mock.patch.object(sampling, "categorical", categorical),
        mock.patch.object(mx, "vmap", lambda function: lambda *rows: mx.stack(list(map(function, *rows)))),
        mock.patch.object(piper, "_checked", lambda frames: noted(checked(frames))),
        mock.patch.object(kokoro, "whole_frames", lambda durations: noted(whole_frames(durations))),
    ):
        yield


def run(tts, text, options, like=None):
    logits, choices = [], []
    with _choosing(logits, choices, like and like.choices):
        return Run(logits, choices, tts.synthesize(text, seed=1, **options).samples)


def logit_error(found, exact):
    """The root mean square, over the tokens that both forms' filters leave, and up to a constant in each draw."""
    errors = []
    for ours, theirs in zip(found.logits, exact.logits, strict=True):
        both = np.isfinite(ours) & np.isfinite(theirs)
        difference = ours[both] - theirs[both]
        errors.append(difference - difference.mean() if difference.size else difference)
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def mel_error(found, exact, rate):
    """The mean distance between the audio's log mels, in decibels, down to 80 below the peak."""
    ours, theirs = (
        np.array(power(stft(mx.array(own.samples)[None], 1024, 256, padding=512))) @ mel_filters(rate, 1024, 80)
        for own in (found, exact)
    )
    floor = 1e-8 * theirs.max()
    return float(np.abs(10 * np.log10(np.maximum(ours, floor) / np.maximum(theirs, floor))).mean())
