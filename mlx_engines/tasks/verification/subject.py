"""The model under test, with a voice that it accepts, and the Whisper that listens to it."""

from collections.abc import Mapping
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.spec import EngineSpec
from mlx_engines.errors import DownloadError, InputError
from mlx_engines.loading.resolve import PathLike
from mlx_engines.synthesis.tts import TTS, load
from mlx_engines.tasks.verification.report import NotRun, compute_path
from mlx_engines.tasks.verification.sentences import REFERENCE, sentence_for
from mlx_engines.transcription.recognizer import Recognizer, load_recognizer

_INSTRUCTION = "A calm adult voice that speaks clearly."


class Subject:
    def __init__(
        self, spec: EngineSpec, bundle: Bundle, device: str, language: str, options: Mapping[str, Any], scratch: Path
    ) -> None:
        self.spec, self.bundle, self.device, self.language = spec, bundle, device, language
        self.options = {name: value for name, value in options.items() if value is not None}
        self.chose_voice = any(name in self.options for name in ("voice", "voice_sample", "instruct"))
        self.voice = "as given" if self.chose_voice else "the model's default"
        # Any model can try Latin letters; comparing samples does not need them to make sense.
        self.sentence = sentence_for(language) or sentence_for("en") or ""
        self.packed: bool | None = None  # the usual form, when it is not the device's own
        self.dtype: str | None = None  # likewise
        self._scratch = scratch
        self._loaded: tuple[object, TTS] | None = None

    def tts(
        self, device: str | None = None, packed: bool | None = None, engine: str | None = None, *, exact: bool = False
    ) -> TTS:
        """One form is held at a time, since a large model may not fit twice. An `exact` one runs in float32."""
        device, packed = device or self.device, self.packed if packed is None else packed
        on_gpu = compute_path(device) == "gpu"
        dtype = "float32" if exact and on_gpu and self.bundle.manifest.quantize == "fp16" else self.dtype
        form = (engine or self.spec.name, device, on_gpu if packed is None else packed, dtype)
        if self._loaded is None or self._loaded[0] != form:
            self.unload()
            self._loaded = form, load(form[0], model=self.bundle.path, device=device, packed=form[2], dtype=dtype)
        return self._loaded[1]

    def unload(self) -> None:
        self._loaded = None

    def find_voice(self) -> None:
        """A model with no voice of its own is given a clip, or else a description. Bad options are refused."""
        try:
            self._try({})
        except InputError as refusal:
            if self.chose_voice:
                raise
            try:
                voice, name = self.cloned(), "cloned from Piper's default"
            except NotRun:
                voice, name = {"instruct": _INSTRUCTION}, "from a description"
            try:
                self._try(voice)
            except InputError:
                raise refusal from None
            self.options, self.voice = self.options | voice, name

    def _try(self, voice: dict[str, Any]) -> None:
        self.tts().stream(self.sentence, **self.options | voice, language=self.language).close()

    def cloned(self, speed: float = 1.0) -> dict[str, Any]:
        """The options that clone Piper's default voice as it says `REFERENCE`."""
        try:
            limits = self.spec.cloning(self.bundle) if self.spec.cloning else None
        except InputError:
            limits = None
        if limits is None:
            raise NotRun("this model does not clone")
        path = self._scratch / f"reference-{speed}.wav"
        piper, text = load("piper"), REFERENCE
        while (clip := piper.synthesize(text, seed=0, speed=speed)).duration < limits.min_seconds + 0.5:
            text = f"The street is still quiet. {text}"
        clip.save(path)
        transcript = None if limits.transcript == "unused" else text
        return {"voice": None, "voice_sample": path, "voice_text": transcript}

    def say(self, text: str, **options: Any) -> Audio:
        return self.tts().synthesize(text, **self.settings(options))

    def opening(self, tts: TTS, text: str, seconds: float, **options: Any) -> Audio:
        """The start of a stream, which is then abandoned."""
        pieces, wanted = [], round(seconds * tts.sample_rate)
        with closing(tts.stream(text, **self.settings(options))) as chunks:
            for chunk in chunks:
                pieces.append(chunk.samples)
                if sum(map(len, pieces)) >= wanted:
                    break
        return Audio(np.concatenate([np.zeros(0, np.float32), *pieces])[:wanted], tts.sample_rate)

    def settings(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {"language": self.language, "seed": 1, **self.options, **options}


class Listener:
    def __init__(self, model: PathLike, device: str) -> None:
        self._model, self._device = model, device

    @cached_property
    def _loaded(self) -> Recognizer | DownloadError:
        try:
            return load_recognizer(self._model, device=self._device)
        except DownloadError as error:
            return error

    def ready_for(self, language: str) -> Recognizer:
        if isinstance(self._loaded, DownloadError):
            raise NotRun(f"{self._loaded}; --whisper names another")
        try:
            self._loaded.stream([], language=language).close()
        except InputError:
            raise NotRun(f"{self._loaded.name} does not know this language") from None
        return self._loaded

    def hear(self, audio: Audio, language: str) -> str:
        return self.ready_for(language).transcribe(audio, language=language).text
