"""Every name, signature, option, flag and route that was released is still there."""

import json
import threading
from contextlib import closing

import pytest
from websockets.sync.client import connect

import mlx_engines
from tests.contract.released import command_line, python_api, server, stored
from tests.contract.released.compatibility import breaks

RELEASED = stored.surface()
_UNTYPED = {
    "voice": ["default", 0],
    "language": ["en", "en_US"],
    "lexicon": [{"ferry": "fairy"}],
    "cancel": [threading.Event()],
    "transcriber": [str],
}
_CLONING = ("voice_sample", "voice_text")  # test_files.py clones with them


@pytest.fixture(scope="module")
def tts():
    return mlx_engines.load(stored.BUNDLE)


@pytest.fixture(scope="module")
def address():
    with server.serving() as address:
        yield address


@pytest.fixture
def live(address):
    with connect(f"ws://{address}/v1/audio/speech/live", proxy=None) as socket:
        yield socket


def assert_compatible(surface):
    found = breaks(RELEASED, surface)
    assert not found, "\n".join(found)


def reply(socket):
    return json.loads(socket.recv(60))


def test_the_python_api(tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
    assert_compatible(python_api.describe(tmp_path))


@pytest.mark.parametrize("name", [name for name in RELEASED["common options"] if name not in _CLONING])
def test_a_common_option_takes_its_whole_range(name, tts):
    """Options are checked at the call, so the extremes need not be spoken."""
    option = RELEASED["common options"][name]
    values = _UNTYPED[name] if not option else [option.get("low", False), option.get("high", True)]
    for value in (*values, None):
        tts.astream("hi", **{name: value})
        with closing(tts.stream("hi", **{name: value})) as stream:
            assert iter(stream) is stream
    assert tts.synthesize("hi", **{name: values[0]}).duration > 0


def test_the_command_line():
    assert_compatible(command_line.describe())


def test_the_http_routes(address):
    assert_compatible(server.describe(address))


def test_the_websocket_reads_every_field(live):
    """An unknown field is ignored, so a refusal that names one shows that it is still read."""
    for name in RELEASED["live fields"]:
        live.send(json.dumps({"type": "start", name: []}))
        assert reply(live)["error"]["param"] == name


def test_the_websocket_takes_every_message(live):
    defaults = {name: field["default"] for name, field in RELEASED["live fields"].items()}
    messages = [defaults | {"type": "start"}, {"type": "text", "text": "Hi."}, {"type": "end"}]
    for message in messages:
        live.send(json.dumps(message))
    audio = b""
    while isinstance(frame := live.recv(60), bytes):
        audio += frame
    assert any(audio) and json.loads(frame)["type"] == "done"
    live.send(json.dumps({"type": "interrupt"}))
    assert reply(live)["type"] == "interrupted"
    assert [*(message["type"] for message in messages), "interrupt"] == RELEASED["live fields"]["type"]["choices"]
