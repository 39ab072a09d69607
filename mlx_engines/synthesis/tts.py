"""Text to audio: the pipeline that every engine runs in."""

import threading
from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.timeline import Timeline
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.job import UtteranceState
from mlx_engines.contract.spec import EngineSpec
from mlx_engines.errors import InputError
from mlx_engines.g2p.types import Delivery, Flush
from mlx_engines.loading.cache import open_voice
from mlx_engines.loading.resolve import PathLike
from mlx_engines.options import check_device_name, dtype_name
from mlx_engines.runtime import worker
from mlx_engines.synthesis.casting import cast_roles
from mlx_engines.synthesis.request import new_seed, resolve
from mlx_engines.synthesis.role import Model, Models
from mlx_engines.synthesis.script import Script
from mlx_engines.synthesis.speech_options import Clip, SpeechOptions
from mlx_engines.synthesis.text_input import Text, checked_text
from mlx_engines.synthesis.together import speak_together
from mlx_engines.synthesis.utterance import Utterance
from mlx_engines.synthesis.voices.conditioning import Conditioner

if TYPE_CHECKING:
    from mlx_engines.synthesis.speaker import Speaker
    from mlx_engines.transcription.recognizer import Recognizer

_BATCH_SIZE = 8
_ALIGNER = "whisper-base"


