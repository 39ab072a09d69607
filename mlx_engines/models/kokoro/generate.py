"""Token ids to audio. Every stage sees a whole segment, so its chunks come when all of it has been computed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Samples
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Alignment, Chunk, Event, Progress
from mlx_engines.contract.job import Job
from mlx_engines.errors import InputError
from mlx_engines.models.kokoro.model import Kokoro
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.streaming import chunk_spans
from mlx_engines.runtime import stages

_MAX_FRAMES = 12_000  # five minutes, which is twice the longest piece at the lowest speed
_CUT_AFTER = ("!.?…", ":;", ",—", " ")  # best first


@dataclass(frozen=True)
class _Piece:
    """As much of a segment as the network takes at once."""

    ids: mx.array
    timbre: mx.array
    style: mx.array
    states: mx.array
    frames: np.ndarray  # of each token


class KokoroEngine:
    def __init__(self, model: Kokoro, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.vocabulary_size = model.text.embedding.rows

    def generate(self, job: Job) -> Iterator[Event]:
        pieces = []
        for span in split(job.tokens.phonemes, self.model.most_phonemes):
            pieces.append(self._plan(job, job.tokens.ids[1:-1][span]))
            yield Progress("durations")
        yield Alignment(tuple((_token_ends(pieces) * self.model.samples_in_a_frame).tolist()))
        sizes = (frames * self.model.samples_in_a_frame for frames in job.request.chunk_sizes())
        for piece, key in zip(pieces, mx.random.split(job.key, len(pieces)), strict=True):
            for result in self._decode(piece, key):
                mx.eval(result)
                stages.ended("vocoder")
                yield Progress("vocoder")
            samples = _finite(np.array(result[0]))
            for span, _ in chunk_spans(len(samples), sizes):
                yield Chunk(samples[span])

    def _plan(self, job: Job, phonemes: Sequence[int]) -> _Piece:
        model = self.model
        ids = mx.array([[0, *phonemes, 0]], mx.int32)
        timbre, style = model.style(job.voice.blend or [(job.voice.speaker, 1.0)], len(phonemes))
        states = model.prosody(model.bert(ids), style)
        frames = whole_frames(np.array(model.durations(states)[0] / job.request.options.get("speed", 1.0)))
        stages.ended("durations")
        return _Piece(ids, timbre, style, states, frames)

    def _decode(self, piece: _Piece, key: mx.array) -> Iterator[mx.array]:
        model, dtype = self.model, self.model.decoder.text_proj.dtype
        token_of_frame = mx.array(np.repeat(np.arange(len(piece.frames), dtype=np.int32), piece.frames))
        pitch, energy = model.contours(piece.states[:, token_of_frame], piece.style)
        stages.ended("contours", pitch, energy)
        spectrum = model.source.excitation(pitch, key)
        stages.ended("source", spectrum)
        text = model.text(piece.ids).astype(dtype)[:, token_of_frame]
        latents = model.decoder(text, pitch, energy, piece.timbre.astype(dtype)).astype(mx.float32)
        stages.ended("decoder", latents)
        yield latents
        yield from model.vocoder.steps(latents, spectrum, piece.timbre)


def split(phonemes: str, most: int) -> Iterator[slice]:
    """Runs of at most `most` phonemes, cut after the best kind of mark that the second half of each has."""
    start = 0
    while len(phonemes) - start > most:
        ends = range(start + most, start + most // 2, -1)
        end = next((end for marks in _CUT_AFTER for end in ends if phonemes[end - 1] in marks), ends[0])
        yield slice(start, end)
        start = end
    yield slice(start, None)


def whole_frames(durations: np.ndarray) -> np.ndarray:
    frames: np.ndarray = np.maximum(durations.round(), 1)
    if not frames.sum() <= _MAX_FRAMES:
        raise InputError("the voice predicted impossible durations; raise the speed, or check the voice's file")
    return frames.astype(np.int32)


def _token_ends(pieces: Sequence[_Piece]) -> np.ndarray:
    """In frames. The silence at a cut counts towards the token before it."""
    ends = np.concatenate([piece.frames for piece in pieces]).cumsum()
    later_starts = np.cumsum([len(piece.frames) for piece in pieces[:-1]], dtype=int)
    return np.delete(ends, np.concatenate([later_starts - 2, later_starts - 1]))


def _finite(samples: Samples) -> Samples:
    if not np.isfinite(samples).all():
        raise InputError("the voice gave samples that are not numbers; try dtype float32, or check the voice's file")
    return samples
