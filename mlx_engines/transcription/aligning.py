"""When each word of a known text is spoken.

The decoder is given the text a character at a time. Its attention is then sharper than on subwords, and depends less on
the model ("Whisper Has an Internal Word Aligner", arXiv:2509.09987).
"""

import itertools
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import regex

from mlx_engines.audio.clip import Samples
from mlx_engines.dsp.alignment import Scores, monotonic_starts
from mlx_engines.models.whisper.tokens import RATE, TICK, WINDOW
from mlx_engines.transcription.silence import pauses
from mlx_engines.transcription.words import is_unspaced

# For a window and tokens: each token's attention over the window's ticks, and then that of what would follow them.
Attend = Callable[[Samples, list[int]], Scores]

_TICKS = WINDOW // TICK
_TRUSTED = 5 / 6  # of a window's audio and of its text; the rest is aligned again, with what follows it
_UNHEEDED = 1e-3  # attention below this tells nothing
_LONGEST_PAUSE = 16  # ticks; a longer one is cut to this before it is heard
_NEAR_PAUSE = 10  # ticks
_OUTER_MARKS = regex.compile(r"^[\p{P}\s]+|[\p{P}\s]+$")


class _Character(NamedTuple):
    tokens: list[int]
    is_gap: bool  # a pause may lie in it: a space, or any character of a script that has none


def align_words(
    samples: Samples, words: Sequence[str], encode: Callable[[str], list[int]], attend: Attend, max_tokens: int
) -> list[tuple[float, float]]:
    """Each word's start and end in seconds."""
    if not words:
        return []
    encode, spellings = cache(encode), [_spelling(word) for word in words]
    text = [_Character(encode(letter), letter == " " or is_unspaced(letter)) for letter in "".join(spellings)]
    ticks, quiet = samples[: len(samples) // TICK * TICK].reshape(-1, TICK), pauses(samples)
    is_quiet, is_heard = np.zeros(len(ticks), bool), np.ones(len(ticks), bool)
    for start, end in quiet:
        is_quiet[start:end] = True
        is_heard[start + _LONGEST_PAUSE // 2 : max(0, end - _LONGEST_PAUSE // 2)] = False
    heard = np.flatnonzero(is_heard)
    bounds = _character_bounds(ticks[heard], is_quiet[heard], text, attend, max_tokens)
    bounds = np.interp(bounds, np.arange(len(heard) + 1), np.r_[heard, len(ticks)])
    firsts = np.cumsum([0, *map(len, spellings)])
    letters = firsts + np.array([*(spelling[0] == " " for spelling in spellings), False])
    times = _without_pauses(bounds[firsts], bounds[letters], quiet) * TICK / RATE
    return [(start, end) for start, end in times.tolist()]


def _spelling(word: str) -> str:
    """Never empty. The space before a word takes its onset."""
    letters = _OUTER_MARKS.sub("", " ".join(word.encode(errors="ignore").decode().split()))
    return letters if is_unspaced(letters[:1]) else f" {letters}"


def _character_bounds(
    ticks: Samples, is_quiet: np.ndarray, text: list[_Character], attend: Attend, max_tokens: int
) -> np.ndarray:
    """The tick at which each character starts, and then that at which the last ends."""
    bounds: list[int] = []
    tick = 0
    while (left := len(text) - len(bounds)) < len(ticks) - tick:
        given = _fitting(text[len(bounds) : len(bounds) + max_tokens], max_tokens)
        is_all_text, is_all_audio = len(given) == left, len(ticks) - tick <= _TICKS
        window = slice(tick, tick + _TICKS)
        attention = attend(ticks[window].ravel(), [token for character in given for token in character.tokens])
        scores = _scores(attention, given, is_quiet[window])
        starts = monotonic_starts(scores, reaching=left - 1 if is_all_text and is_all_audio else 0)[:-1]
        trusted = len(given) if is_all_text else int(len(given) * _TRUSTED)
        if not is_all_audio:
            trusted = min(trusted, int(np.searchsorted(starts, _TICKS * _TRUSTED)))
        if trusted == left:
            return np.concatenate([bounds, tick + starts])
        # The next window had better open with a whole word.
        kept = next((n for n in range(trusted, trusted // 2, -1) if given[n].is_gap), max(trusted, 1))
        bounds += (tick + starts[:kept]).tolist()
        tick += int(starts[kept])
    # Nobody speaks a character in every tick, so what is left is not this text's speech.
    return np.concatenate([bounds, np.linspace(tick, len(ticks), left + 1)])


def _fitting(text: list[_Character], max_tokens: int) -> list[_Character]:
    return text[: np.searchsorted(np.cumsum([len(character.tokens) for character in text]), max_tokens, "right")]


def _scores(attention: Scores, text: list[_Character], is_quiet: np.ndarray) -> Scores:
    """A row for each character, one for the text's end, and one for the audio after it, which nothing attends to."""
    edges = itertools.pairwise(np.cumsum([0, *(len(character.tokens) for character in text), 1]))
    rows = [attention[first:last].mean(axis=0) for first, last in edges]
    scores: Scores = np.log(np.stack([*rows, np.full(attention.shape[1], _UNHEEDED)]) + _UNHEEDED)
    is_letter = np.array([*(not character.is_gap for character in text), False, False])
    scores[:, is_quiet] = np.log(_UNHEEDED) * (1 + is_letter[:, None])
    return scores


def _without_pauses(bounds: np.ndarray, letters: np.ndarray, quiet: list[tuple[int, int]]) -> np.ndarray:
    """(words, 2). The space between words that is nearest to each pause opens to let it in.

    The spaces run from `bounds` to `letters`; the first is before all words, and the last after them.
    """
    edges = np.stack([bounds, bounds], axis=1)  # where one word ends, and where the next starts
    for start, end in quiet:
        near = slice(np.searchsorted(letters, start - _NEAR_PAUSE), np.searchsorted(bounds, end + _NEAR_PAUSE, "right"))
        if near.start < near.stop:
            middle = (start + end) / 2
            nearest = near.start + np.abs(np.clip(middle, bounds[near], letters[near]) - middle).argmin()
            is_open = edges[nearest, 0] < edges[nearest, 1]  # as around a breath
            edges[nearest] = edges[nearest, 0] if is_open else start, end
    return np.maximum.accumulate(edges.ravel()[1:-1]).reshape(-1, 2)