class TTS:
    """A loaded model; `load` makes one. It holds weights only, so any number of streams and threads may share it."""

    def __init__(self, spec: EngineSpec, bundle: Bundle, model: "Speaker", language: str | None) -> None:
        self.engine = spec.info
        self.name = bundle.manifest.variant
        self.path = bundle.path
        self.sample_rate = bundle.manifest.sample_rate
        self.dtype = model.dtype
        self.voices = bundle.manifest.voices
        self.languages = bundle.manifest.languages
        # What narration and the server use, unless there is a seed: in a batch, rounding can tip a sampled token.
        self.batch_size = _BATCH_SIZE if model.path == "gpu" and not spec.runs_packages else 1
        self._spec, self._bundle, self._model = spec, bundle, model
        self._language = language
        self._conditioner = Conditioner(model)
        self._batcher = model.new_batcher()
        self._tokenizer = spec.tokenizer.load()(bundle)
        self._cast_models: Models = {}  # those of the latest cast, which stay loaded

    def synthesize(self, text: Text, **options: Unpack[SpeechOptions]) -> Audio:
        """Speak a whole text. The result is what `stream` gives, joined.

        Args:
            text: A string, or an iterable of its fragments.
            **options: Those of `stream`.
        """
        utterance = self._begin(options, in_blocks=True)
        return utterance.joined(utterance.read_aloud(text))

    def synthesize_batch(self, texts: Iterable[Text], **options: Unpack[SpeechOptions]) -> list[Audio]:
        """Speak several texts together. Each result is what `synthesize` gives for that text and these options.

        Args:
            texts: Any number of texts. If one cannot be spoken, the error gives its index.
            **options: Those of `stream`. `batch_size` defaults to 8.
        """
        if isinstance(texts, str | bytes | bytearray | Mapping) or not isinstance(texts, Iterable):
            raise InputError(f"texts must be a list of texts, not {type(texts).__name__}; for one text, use synthesize")
        size = _BATCH_SIZE if options.get("batch_size") is None else options["batch_size"]
        first, texts = self._begin({**options, "batch_size": size}, in_blocks=True), list(texts)
        utterances = []
        for _ in texts:
            request = first.request if options.get("seed") is not None else replace(first.request, seed=new_seed())
            script = Script(first.script.casting)
            utterances.append(replace(first, request=request, state=UtteranceState(first.state.cancel), script=script))
        with self._model.resident():
            return speak_together(utterances, texts)

    def stream(self, text: Text, **options: Unpack[SpeechOptions]) -> Generator[Audio, None, None]:
        """Speak a text in chunks, starting with its first complete segment. Options are checked at once.

        Args:
            text: A string, or an iterable of fragments that may still be being written.
            voice: A speaker's name or number, or a saved voice's name.
            language: A tag such as "en" or "pt-BR".
            seed: Makes the audio repeatable on one device.
            normalize: Whether to read Markdown, numbers and abbreviations as a person would. Default: True.
            prephonemized: Whether the text is the model's own phonemes. Default: False.
            lexicon: Pronunciations of your own, as a path or a dict.
            direction: Whether to follow `[pause:2s]`, `[voice:NAME]` and SSML in the text. Default: True.
            cast: A file or a dict that gives names a model, a voice and options, for lines that start `NAME:`.
            voice_aliases: Other names by which `[voice:NAME]` and SSML may call the model's voices.
            code_blocks: Whether to "read", "skip" or "announce" fenced code. Default: "read".
            pause: Seconds of silence between sentences. Default: 0.2.
            join_sentences: Whether a paragraph's short sentences become one segment, with the model's own pauses.
                The text's first sentence stays alone. Default: False.
            timings: Whether the audio has its `words`, with their times. Default: False.
            aligner: Times a segment's words for an engine that does not, as `Recognizer.align` does. Default: Whisper.
            sample_rate: The rate to resample to. Default: the model's, or the highest of a cast's.
            first_chunk: Frames in a segment's first chunk.
            chunk: Frames in each later chunk.
            batch_size: The most segments to generate at once. Calls that give it and no seed share one batch.
                Default: 1.
            cancel: An event that ends the stream once it is set.
            voice_sample: A clip to clone, or several: paths, binary files or `Audio`.
            voice_text: What is said in each clip.
            transcriber: Gives the transcript of a clip that lacks one and needs one. Default: Whisper.
            **options: The engine's own, such as `temperature`. `self.engine.options` lists them. All have `speed`,
                from 0.25 to 4.

        Raises:
            InputError: For an option that is unknown, out of range, or beyond this engine.
        """
        return Timeline().placing(self._begin(options).read_aloud(checked_text(text)))

    def astream(
        self, text: Text | AsyncIterable[str | Flush], **options: Unpack[SpeechOptions]
    ) -> AsyncGenerator[Audio, None]:
        """`stream`, without blocking the event loop. Cancelling the task ends this stream alone.

        Args:
            text: A string, or an iterable or async iterable of its fragments.
            **options: Those of `stream`.
        """
        utterance, timeline = self._begin(options), Timeline()
        if not isinstance(text, AsyncIterable):
            return _off_the_loop(utterance, timeline.placing(utterance.read_aloud(checked_text(text))))

        async def chunks() -> AsyncGenerator[Audio, None]:
            with self._model.resident():
                async for fragment in text:
                    async for chunk in _off_the_loop(utterance, utterance.speak(utterance.script.feed(fragment))):
                        yield timeline.place(chunk)
                    if utterance.state.is_cancelled():
                        return
                async for chunk in _off_the_loop(utterance, utterance.speak(utterance.script.finish())):
                    yield timeline.place(chunk)

        return chunks()

    def edit(
        self, recording: Clip, text: str, spans: Iterable[Sequence[float]], **options: Unpack[SpeechOptions]
    ) -> Audio:
        """Replace words in a recording, in its own voice. The result is the whole recording.

        Args:
            recording: A path, a binary file or `Audio`.
            text: All that the result says, with the new words in place of the old.
            spans: What to speak anew: each is (start, end) or (start, end, length), in seconds. `length` is what the
                new words take, by default as long as the old. With 0 the span is cut out.
            **options: Those of `stream`, but for the voice, the speed, and those about sentences and chunks.

        Raises:
            InputError: For an engine that cannot edit, spans that overlap or miss the recording, or one too long.
        """
        language = options.get("language") or self._language
        from mlx_engines.synthesis.editing import edit

        return edit(self._spec, self._model, recording, text, spans, {**options, "language": language})

    def convert_voice(self, recording: Clip, **options: Unpack[SpeechOptions]) -> Audio:
        """Say a recording's words in another voice, with their timing.

        Args:
            recording: A path, a binary file or `Audio`, of at most an hour.
            **options: `voice` or `voice_sample`, and `speed`, `steps`, `seed`, `sample_rate` and `cancel`.

        Raises:
            InputError: For an engine that cannot convert a voice, or a recording that is silent or too long.
        """
        from mlx_engines.synthesis.voice_conversion import convert_voice

        return convert_voice(self._spec, self._model, self._conditioner, recording, options)

    def _begin(self, options: Mapping[str, Any], *, in_blocks: bool = False) -> Utterance:
        """`in_blocks` is for when nobody is waiting to listen."""
        defaults: dict[str, Any] = {"language": self._language}
        if in_blocks:
            defaults |= {"first_chunk": self.engine.block, "chunk": self.engine.block}
        given = {name: value for name, value in options.items() if value is not None}
        aligner = given.pop("aligner", self._align)
        model, device = Model(self._spec, self._bundle, self._tokenizer), self._model.device.type.name
        casting, self._cast_models = cast_roles(model, defaults | given, self._cast_models, device, in_blocks)
        if not casting.members:
            casting.check(Delivery())
        lead, request = casting.lead, casting.lead.request
        if casting.members and request.sample_rate is None:
            rates = (role.model.bundle.manifest.sample_rate for role in (lead, *casting.members.values()))
            request = replace(request, sample_rate=max(rates))
        if self._spec.runs_packages:  # they have room for one row
            request = replace(request, batch_size=1)
        # With a seed, the audio must not depend on what others ask for at the same time.
        is_shared = request.batch_size > 1 and "seed" not in given
        return Utterance(
            speaker=self._model,
            conditioner=self._conditioner,
            batcher=self._batcher if is_shared else self._model.new_batcher(),
            role=lead,
            request=request,
            voice=lead.voice,
            state=UtteranceState(given.get("cancel") or threading.Event()),
            script=Script(casting),
            aligner=aligner,
            live=not in_blocks,
        )

    def _align(self, audio: Audio, words: Sequence[str], language: str) -> list[tuple[float, float]]:
        return self._aligner.align(audio, words, language=language)

    @cached_property
    def _aligner(self) -> "Recognizer":
        from mlx_engines.transcription.recognizer import load_recognizer

        return load_recognizer(_ALIGNER)


