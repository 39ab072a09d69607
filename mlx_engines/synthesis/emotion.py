"""A described emotion becomes eight weights. Its model is fetched when first needed, and loaded only while it reads."""

import os
import threading
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from types import MappingProxyType
from typing import TYPE_CHECKING

from mlx_engines.contract.job import Request
from mlx_engines.errors import InputError
from mlx_engines.loading.cache import open_bundle
from mlx_engines.models.indextts_emotion import scores
from mlx_engines.models.indextts_emotion.spec import FAMILY
from mlx_engines.notices import warn
from mlx_engines.runtime import worker

if TYPE_CHECKING:
    from mlx_engines.loading.build import Loaded
    from mlx_engines.models.indextts_emotion.generate import EmotionEngine

_VARIABLE = "MLX_ENGINES_EMOTION_MODEL"
_READING = threading.Lock()  # or each of a server's requests could load a copy


def with_described_emotion(request: Request, device: str | None) -> Request:
    if not (description := request.options.get("emotion_text", "").strip()):
        return request
    with _READING:
        weights = _weights(description, os.environ.get(_VARIABLE) or None, device)
    return replace(request, options=MappingProxyType({**request.options, "emotion": weights}))


@lru_cache(maxsize=256)
def _weights(description: str, model: str | None, device: str | None) -> tuple[float, ...]:
    try:
        _, bundle = open_bundle(FAMILY.name, model, None)
    except InputError as error:
        if model:
            raise InputError(f"{_VARIABLE} names no emotion model: {error}") from error
        # Accepting a licence while speaking covers only the model that speaks.
        raise InputError(
            f"{error}, to `speech models fetch {FAMILY.name}`; or set {_VARIABLE} to a copy of that model"
        ) from error

    def build() -> "Loaded[EmotionEngine]":
        from mlx_engines.loading.build import Loaded

        return Loaded(FAMILY, bundle, device, {})

    reader = worker.run(build)
    with closing(worker.iterate(reader.run(reader.engine.answer(description)))) as steps:
        *_, tokens = steps
    assert isinstance(tokens, list)
    answer = reader.engine.tokenizer.answer(tokens)
    if (weights := scores.weights(answer, description)) is None:
        warn(f"the emotion model found no emotion in {description!r:.60}, so the voice is calm; describe it otherwise")
    return weights or scores.CALM
