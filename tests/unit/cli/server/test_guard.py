"""Keys, and the pages of other sites."""

import io
import json

import openai
import pytest
from websockets.exceptions import InvalidStatus

import mlx_engines
from tests.unit.cli.server.clients import client, fetch, live, post

LOCAL, NAMED, OTHER = "http://localhost:3000", "https://chat.example", "https://site.example"
ALLOWED = "Access-Control-Allow-Origin"


def test_a_key_is_required_once_set_and_other_sites_need_one(start):
    locked, unlocked, page = start(api_key="sesame"), start(), {"Origin": OTHER}
    with pytest.raises(openai.AuthenticationError):
        client(locked, "wrong").models.list()
    assert fetch(locked, "POST", "/generate", text="Hi.").status == 401
    assert json.loads(fetch(locked, "GET", "/health").data) == {"status": "ok"}
    assert fetch(locked, "HEAD", "/health").status == 200
    assert post(unlocked, json.dumps({"input": "Hi."}), page).getresponse().status == 403
    assert fetch(unlocked, "POST", "/generate", page, text="Hi.").status == 403
    for server in (locked, unlocked):
        with pytest.raises(InvalidStatus):
            live(server, additional_headers=page)
    with live(locked, additional_headers={"Authorization": "Bearer sesame"}) as socket:
        assert socket.response.status_code == 101


@pytest.mark.parametrize("key", [None, "sesame"])
def test_only_local_and_named_pages_may_read_replies(start, key):
    server = start(api_key=key, policy={"origins": (NAMED,)})
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
    for origin in (LOCAL, NAMED, OTHER, "null", "http://localhost.site.example", f"{NAMED}.site.example"):
        is_allowed, page = origin in (LOCAL, NAMED), {"Origin": origin}
        preflight = fetch(server, "OPTIONS", "/v1/audio/speech", page | asking)
        assert (preflight.status, preflight.headers[ALLOWED]) == ((200, origin) if is_allowed else (400, None))
        reply = fetch(server, "GET", "/v1/models", page)
        assert reply.headers[ALLOWED] == (origin if is_allowed else None)
        assert reply.status == (401 if key else 200 if is_allowed else 403)


@pytest.mark.usefixtures("library")
@pytest.mark.parametrize(
    ("manages", "key", "headers", "status"),
    [
        (False, None, {}, 403),
        (False, "sesame", {"Authorization": "Bearer sesame"}, 403),
        (True, None, {"Origin": OTHER}, 403),
        (True, None, {"Origin": LOCAL}, 403),
        (True, "sesame", {"Origin": NAMED}, 401),
        (True, None, {"Origin": NAMED}, 200),
        (True, "sesame", {"Origin": LOCAL, "Authorization": "Bearer sesame"}, 200),
    ],
)
def test_who_may_change_saved_voices(start, clip, manages, key, headers, status):
    mlx_engines.add_voice("old", io.BytesIO(clip[0]))
    server = start(api_key=key, policy={"manages_voices": manages, "origins": (NAMED,)})
    assert fetch(server, "POST", "/v1/audio/voices", headers, name="new", audio_sample=clip[0]).status == status
    assert fetch(server, "DELETE", "/v1/audio/voices/old", headers).status == status
    assert [voice.name for voice in mlx_engines.list_voices()] == ["new" if status == 200 else "old"]