async def _off_the_loop(utterance: Utterance, chunks: Iterator[Audio]) -> AsyncGenerator[Audio, None]:
    import asyncio

    try:
        while (chunk := await asyncio.to_thread(lambda: next(chunks, None))) is not None:
            yield chunk
    except asyncio.CancelledError:
        utterance.state.abandoned = True  # the thread that is left behind stops at its next step
        raise


def load(
    engine: PathLike | None = None,
    *,
    model: PathLike | None = None,
    quantize: str | None = None,
    language: str | None = None,
    device: str | None = None,
    packed: bool | None = None,
    accept_license: bool = False,
    dtype: str | None = None,
) -> TTS:
    """Load an engine's default model, or `model`: a catalog name, a bundle or an upstream checkpoint.

    A model may be given alone, in the engine's place. `language` picks the default model, and is then the default
    for speaking. `device` is "gpu" or "cpu". `packed` keeps quantised matrices packed; by default, on a GPU.
    `accept_license` agrees to the licence of a restricted model, which is needed once before it is downloaded.
    `dtype` is that of the activations: "float32", "float16" or "bfloat16". By default it is float32, but for an `fp16`
    bundle on a GPU, which runs in the half precision that suits its model.
    """
    check_device_name(device)
    dtype = dtype_name(dtype)
    spec, bundle = open_voice(engine, model, quantize, language, accept_license)
    resolve(spec, bundle, {"language": language})
    return load_bundle(spec, bundle, language, device, dtype, packed=packed)


def load_bundle(
    spec: EngineSpec,
    bundle: Bundle,
    language: str | None,
    device: str | None,
    dtype: str | None = None,
    **compute: bool | None,
) -> TTS:
    """`compute` overrides fields of the path's `Compute`."""
    packages = None
    if spec.runs_packages:
        from mlx_engines.loading.coreml.store import packages_folder

        if dtype not in (None, "float32"):
            raise InputError(f"{spec.name} cannot honour dtype: its precision is chosen when its packages are exported")
        dtype = "float32"
        # Any export runs on the caller's thread, where it can be interrupted.
        packages = packages_folder(bundle)

    def build() -> "Speaker":
        from mlx_engines.synthesis.speaker import Speaker

        return Speaker(spec, bundle, device, compute, packages, dtype)

    return TTS(spec, bundle, worker.run(build), language)
