"""What a voice's name means, and the routes of `/v1/audio/voices`."""

import time
from typing import Any

from fastapi import UploadFile
from pydantic import BaseModel

import mlx_engines
from mlx_engines.cli.server.errors import ApiError
from mlx_engines.cli.server.service import Served, Service

OPENAI_VOICES = "alloy ash ballad cedar coral echo fable marin nova onyx sage shimmer verse".split()  # noqa: SIM905


class NewVoice(BaseModel):
    """`text` and `replace` are ours; the rest is OpenAI's."""

    name: str
    audio_sample: UploadFile
    text: str = ""
    replace: bool = False


def meanings(served: Served, language: str | None) -> dict[str, str | None]:
    """The names that stand for another voice, in lower case. None is the model's default."""
    taken = {name.casefold() for name in _names(served)}
    # Kokoro's namesakes, such as af_nova, are English. For another language its own voice is better.
    is_english = (language or "en").lower().startswith("en")
    namesakes = {name.partition("_")[2]: name for name in reversed(served.voices) if is_english}
    return {name: namesakes.get(name) for name in OPENAI_VOICES if name not in taken} | served.aliases


def listing(service: Service, model: str) -> dict[str, Any]:
    served = service.find(model)
    aliases = [alias for alias in service.policy.aliases if alias in service.find(model, alias).aliases]
    listed = [_describe(name) for name in dict.fromkeys([*aliases, *_names(served)])]
    # Open WebUI reads `voices`.
    body = {"object": "list", "model": served.name, "languages": served.languages, "data": listed, "voices": listed}
    if service.policy.manages_voices:
        body["saved"] = [_describe(voice.name) for voice in mlx_engines.list_voices()]
    return body


def add(voice: NewVoice) -> dict[str, Any]:
    if not voice.replace and _is_saved(voice.name):
        message = f"there is a voice {voice.name!r} already; choose another name, or send replace=true"
        raise ApiError(409, message, param="name", code="voice_exists")
    saved = mlx_engines.add_voice(voice.name, voice.audio_sample.file, text=voice.text or None, replace=voice.replace)
    return _describe(saved.name) | {"type": "audio_sample", "created_at": int(time.time())}


def remove(service: Service, name: str) -> dict[str, Any]:
    if aliases := [alias for alias, voice in service.policy.aliases.items() if voice.casefold() == name.casefold()]:
        raise ApiError(409, f"the server speaks {aliases[0]!r} with this voice; restart it without that --voice")
    try:
        mlx_engines.remove_voice(name)
    except mlx_engines.InputError as error:
        raise ApiError(404, str(error), code="voice_not_found") from error
    return {"id": name, "object": "audio.voice.deleted", "deleted": True}


def _is_saved(name: str) -> bool:
    return any(voice.name.casefold() == name.casefold() for voice in mlx_engines.list_voices())


def _names(served: Served) -> list[str]:
    return [*served.voices, *(voice.name for voice in (mlx_engines.list_voices() if served.engine.clones else ()))]


def _describe(name: str) -> dict[str, Any]:
    return {"id": name, "object": "audio.voice", "name": name}
