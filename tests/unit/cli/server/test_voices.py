"""Voices by other names, and saved voices over HTTP."""

import io
import json
from types import SimpleNamespace

import openai
import pytest

import mlx_engines
from mlx_engines.cli.server import voices
from tests.unit.cli.server.clients import client, fetch, say

BRIEF = {"seed": 1, "options": {"max_frames": 2}}
pytestmark = [pytest.mark.usefixtures("library"), pytest.mark.filterwarnings("ignore:.*cut off")]


def listed(server, route="voices", key="voices"):
    return [entry["id"] for entry in json.loads(fetch(server, "GET", f"/v1/audio/{route}").data)[key]]


def test_voices_are_listed_and_openais_mean_the_default(start):
    server = start()
    assert listed(server) == listed(server, key="data") == ["ana", "bo", "7"]
    assert listed(server, "models", "models") == [*server.served]
    assert say(server, voice="nova", speed=1) == say(server, voice="ana") != say(server, voice={"id": "bo"})


def test_openais_names_mean_kokoros_namesakes_in_english():
    names = ("af_alloy", "af_heart", "af_nova", "am_echo", "bm_fable", "ef_dora")
    kokoro = SimpleNamespace(voices=names, aliases={"nova": "af_heart"}, engine=SimpleNamespace(clones=False))
    meant = {name: voice for name, voice in voices.meanings(kokoro, None).items() if voice}
    assert meant == {"alloy": "af_alloy", "echo": "am_echo", "fable": "bm_fable", "nova": "af_heart"}
    assert voices.meanings(kokoro, "es")["alloy"] is None


def test_an_alias_means_a_speaker_or_a_saved_voice_of_whichever_model_has_it(start, twin_bundle, fish_bundle, clip):
    mlx_engines.add_voice("Hope", io.BytesIO(clip[0]), text=clip[1])
    aliases = {"nova": "bo", "narrator": "7", "onyx": "hope"}
    server = start([twin_bundle, fish_bundle], policy={"aliases": aliases, "manages_voices": True})
    piper = next(iter(server.served))
    assert listed(server) == ["nova", "narrator", "onyx", "ana", "bo", "7"]
    assert (
        say(server, voice="nova") == say(server, voice="bo") != say(server, voice="Narrator") == say(server, voice="7")
    )
    cloned = say(server, "Oh.", voice="hope", model="fish", extra_body=BRIEF)
    assert say(server, "Oh.", voice="onyx", extra_body=BRIEF) == cloned
    assert say(server, voice="onyx", model=piper) == say(server, voice="ana")
    with pytest.raises(openai.ConflictError, match="onyx"):
        client(server).audio.voices.delete("hope")


def test_voices_in_the_text_follow_the_same_rules(start, clip, tmp_path):
    server = start(policy={"aliases": {"narrator": "bo"}})
    expected = say(server, "Oh.", voice="bo")
    assert say(server, "[voice:Narrator] Oh.") == say(server, '<speak><voice name="narrator">Oh.</voice></speak>')
    assert say(server, "[voice:Narrator] Oh.") == expected != say(server, "[voice:nova] Oh.", voice="bo")
    assert say(server, "[voice:narrator] Oh.", extra_body={"seed": 1, "options": {"direction": False}}) != expected
    (tmp_path / "a.wav").write_bytes(clip[0])
    for text, options, cause in [
        (f"[voice:{tmp_path / 'a.wav'}] Oh.", {}, "no voice"),
        ("Oh.", {"cast": "cast.json"}, "unknown option"),
        ("[pause:60s]" * 300, {}, "pauses in a row"),
    ]:
        with pytest.raises(openai.BadRequestError, match=cause):
            say(server, text, extra_body={"options": options})


def test_the_official_client_adds_speaks_with_and_deletes_a_voice(start, fish_bundle, clip):
    server = start([fish_bundle], policy={"manages_voices": True})
    api, request = client(server).audio.voices, {"name": "Hope", "audio_sample": ("a.wav", clip[0]), "consent": "yes"}
    voice = api.create(**request, extra_body={"text": clip[1]})
    type(voice).model_validate(voice.to_dict())
    assert [(saved.name, saved.texts) for saved in mlx_engines.list_voices()] == [("Hope", (clip[1],))]
    assert listed(server, key="saved") == listed(server)[-1:] == [voice.id]
    assert say(server, "Oh.", voice={"id": voice.id}, extra_body=BRIEF) != say(server, "Oh.", extra_body=BRIEF)
    with pytest.raises(openai.ConflictError, match="replace=true"):
        api.create(**request | {"name": "hope"})
    for change, cause in [({"name": "../hope"}, "cannot name"), ({"audio_sample": ("a.wav", b"no")}, "cannot read")]:
        with pytest.raises(openai.BadRequestError, match=cause):
            api.create(**request | change, extra_body={"replace": True})
    assert mlx_engines.list_voices()[0].texts == (clip[1],)
    api.create(**request, extra_body={"replace": True})
    assert mlx_engines.list_voices()[0].texts == (None,)
    assert api.delete(voice.id).deleted
    assert mlx_engines.list_voices() == []
    with pytest.raises(openai.NotFoundError):
        api.delete(voice.id)
