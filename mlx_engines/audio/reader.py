"""Audio in: any file to mono float32, whole or block by block, and from one rate to another."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from mlx_engines.audio.chunks import MIN_RATE
from mlx_engines.audio.clip import Audio, Samples
from mlx_engines.audio.downmix import Downmix
from mlx_engines.audio.source import Source as Source
from mlx_engines.audio.source import Unreadable, seekable_file, too_long
from mlx_engines.errors import InputError
from mlx_engines.notices import warn

if TYPE_CHECKING:
    from mlx_engines.audio.decoder import Decoder

_MAX_RATE = 768_000
_BLOCK_VALUES = 2**18
_MAX_PEAK = 8  # a hot mix passes full scale, but not by 18 dB


def read_audio(source: Source, *, max_seconds: float | None = None) -> Audio:
    """A path or a binary file as mono samples at their own rate. Audio longer than `max_seconds` is refused."""
    blocks = list(read_blocks(source, max_seconds=max_seconds))
    return Audio(np.concatenate([block.samples for block in blocks]), blocks[0].sample_rate)


def read_blocks(source: Source, *, max_seconds: float | None = None) -> Generator[Audio, None, None]:
    """`read_audio` in constant memory: one block or more, each of about a second at most."""
    from mlx_engines.audio.decoder import Decoder  # FFmpeg is slow to load, and speaking does not need it

    if max_seconds is not None and not max_seconds > 0:
        raise InputError(f"max_seconds must be above 0, not {max_seconds!r}")
    limit = float("inf") if max_seconds is None else max_seconds
    label = os.fspath(source) if isinstance(source, str | os.PathLike) else "the audio"
    try:
        with seekable_file(source, limit) as file:
            decoder = Decoder(file)
            if max_seconds is not None and decoder.outlasts(limit):
                raise too_long(limit)
            peak = _peak(decoder, limit) if decoder.holds_floats() else 1
            if peak > _MAX_PEAK:
                warn(f"{label} has float samples up to {peak:.0f}, where full scale is 1; they are scaled down")
            with closing(_mono(decoder, limit)) as blocks:
                for block in _at_first_rate(blocks):
                    yield Audio(block.samples / np.float32(peak), block.sample_rate) if peak > _MAX_PEAK else block
            if loss := decoder.losses.describe():
                warn(f"{label} {loss}")
    except (Unreadable, OSError) as error:
        raise InputError(f"cannot read {label}: {getattr(error, 'strerror', None) or error}") from error


def _peak(decoder: "Decoder", limit: float) -> float:
    return max(float(np.abs(block.samples).max()) for block in _mono(decoder, limit))


def _mono(decoder: "Decoder", limit: float) -> Generator[Audio, None, None]:
    seconds = 0.0
    with closing(decoder.frames()) as frames:
        for (rate, channels), part in groupby(frames, lambda frame: (frame[1], frame[0].shape[1])):
            if not MIN_RATE <= rate <= _MAX_RATE:
                raise Unreadable(f"its sample rate, {rate} Hz, is outside {MIN_RATE} to {_MAX_RATE} Hz")
            downmix, count = Downmix(), 0
            for block in _in_blocks((samples for samples, _ in part), min(rate, _BLOCK_VALUES // channels)):
                count += len(block)
                if count > (limit - seconds) * rate:
                    raise too_long(limit)
                if not np.isfinite(block).all():
                    raise Unreadable("it holds NaN or infinite samples; export it again")
                yield Audio(downmix(block), rate)
            seconds += count / rate
    if not seconds:
        cause = "it is damaged, or cut short before any sound" if decoder.losses.damaged else "it holds no samples"
        raise Unreadable(f"{cause}; record or export it again")


def _in_blocks(frames: Iterable[Samples], size: int) -> Iterator[Samples]:
    held: list[Samples] = []
    count = 0
    for frame in frames:
        held.append(frame)
        count += len(frame)
        if count >= size:
            joined = np.concatenate(held)
            whole = count - count % size
            yield from np.split(joined[:whole], whole // size)
            held, count = [joined[whole:]], count - whole
    if count:
        yield np.concatenate(held)


def _at_first_rate(blocks: Iterable[Audio]) -> Iterator[Audio]:
    """The parts of a joined file may differ in rate."""
    first = 0
    for rate, part in groupby(blocks, lambda block: block.sample_rate):
        first = first or rate
        yield from resample_blocks(part, first)


def resample(audio: Audio, rate: int) -> Audio:
    if audio.sample_rate == rate:
        return audio
    import soxr

    return Audio(soxr.resample(np.asarray(audio.samples, np.float32), audio.sample_rate, rate), rate)


def resample_blocks(blocks: Iterable[Audio], rate: int) -> Generator[Audio, None, None]:
    """`resample`, for consecutive blocks of one rate. A block that comes out may be empty."""
    import soxr

    stream = None
    try:
        for block in blocks:
            if block.sample_rate == rate:
                yield block
                continue
            stream = stream or soxr.ResampleStream(block.sample_rate, rate, 1)
            yield Audio(stream.resample_chunk(np.asarray(block.samples, np.float32)), rate)
        if stream is not None:
            yield Audio(stream.resample_chunk(np.zeros(0, np.float32), last=True), rate)
    finally:
        stream = None  # soxr complains at exit if a traceback has kept one alive
