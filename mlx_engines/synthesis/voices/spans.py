"""Taking a clip out of a long recording."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

import numpy as np

from mlx_engines.audio.chunks import checked_samples
from mlx_engines.audio.clip import Audio
from mlx_engines.audio.reader import read_blocks
from mlx_engines.errors import InputError

Span = tuple[float, float]  # the start and the end, in seconds
_SLACK = 1  # seconds that a span may pass the end by, since players round a length


def checked_spans(given: Any, count: int, max_seconds: float) -> list[Span | None]:
    """From no span, one, or a list of them, for `count` recordings."""
    try:
        pairs = np.array(() if given is None else given, float, ndmin=2)
    except (TypeError, ValueError):
        pairs = np.zeros((1, 1))
    if not pairs.size:
        return [None] * count
    if pairs.shape[1:] != (2,):
        raise InputError(f"a span is a start and an end in seconds, as in (75, 84.5), not {given!r:.60}")
    if len(pairs) != count:
        raise InputError(f"there are {count} voice samples and {len(pairs)} spans; give one for each")
    for start, end in pairs.tolist():
        if not 0 < end - start <= max_seconds or start < 0:
            raise InputError(f"the span {start:g}-{end:g} must start at 0 or later, and last up to {max_seconds:g} s")
    return [(start, end) for start, end in pairs.tolist()]


def cut(sample: Any, span: Span, label: str) -> Audio:
    """Only the span is held in memory, and decoding stops at its end."""
    kept, position = [], 0
    with closing(_blocks(sample)) as blocks:
        for block in blocks:
            rate = block.sample_rate
            start, end = (round(min(seconds * rate, 2**62)) - position for seconds in span)
            if start < len(block.samples):
                kept.append(block.samples[max(start, 0) : end])
            position += len(block.samples)
            if end <= len(block.samples):
                break
    if not kept or span[1] > position / rate + _SLACK:
        raise InputError(f"the span {span[0]:g}-{span[1]:g} passes the end of {label}, at {position / rate:.1f} s")
    return Audio(np.concatenate(kept), rate)


def _blocks(sample: Any) -> Generator[Audio, None, None]:
    if isinstance(sample, Audio):
        yield Audio(checked_samples(sample, None), sample.sample_rate)
    else:
        yield from read_blocks(sample)
