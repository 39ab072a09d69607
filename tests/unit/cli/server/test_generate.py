"""`POST /generate`. What is expected is from s2.cpp's server at 2c33261."""

import io
import json
import struct

import numpy as np
import pytest

import mlx_engines
from mlx_engines.cli.server.service import Limits, Service
from tests.unit.cli.server.clients import fetch, live, send
from tests.unit.cli.server.conftest import running, wait_until

TEXT = "Row on. Row on."
GREEDY = {"temperature": 0, "max_new_tokens": 3, "n_threads": 4, "min_tokens_before_end": 0}
pytestmark = pytest.mark.filterwarnings("ignore:.*cut off")


@pytest.fixture(scope="module")
def server(twin_bundle, fish_bundle):
    with running(Service(None, [str(twin_bundle), str(fish_bundle)], None, None, Limits())) as server:
        yield server


@pytest.fixture(scope="module")
def fish(fish_bundle):
    tts = mlx_engines.load(fish_bundle)
    return lambda text, **options: tts.synthesize(text, temperature=0, max_frames=3, **options).samples


def generate(server, params=(), **fields):
    return fetch(server, "POST", "/generate", **{"text": TEXT, "params": json.dumps(GREEDY | dict(params))} | fields)


@pytest.mark.parametrize(
    ("params", "kind", "is_whole"),
    [
        ({}, "float", True),
        ({"chunked": True, "output_format": "pcm"}, "float", True),
        ({"stream": True}, "wav", True),
        ({"stream": True, "realtime": True}, "wav", False),
        ({"stream": True, "output_format": "S16LE"}, "pcm", True),
        ({"segment_sentences": True, "sentence_pause_ms": 50, "chunked": True, "output_format": "pcm"}, "pcm", False),
    ],
)
def test_each_kind_of_reply_holds_fishs_audio(server, fish, params, kind, is_whole):
    reply = generate(server, params)
    data, headers = reply.data, reply.headers
    assert headers["Content-Length"] == (str(len(data)) if is_whole else None)
    if kind == "pcm":
        assert headers["Content-Type"] == "audio/L16; rate=44100; channels=1"
        assert [headers[f"X-Audio-{name}"] for name in ("Sample-Rate", "Channels", "Encoding")] == [
            "44100",
            "1",
            "pcm_s16le",
        ]
    else:
        assert headers["Content-Type"] == "audio/wav"
        assert headers["Content-Disposition"] == 'attachment; filename="generated_audio.wav"'
        tag, channels, rate, bits, size = struct.unpack_from("<HHI6xH4xI", data, 20)
        assert (tag, channels, rate, bits) == ((3, 1, 44100, 32) if kind == "float" else (1, 1, 44100, 16))
        assert (size == len(data) - 44) == is_whole
        assert mlx_engines.read_audio(io.BytesIO(data)).sample_rate == 44100
        data = data[44:]
    samples = np.frombuffer(data, "<f4") if kind == "float" else np.frombuffer(data, "<i2") / 32768
    np.testing.assert_allclose(samples, fish(TEXT, pause=0.05 if "sentence_pause_ms" in params else None), atol=1e-4)


@pytest.mark.usefixtures("library")
def test_a_reference_or_a_saved_voice_is_cloned(server, fish, clip):
    mlx_engines.add_voice("hope", io.BytesIO(clip[0]), text=clip[1])
    cloned = fish("Oh.", voice="hope")
    assert np.abs(cloned[:2000] - fish("Oh.")[:2000]).max() > 1e-3
    for params, fields in [
        ({}, {"prompt_audio": clip[0], "ref_text": clip[1], "voice": "nobody"}),
        ({}, {"voice_profile": "hope.s2voice", "voice_dir": "", "reference": b""}),
        ({"voice_id": "hope"}, {"voice": "nobody"}),
    ]:
        samples = np.frombuffer(generate(server, params, text="Oh.", **fields).data[44:], "<f4")
        np.testing.assert_allclose(samples, cloned, atol=1e-4)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"voice_dir": "voices"}, "voice_dir"),
        ({"params": '{"voice_dir": "voices"}'}, "voice_dir"),
        ({"voice": "voices/hope.s2voice"}, "path"),
        ({"voice": "nobody"}, "no voice"),
        ({"reference": "clip.wav", "reference_text": "Oh."}, "uploaded file"),
        ({"reference": b"RIFF"}, "reference_text"),
        ({"reference": b"RIFF", "reference_text": "Oh."}, "cannot read"),
    ],
)
def test_a_bad_voice_is_refused_in_plain_text(server, fields, cause):
    reply = fetch(server, "POST", "/generate", text=TEXT, **fields)
    assert (reply.status, reply.headers.get_content_type()) == (400, "text/plain")
    assert cause in reply.data.decode()


@pytest.mark.parametrize("params", [None, "{", "[]", '{"stream": "yes"}', '{"top_k": NaN}'])
def test_bad_fields_are_refused_in_json(server, params):
    reply = fetch(server, "POST", "/generate", **({"text": TEXT, "params": params} if params else {"voice": "hope"}))
    assert reply.status == 400
    assert ("params" if params else "text") in json.loads(reply.data)["error"]


def test_another_engine_answers_too_and_a_full_server_is_503(start):
    server = start(max_active=1, max_queue=0)
    assert generate(server).data.startswith(b"RIFF")
    with live(server) as socket:
        send(socket, "text", text="Wait")
        wait_until(lambda: server.requests == 1)
        assert generate(server).status == 503
