"""Text to audio: the pipeline that every engine runs in."""

from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from mlx_engines.audio.clip import Audio
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.spec import EngineSpec
from mlx_engines.loading.cache import open_voice
from mlx_engines.loading.coreml.store import packages_folder
from mlx_engines.loading.resolve import PathLike
from mlx_engines.options import check_device_name
from mlx_engines.runtime import worker
from mlx_engines.synthesis import request
from mlx_engines.synthesis.script import Line, Script, Text, fragments_of
from mlx_engines.synthesis.utterance import Utterance
from mlx_engines.synthesis.voices.conditioning import Conditioner

if TYPE_CHECKING:
    from mlx_engines.synthesis.speaker import Model


class TTS:
    """A loaded model; `load` makes one. It holds weights only, so any number of streams and threads may share it."""

    def __init__(self, spec: EngineSpec, bundle: Bundle, model: "Model", language: str | None) -> None:
        self.engine = spec.info
        self.name = bundle.manifest.variant
        self.path = bundle.path
        self.sample_rate = bundle.manifest.sample_rate
        self.voices = bundle.manifest.voices
        self.languages = bundle.manifest.languages
        self._spec, self._bundle, self._model = spec, bundle, model
        self._language = language
        self._conditioner = Conditioner(model)
        self._tokenizer = spec.tokenizer.load()(bundle)

    def synthesize(self, text: Text, **options: Any) -> Audio:
        """The stream, joined. It takes the same options."""
        utterance = self._begin(options, in_blocks=True)
        return utterance.joined(utterance.speak(utterance.script.read(text)))

    def stream(self, text: Text, **options: Any) -> Generator[Audio, None, None]:
        """Chunks of speech for a string, or for fragments that are still being written.

        Every engine takes `voice`, `language`, `seed`, `normalize`, `prephonemized`, `lexicon`, `pause`,
        `sample_rate`, `first_chunk`, `chunk` and `cancel` (an event that ends the stream). Those that clone take
        `voice_sample` and `voice_text`, and `engine.options` lists the rest. Options are checked at once.
        """
        utterance = self._begin(options)
        return utterance.speak(utterance.script.read(fragments_of(text)))

    def astream(self, text: Text | AsyncIterable[str], **options: Any) -> AsyncGenerator[Audio, None]:
        """`stream`, without blocking the event loop. The fragments may come from an async iterable."""
        utterance = self._begin(options)
        fragments = text if isinstance(text, AsyncIterable) else fragments_of(text)

        async def chunks() -> AsyncGenerator[Audio, None]:
            if isinstance(fragments, AsyncIterable):
                async for fragment in fragments:
                    async for chunk in _off_the_loop(utterance, utterance.script.feed(fragment)):
                        yield chunk
                    if utterance.settings.cancel.is_set():
                        return
                rest = utterance.script.finish()
            else:
                rest = utterance.script.read(fragments)
            async for chunk in _off_the_loop(utterance, rest):
                yield chunk

        return chunks()

    def _begin(self, options: Mapping[str, Any], *, in_blocks: bool = False) -> Utterance:
        """`in_blocks` is for when nobody is waiting to listen."""
        defaults: dict[str, Any] = {"language": self._language}
        if in_blocks:
            defaults |= {"first_chunk": self.engine.block, "chunk": self.engine.block}
        given = {name: value for name, value in options.items() if value is not None}
        settings = request.resolve(self._spec, self._bundle, defaults | given)
        self._spec.check(self._bundle, settings)
        return Utterance(self._model, self._conditioner, settings, Script(self._spec, self._tokenizer, settings))


async def _off_the_loop(utterance: Utterance, lines: Iterable[Line]) -> AsyncGenerator[Audio, None]:
    import asyncio

    chunks = utterance.speak(lines)
    try:
        while (chunk := await asyncio.to_thread(lambda: next(chunks, None))) is not None:
            yield chunk
    except asyncio.CancelledError:
        utterance.settings.cancel.set()  # the thread that is left behind stops at its next step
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
) -> TTS:
    """Load an engine's default model, or `model`: a catalog name, a bundle or an upstream checkpoint.

    A model may be given alone, in the engine's place. `language` picks the default model, and is then the default
    for speaking. `device` is "gpu" or "cpu". `packed` keeps quantised matrices packed; by default, on a GPU.
    `accept_license` agrees to the licence of a restricted model, which is needed once before it is downloaded.
    """
    check_device_name(device)
    spec, bundle = open_voice(engine, model, quantize, language, accept_license)
    request.resolve(spec, bundle, {"language": language})
    return load_bundle(spec, bundle, language, device, packed=packed)


def load_bundle(spec: EngineSpec, bundle: Bundle, language: str | None, device: str | None, **form: bool | None) -> TTS:
    """`form` overrides fields of the device's best `Form`."""
    # Any export runs on the caller's thread, where it can be interrupted.
    packages = packages_folder(bundle) if spec.runs_packages else None

    def build() -> "Model":
        from mlx_engines.synthesis.speaker import Model

        return Model(spec, bundle, device, form, packages)

    return TTS(spec, bundle, worker.run(build), language)
