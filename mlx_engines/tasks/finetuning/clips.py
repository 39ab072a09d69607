"""An entry of the user's data, read and checked, as a recipe takes it."""

from functools import reduce

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.spec import EngineSpec, Family
from mlx_engines.contract.training import Clip, SpokenClip, Training
from mlx_engines.errors import InputError
from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.g2p.text.joining import join_segments
from mlx_engines.options import match_language, some_languages
from mlx_engines.synthesis.role import Model, Role
from mlx_engines.synthesis.voices.clips import read_references
from mlx_engines.tasks.finetuning.sources import Entry

_NO_LIMIT = 10**6  # characters in a segment


class ClipReader:
    def __init__(self, family: Family, bundle: Bundle, training: Training) -> None:
        self._bundle, self._training = bundle, training
        self._spec = family if isinstance(family, EngineSpec) else None
        self._tokenizer = self._spec.tokenizer.load()(bundle) if self._spec else None

    def read(self, entry: Entry) -> Clip:
        """An `InputError` says why it is left out."""
        tag = language_tag(entry.language, self._bundle)
        (reference,) = read_references(entry.path, entry.text)
        audio, text = reference.audio, reference.text or ""
        least, most = self._training.min_seconds, self._training.max_seconds
        if not least <= audio.duration <= most:
            raise InputError(
                f"it has {audio.duration:.1f} s of sound, and this model trains on {least:g} to {most:g} s"
            )
        if self._spec is None or self._tokenizer is None:
            return Clip(audio, text, tag, names_language=entry.language is not None)
        role = Role.of(Model(self._spec, self._bundle, self._tokenizer), {"language": entry.language, "seed": 0})
        request = role.request
        front_end = FrontEnd(request.locale, max_chars=_NO_LIMIT, tags=self._spec.tags)
        segments = [*front_end.feed(text), *front_end.finish()]
        spoken = [segment for segment in segments if segment.parts]
        parts = reduce(join_segments, spoken).parts if spoken else ()
        tokens = role.encode(parts)
        lost = "".join([*tokens.unspoken, *(piece for segment in segments for piece in segment.unspoken)])
        if not tokens.ids or any(map(str.isalnum, lost)):
            raise InputError(f"this model cannot say {lost or text!r:.40} in {tag}")
        return SpokenClip(audio, text, tag, tokens, request, names_language=request.names_language)


def language_tag(language: str | None, bundle: Bundle) -> str:
    offered = bundle.manifest.languages
    tag = offered[0] if language is None else match_language(language, offered)
    if tag is None:
        raise InputError(f"{bundle.manifest.variant} has no language {language!r:.40}, only {some_languages(offered)}")
    return tag
