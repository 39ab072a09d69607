"""A model with a voice and a request: what speaks some of a text's lines. Making one loads no weights."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import regex

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.job import Request, Voice
from mlx_engines.contract.spec import EngineSpec
from mlx_engines.errors import InputError
from mlx_engines.g2p.text.direction.cues import Style
from mlx_engines.g2p.types import Part, Span, Tokenizer, Tokens, Word
from mlx_engines.synthesis.request import resolve

if TYPE_CHECKING:
    from mlx_engines.synthesis.tts import TTS

_DENSE_SCRIPTS = ("zh", "yue", "ja", "ko")  # a character takes about three times as long to say
_VOICE_OPTIONS = ("voice", "voice_sample", "voice_text")


@dataclass(frozen=True, eq=False)
class Model:
    spec: EngineSpec
    bundle: Bundle
    tokenizer: Tokenizer
    load: "Callable[[], TTS] | None" = None  # None for the model that was called


Models = dict[tuple[object, ...], Model]


@dataclass(frozen=True)
class SpokenWord:
    source: str
    span: Span
    parts: tuple[Part, ...]
    spoken: str  # its parts as text, with the source in place of given phonemes


@dataclass(frozen=True, eq=False)
class Role:
    model: Model
    options: Mapping[str, Any]  # that gave the request and the voice, with files already read
    request: Request
    voice: Voice
    name: str | None = None  # None for the caller's own
    seed: int | None = None  # its own, in place of the text's

    @staticmethod
    def of(model: Model, options: Mapping[str, Any]) -> "Role":
        request, voice, _ = resolve(model.spec, model.bundle, options)
        given = {name: value for name, value in options.items() if value is not None}
        return Role(model, {**given, **request.options, **_read(request, given)}, request, voice)

    def changed(self, **changes: Any) -> "Role":
        """With other options, which are checked."""
        keeps_voice = changes.keys().isdisjoint(_VOICE_OPTIONS)
        keeps_clips = keeps_voice and bool(self.voice.references)  # which are not read twice
        dropped = _VOICE_OPTIONS if keeps_clips or not keeps_voice else ()
        new = Role.of(self.model, {name: own for name, own in self.options.items() if name not in dropped} | changes)
        new = replace(new, voice=self.voice if keeps_clips else new.voice, name=self.name, seed=self.seed)
        new.check()
        return new

    def check(self) -> None:
        self.model.spec.check(self.model.bundle, self.request, self.voice)

    @property
    def speed(self) -> float:
        speed: float = self.options.get("speed", 1)
        return speed

    @property
    def silent_ids(self) -> frozenset[int]:
        return getattr(self.model.tokenizer, "silent_ids", frozenset())

    @cached_property
    def style(self) -> Style:
        spec, tokenizer, request = self.model.spec, self.model.tokenizer, self.request
        dense = request.language.partition("-")[0] in _DENSE_SCRIPTS and not request.prephonemized
        from_ipa = getattr(tokenizer, "from_ipa", lambda ipa, language: None)
        return Style(
            request.locale,
            spec.max_chars // 3 if dense else spec.max_chars,
            request.lexicon,
            spec.tags,
            getattr(tokenizer, "sentence_tags", None),
            lambda ipa: from_ipa(ipa, request.language),
        )

    def encode(self, parts: Sequence[Part]) -> Tokens:
        tokenizer, language = self.model.tokenizer, self.request.language
        # A tokenizer may finish normalisation, with what depends on its vocabulary.
        if self.request.normalize and (adapt := getattr(tokenizer, "adapt", None)):
            parts = adapt(parts, language)
        return tokenizer.encode(parts, language) if parts else Tokens((), "")

    def spoken_words(self, words: Sequence[Word]) -> list[SpokenWord]:
        """Without the engine's tags, and without what is only punctuation."""
        found = []
        for word in words:
            source, texts = word.source, [part for part in word.parts if isinstance(part, str)]
            spoken = "".join(texts) if len(texts) == len(word.parts) else source
            if tags := self.model.spec.tags:
                source, spoken = (regex.sub(tags, "", text) for text in (source, spoken))
            if any(char.isalnum() for char in spoken):
                found.append(SpokenWord(source.strip(), word.span, word.parts, spoken.strip()))
        return found


def _read(request: Request, given: Mapping[str, Any]) -> dict[str, Any]:
    speed = {"speed": float(given["speed"])} if "speed" in given else {}  # the request has it in two parts
    return speed | ({"lexicon": request.lexicon} if request.lexicon else {})


@contextmanager
def naming_member(member: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"the cast's {member!r}: {error}") from error
