"""Speaking and editing. The flow attends to all its frames, so it finishes a segment first; Vocos streams."""

from collections.abc import Generator, Iterator, Sequence

import mlx.core as mx
import numpy as np

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.editing import EditJob
from mlx_engines.contract.events import Chunk, Event, Progress
from mlx_engines.contract.job import Job, Reference, Request
from mlx_engines.errors import InputError
from mlx_engines.g2p.models.f5_tts import SizedTokens, load
from mlx_engines.generation.chunks import stream_latents
from mlx_engines.models.f5_tts.config import Options
from mlx_engines.models.f5_tts.duration import Pace, pieces
from mlx_engines.models.f5_tts.features import level, log_mel, with_pause
from mlx_engines.models.f5_tts.model import F5TTS
from mlx_engines.models.f5_tts.sampling import solve
from mlx_engines.models.f5_tts.text import encode_transcript, encode_whole
from mlx_engines.nn.compute import Compute
from mlx_engines.runtime import stages


class F5Engine:
    def __init__(self, model: F5TTS, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.languages = bundle.manifest.languages
        self.tokenizer = load(bundle)
        self.vocabulary_size = model.text_embedding.tokens.rows - 1
        if len(self.tokenizer.tokens) > self.vocabulary_size:  # MLX does not check a transcript's ids
            raise bundle.damaged("its tokenizer gives ids that its model lacks")

    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        clip = with_pause(references[0].audio)
        return {"mel": log_mel(clip, self.model.config, self.model.bands), "level": mx.array(level(clip))}

    def generate(self, job: Job) -> Iterator[Event]:
        assert isinstance(job.tokens, SizedTokens)
        request, clip = job.request, job.voice.conditioning["mel"]
        transcript = encode_transcript(self.tokenizer, job.voice.references[0].text or "", request, self.languages)
        hops = clip.shape[1] - 1
        if len(transcript.ids) > hops:
            raise InputError("the transcript is too long for the voice sample; give only the words that are said in it")
        pace = Pace(hops, sum(transcript.sizes), Options(**request.options).speed, self.model.config.frame_rate)
        tokens = [self.tokenizer.tokens[token] for token in job.tokens.ids]
        spans = list(pieces(tokens, job.tokens.sizes, pace))
        for span, key in zip(spans, mx.random.split(job.key, len(spans)), strict=True):
            ids = self._after(transcript.ids, job.tokens.ids[span])
            frames = max(hops + min(pace.frames(sum(job.tokens.sizes[span])), pace.room()), len(ids) + 1)
            known = mx.pad(clip, [(0, 0), (0, frames - clip.shape[1]), (0, 0)])
            mel = yield from self._filled(known, np.arange(frames) < clip.shape[1], ids, request, key)
            yield from self._sound(mel[:, hops:], job.voice.conditioning["level"], request)

    def edit(self, job: EditJob) -> Iterator[Event]:
        """Frames are replaced, not samples, so that no window straddles a cut."""
        config = self.model.config
        ids = encode_whole(self.tokenizer, job.text, job.request).ids
        original = log_mel(job.recording, config, self.model.bands)
        sources: list[int] = []  # for each frame, the recording's that it keeps, or -1
        done = 0
        for span in job.spans:
            start, end, new = (round(time * config.sample_rate / config.hop_length) for time in span)
            sources += [*range(done, min(start, original.shape[1])), *[-1] * new]
            done = end
        sources += [*range(done, original.shape[1]), -1]  # upstream always generates one more
        if len(ids) >= len(sources):
            seconds = len(sources) / config.frame_rate
            raise InputError(f"the text is too long for {seconds:.1f} s of speech; give only the words of the result")
        is_known = np.greater_equal(sources, 0)
        known = original[:, mx.array(sources)] * mx.array(is_known)[:, None]
        mel = yield from self._filled(known, is_known, ids, job.request, job.key)
        yield from self._sound(mel, mx.array(level(job.recording)), job.request)

    def _after(self, transcript: Sequence[int], text: Sequence[int]) -> tuple[int, ...]:
        """Without a space before it, the first word is garbled."""
        space = self.tokenizer.space
        return (*transcript, *(() if space in (transcript[-1], text[0]) else (space,)), *text)

    def _filled(
        self, known: mx.array, is_known: np.ndarray, ids: Sequence[int], request: Request, key: mx.array
    ) -> Generator[Progress, None, mx.array]:
        for state in solve(self.model, known, ids, Options(**request.options), key):
            mx.eval(state)
            stages.ended("flow")
            yield Progress("flow")
        return mx.where(mx.array(is_known)[:, None], known, state)

    def _sound(self, mel: mx.array, gain: mx.array, request: Request) -> Iterator[Chunk]:
        vocoder = self.model.vocoder
        sizes = request.chunk_sizes(vocoder.lookahead)
        return map(Chunk, stream_latents(lambda span, carry: vocoder(mel[:, span], carry) * gain, mel.shape[1], sizes))
