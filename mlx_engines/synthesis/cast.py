"""A cast's members as roles. All are checked here, before any weights are loaded."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from mlx_engines.bundles import catalog, voices
from mlx_engines.errors import InputError
from mlx_engines.loading import registry
from mlx_engines.loading.cache import open_voice
from mlx_engines.options import Speed, dtype_name, match_language
from mlx_engines.synthesis.cast_file import read_cast
from mlx_engines.synthesis.role import Model, Models, Role, naming_member
from mlx_engines.synthesis.tts import TTS, load_bundle

_LOADING = ("engine", "model", "quantize", "dtype")
_WHOLE_TEXTS = (
    *("normalize", "prephonemized", "direction", "code_blocks", "pause", "join_sentences", "timings", "aligner"),
    *("sample_rate", "batch_size", "cancel", "duration", "cast", "voice_aliases"),
)
_SHARED = (*_WHOLE_TEXTS, "seed", "speed", "lexicon", "transcriber")  # the caller's options that any model takes


class CastReader:
    """`kept` are the models of an earlier cast, which are not loaded again. `models` are this one's."""

    def __init__(self, lead: Role, kept: Models, device: str | None = None, *, in_blocks: bool = False) -> None:
        self._lead, self._kept, self._device, self._in_blocks = lead, kept, device, in_blocks
        self.models: Models = {}

    def members(self, cast: object) -> dict[str, Role]:
        if "duration" in self._lead.options:
            raise InputError("a duration is for a text in one voice; leave it or the cast out")
        members = {}
        for name, entry in read_cast(cast).items():
            with naming_member(name):
                members[name] = replace(self._member(entry), name=name)
        return members

    def _member(self, entry: Mapping[str, Any]) -> Role:
        if entry.keys() == {"voice"} and self._names_a_model(str(entry["voice"])):  # as a Piper voice does
            entry = {"model": entry["voice"]}
        lead, own = self._lead, {name: value for name, value in entry.items() if name not in _LOADING}
        if shared := [name for name in own if name in _WHOLE_TEXTS]:
            raise InputError(f"{shared[0]} is for the whole text; give it beside the cast")
        if "speed" in own:
            own["speed"] = min(max(Speed().parse(own["speed"]) * lead.speed, Speed.low), Speed.high)
        model = self._model(entry) if any(name in entry for name in _LOADING) else lead.model
        if model is lead.model:
            role = lead.changed(**own)
        else:
            options = {name: value for name, value in lead.options.items() if name in _SHARED}
            if self._in_blocks:
                options |= dict.fromkeys(("first_chunk", "chunk"), model.spec.info.block)
            if "language" in lead.options and match_language(lead.request.locale, model.bundle.manifest.languages):
                options["language"] = lead.request.locale
            role = Role.of(model, options | own)
            role.check()
        return replace(role, seed=role.request.seed) if "seed" in own else role

    def _names_a_model(self, name: str) -> bool:
        is_voice = name in self._lead.model.bundle.manifest.voices or voices.find(name)
        return not is_voice and bool(name in registry.SPECS or catalog.find(name))

    def _model(self, entry: Mapping[str, Any]) -> Model:
        engine, name, quantize, dtype = map(entry.get, _LOADING)
        if isinstance(name, TTS):
            tts = name
            return self.models.setdefault((tts,), Model(tts._spec, tts._bundle, tts._tokenizer, lambda: tts))
        if engine is None and name is None:
            raise InputError("quantize and dtype go with an engine or a model; name one")
        for key, value in (("engine", engine), ("model", name)):
            if not isinstance(value, str | os.PathLike | None):
                raise InputError(f"{key} must be a name or a path, not {value!r:.60}")
        language = entry.get("language", self._lead.options.get("language"))
        spec, bundle = open_voice(engine, name, quantize, language and str(language))
        own, dtype = self._lead.model, dtype_name(dtype)
        place = (spec.name, bundle.path.resolve(), dtype)
        if place == (own.spec.name, own.bundle.path.resolve(), None):
            return own
        if place not in self.models:
            load = cache(partial(load_bundle, spec, bundle, None, self._device, dtype))
            self.models[place] = self._kept.get(place) or Model(spec, bundle, spec.tokenizer.load()(bundle), load)
        return self.models[place]
