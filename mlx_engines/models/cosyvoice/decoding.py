"""Speech tokens to chunks of audio, through the flow and the vocoder."""

import itertools
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping

import mlx.core as mx
import numpy as np

from mlx_engines.contract.events import Chunk, Event, Progress
from mlx_engines.contract.job import Request
from mlx_engines.generation.chunks import read_samples
from mlx_engines.models.cosyvoice.config import Options
from mlx_engines.models.cosyvoice.interpolating_flow import InterpolatingFlow
from mlx_engines.models.cosyvoice.model import CosyVoice
from mlx_engines.networks.s3.flow import at_speed
from mlx_engines.networks.s3.flow_stream import FlowStream
from mlx_engines.networks.s3.hift_stream import HiftStream
from mlx_engines.nn.streaming import chunk_spans
from mlx_engines.runtime import stages

# Chunks in each pass of the flow after the first. Longer passes are faster, and the audio so far covers their wait.
_FIRST_PASSES, _LATER_PASSES = (1, 2), 4
_FIRST_FRAMES, _MOST_FRAMES = 64, 256  # in one call of the vocoder

Conditioning = Mapping[str, mx.array]  # a clip's "tokens", "mel" and "speaker"


class VoiceFlows:
    """The flow's state after a voice's prompt. It takes some 200 MB for each second, so only the last is kept."""

    def __init__(self, model: CosyVoice) -> None:
        self._model = model
        self._kept: dict[Hashable, FlowStream] = {}

    def fork(self, key: Hashable, voice: Conditioning, options: Options) -> Generator[Progress, None, FlowStream]:
        flow = self._model.flow
        assert not isinstance(flow, InterpolatingFlow)
        prompt = np.array(voice["tokens"][0]).tolist(), voice["mel"], voice["speaker"]
        if options.full_attention:
            return FlowStream(flow, *prompt, chunk=None, steps=options.steps)
        if (stream := self._kept.get((key, options.steps))) is None:
            self._kept = {}
            stream = FlowStream(flow, *prompt, chunk=self._model.config.flow_chunk, steps=options.steps)
            yield from _solved(stream.solve(), "voice")
            self._kept = {(key, options.steps): stream}
        return stream.fork()


class SegmentDecoder:
    """Is given a segment's tokens as they come.

    The vocoder integrates its pitch, and with it any rounding. So the work is cut in the same places whatever chunks
    were asked for and however the tokens arrive, and a stream has the very samples of whole synthesis.
    """

    def __init__(
        self,
        model: CosyVoice,
        flows: VoiceFlows,
        voice_key: Hashable,
        voice: Conditioning,
        request: Request,
        options: Options,
        key: mx.array,
    ) -> None:
        self._model, self._voice, self._options = model, voice, options
        self._fork = lambda: flows.fork(voice_key, voice, options)
        self._flow_key, source_key = mx.random.split(key)
        self._sound = HiftStream(model.vocoder, source_key)
        self._chunk_sizes = request.chunk_sizes()
        self._flow: FlowStream | None = None
        self._pushed = 0
        self._passes: Iterator[int] = iter(())
        chunk, flow = model.config.flow_chunk, model.flow
        if chunk and not isinstance(flow, InterpolatingFlow) and not options.full_attention and options.speed == 1:
            self._passes = (end + flow.lookahead for end in _pass_ends(voice["tokens"].shape[1], chunk))
        self._needed = next(self._passes, None)  # tokens, for the next pass

    def advance(self, speech: list[int]) -> Iterator[Event]:
        """The audio that these tokens so far complete."""
        while self._needed is not None and len(speech) >= self._needed:
            mel = yield from self._solve(speech[: self._needed], final=False)
            self._needed = next(self._passes)
            yield from self._vocode(mel, final=False)

    def finish(self, speech: list[int]) -> Iterator[Event]:
        yield from self.advance(speech)
        if isinstance(self._model.flow, InterpolatingFlow):
            mel = yield from self._solve_whole(self._model.flow, speech)
        else:
            mel = yield from self._solve(speech, final=True)
        mel = mel if self._options.speed == 1 else at_speed(mel, self._options.speed)
        sizes = itertools.repeat(_MOST_FRAMES)
        for span, final in chunk_spans(
            mel.shape[1], sizes if self._needed else itertools.chain([_FIRST_FRAMES], sizes)
        ):
            yield from self._vocode(mel[:, span], final=final)

    def _solve(self, speech: list[int], *, final: bool) -> Generator[Progress, None, mx.array]:
        if self._flow is None:  # not before its turn, since a segment that starts early would hold its cache
            self._flow = yield from self._fork()
        self._flow.push(speech[self._pushed :])
        self._pushed = len(speech)
        return (yield from _solved(self._flow.solve(final=final), "flow"))

    def _solve_whole(self, flow: InterpolatingFlow, speech: list[int]) -> Generator[Progress, None, mx.array]:
        voice = self._voice
        conditions = flow.conditions(voice["tokens"], mx.array([speech], mx.int32), voice["mel"], voice["speaker"])
        mel = yield from _solved(flow.solve(conditions, self._options.steps, [self._flow_key]), "flow")
        return mel[:, voice["mel"].shape[1] :]

    def _vocode(self, mel: mx.array, *, final: bool) -> Iterator[Chunk]:
        samples = read_samples(self._sound.push(mel, final=final), self._sound.carry, "vocoder")
        while len(samples):
            size = next(self._chunk_sizes) * self._model.vocoder.hop
            yield Chunk(samples[:size])
            samples = samples[size:]


def _pass_ends(prompt: int, chunk: int) -> Iterator[int]:
    """In tokens of speech. The flow's chunks count from the prompt's start, and the first pass is worth playing."""
    first = chunk // 2 + -(prompt + chunk // 2) % chunk
    sizes = itertools.chain(_FIRST_PASSES, itertools.repeat(_LATER_PASSES))
    return itertools.accumulate((size * chunk for size in sizes), initial=first)


def _solved(states: Iterable[mx.array], stage: str) -> Generator[Progress, None, mx.array]:
    """The last of a solver's states."""
    state = mx.zeros((1, 0, 0))
    for state in states:
        mx.eval(state)
        stages.ended(stage)
        yield Progress(stage)
    return state
