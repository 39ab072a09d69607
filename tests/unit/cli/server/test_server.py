"""The server, through OpenAI's own client and a WebSocket library."""

import base64
import gc
import http.client
import io
import json
import signal
import socket
import subprocess
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import numpy as np
import openai
import pytest
import soundfile
import soxr
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import mlx_engines
from mlx_engines.synthesis.speaker import Speaker
from tests.models.qwen3_tts import twin as qwen3_tts
from tests.support.commands import SPEECH, speech
from tests.support.compute import on_path
from tests.support.loop import watching_batches
from tests.unit.cli.server.barge_in import interrupt_once
from tests.unit.cli.server.conftest import wait_until

TEXT = "Mind the gap. Stand clear."
LONG = "The barge drifted past the mill. " * 100


def client(server, key="unused"):
    return openai.OpenAI(base_url=server.url, api_key=key, max_retries=0)


def say(server, text=TEXT, **changes):
    request = {"model": "tts-1", "voice": "alloy", "response_format": "pcm", "extra_body": {"seed": 1}} | changes
    with client(server) as api:
        return api.audio.speech.create(input=text, **request).content


def post(server, body, headers=(), path="/audio/speech"):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=60)
    connection.request("POST", f"/v1{path}", body, {"Content-Type": "application/json", **dict(headers)})
    return connection


def live(server, **options):
    return connect(server.url.replace("http", "ws") + "/audio/speech/live", proxy=None, **options)


def send(socket, kind, **fields):
    socket.send(json.dumps({"type": kind, **fields}))


def listen(socket):
    """The audio up to the next message, and that message."""
    audio = b""
    while isinstance(frame := socket.recv(60), bytes):
        audio += frame
    return audio, json.loads(frame)


@pytest.fixture
def segments_begun(monkeypatch):
    begun, speak = [], Speaker.speak
    monkeypatch.setattr(Speaker, "speak", lambda speaker, job: begun.append(job) or speak(speaker, job))
    return begun


def test_the_command_serves_speech_and_transcripts_to_the_official_client():
    command = [*SPEECH, "serve", "--port", "0", "--whisper", "whisper-tiny", "--api-key", "sesame"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stderr if "Listening" in line).split()[-1]
            assert url.startswith("http://127.0.0.1:")
            api = openai.OpenAI(base_url=url, api_key="sesame", max_retries=0)
            assert [model.id for model in api.models.list()] == ["en_US-ljspeech-medium", "whisper-tiny"]
            request = {"model": "gpt-4o-mini-tts", "voice": "coral", "extra_body": {"seed": 1}}
            mp3 = api.audio.speech.create(input="The road was very long.", **request).content

            def hear(**options):
                return api.audio.transcriptions.create(model="whisper-1", file=("a.mp3", mp3), language="en", **options)

            verbose = hear(response_format="verbose_json")
            type(verbose).model_validate(verbose.to_dict())
            assert verbose.text == verbose.segments[0].text == "The road was very long."
            delta, done = hear(stream=True)
            assert delta.delta == done.text == verbose.text
            assert hear(response_format="srt").startswith("1\n00:00:00,")
            for unhonoured in ({"prompt": "x"}, {"timestamp_granularities": ["word"]}):
                with pytest.raises(openai.BadRequestError, match=next(iter(unhonoured))):
                    hear(**unhonoured)
            with pytest.raises(openai.BadRequestError, match="cannot read the audio"):
                api.audio.transcriptions.create(model="whisper-1", file=("a.wav", b"not audio"))
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("", 130)


def test_every_format_holds_the_engines_audio(start, twin_bundle):
    server = start()
    expected = mlx_engines.load(twin_bundle).synthesize(TEXT, seed=1)
    for format in ("wav", "flac", "mp3", "opus"):
        data = say(server, response_format=format)
        assert data.count({"wav": b"RIFF", "flac": b"fLaC", "opus": b"OpusHead"}.get(format, data[:50])) == 1
        assert mlx_engines.read_audio(io.BytesIO(data)).duration == pytest.approx(expected.duration, abs=0.12)
    wav = soundfile.read(io.BytesIO(say(server, response_format="wav")))[0]
    np.testing.assert_allclose(wav, expected.samples, atol=1e-4)
    pcm = np.frombuffer(say(server), "<i2") / 32768
    assert len(pcm) == pytest.approx(expected.duration * 24000, abs=2)
    np.testing.assert_allclose(pcm[:1000], soxr.resample(expected.samples, 22050, 24000)[:1000], atol=1e-3)


@pytest.mark.parametrize(("path", "limits", "size"), [("gpu", {}, 8), ("cpu", {}, 1), ("cpu", {"batch_size": 3}, 3)])
def test_requests_are_batched_on_a_gpu_unless_they_have_a_seed(start, segments_begun, path, limits, size):
    with on_path(path):
        server = start(**limits)
    with live(server) as socket:
        for seed in (None, 1):
            say(server, "Oh.", extra_body={"seed": seed})
            send(socket, "start", seed=seed)
            send(socket, "end", text="Oh.")
            listen(socket)
    assert [job.request.batch_size for job in segments_begun] == [size, size, 1, 1]
    assert [job.loop is segments_begun[0].loop for job in segments_begun] == [True, size > 1, False, False]


@pytest.mark.filterwarnings("ignore:.*cut off")
def test_clients_in_one_batch_get_what_they_would_get_alone(start, tmp_path):
    server = start([qwen3_tts.write(tmp_path, "0.6b-customvoice")], batch_size=4)

    def ask(number):
        """Greedy, so that it needs no seed."""
        request = {"input": TEXT if number % 2 else "Row on.", "options": {"temperature": 0, "max_frames": 9 + number}}
        with closing(post(server, json.dumps(request | {"response_format": "pcm"}))) as connection:
            return np.frombuffer(connection.getresponse().read(2 if number % 3 == 0 else None), "<i2")

    with watching_batches() as batches, ThreadPoolExecutor(6) as pool:
        together = list(pool.map(ask, range(9)))
    assert max(map(len, batches)) > 2
    for number, samples in enumerate(together):
        np.testing.assert_allclose(samples, ask(number), atol=2)


def test_events_carry_the_same_audio(start):
    server = start()
    *deltas, done = (json.loads(line[6:]) for line in say(server, stream_format="sse").split(b"\n\n") if line)
    assert b"".join(base64.b64decode(delta["audio"]) for delta in deltas) == say(server)
    assert done["type"] == "speech.audio.done"


def test_voices_are_listed_and_openais_mean_the_default(start):
    server = start()
    assert [voice["id"] for voice in client(server).get("/audio/voices", cast_to=object)["data"]] == ["ana", "bo", "7"]
    assert say(server, voice="nova", speed=1) == say(server, voice="ana") != say(server, voice={"id": "bo"})


def test_audio_streams_and_work_stops_on_disconnect(start, segments_begun):
    server = start()
    request = {"model": "tts-1", "voice": "alloy", "input": LONG, "response_format": "wav"}
    with client(server).audio.speech.with_streaming_response.create(**request) as response:
        assert next(response.iter_bytes(4)) == b"RIFF"
    wait_until(lambda: server.requests == 0)
    say(server, "Hi.")
    assert len(segments_begun) < 50


def test_clients_at_once_get_what_they_would_get_alone(start):
    server = start(max_active=3)

    def ask(seed):
        if seed % 3 == 0:
            connection = post(server, json.dumps({"input": LONG}))
            connection.getresponse().read(1)
            return connection.close()
        return say(server, extra_body={"seed": seed})

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(ask, range(9)))
    assert together == [say(server, extra_body={"seed": seed}) if seed % 3 else None for seed in range(9)]
    assert len(set(together)) == 7


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"input": "x" * 4097}, 413, "4096"),
        ({"input": "Hi.", "junk": "x" * 120_000}, 413, "bytes"),
        ({"input": ""}, 400, "nothing to speak"),
        ({"input": "\ud83d"}, 400, ""),
        ({}, 400, "input"),
        ("{", 400, "JSON"),
        ({"input": "Hi.", "voice": "nobody"}, 400, "ana, bo, 7"),
        ({"input": "Hi.", "voice": "../clip.wav"}, 400, "no voice"),
        ({"input": "Hi.", "speed": float("nan")}, 400, "speed must be"),
        ({"input": "Hi.", "instructions": "Softly."}, 400, "cannot honour"),
        ({"input": "Hi.", "response_format": "aac"}, 400, "choose from mp3"),
        ({"input": "Hi.", "options": {"lexicon": "words.txt"}}, 400, "unknown option"),
        ({"input": "Hi.", "options": {"voice_sample": "clip.wav"}}, 400, "unknown option"),
        ({"input": "Hi.", "model": "en_GB-cori-high"}, 404, "not served"),
        ({"input": "Hi.", "model": "BUNDLE"}, 404, "not served"),
    ],
    ids=range(15),
)
def test_a_bad_request_gets_openais_error(body, status, cause, start, twin_bundle):
    text = body if isinstance(body, str) else json.dumps(body).replace("BUNDLE", str(twin_bundle))
    response = post(start(), text).getresponse()
    error = json.load(response)["error"]
    assert (response.status, sorted(error)) == (status, ["code", "message", "param", "type"])
    assert cause in error["message"]


def test_a_body_without_a_length_is_limited_too(start):
    assert post(start(), iter([b" " * 60_000] * 2)).getresponse().status == 413


def test_a_failure_in_mid_stream_does_not_look_like_an_end(start, monkeypatch):
    speak, calls = Speaker.speak, iter([True, False])
    monkeypatch.setattr(Speaker, "speak", lambda *arguments: speak(*arguments) if next(calls) else 1 / 0)
    response = post(start(), json.dumps({"input": TEXT, "response_format": "pcm"})).getresponse()
    with pytest.raises(http.client.IncompleteRead):
        response.read()


def test_a_full_queue_is_429_until_a_waiting_client_leaves(start):
    server = start(max_active=1, max_queue=1)
    with live(server) as holder:
        send(holder, "text", text="Wait")
        wait_until(lambda: server.requests == 1)
        waiting = post(server, json.dumps({"input": TEXT}))
        wait_until(lambda: server.requests == 2)
        with pytest.raises(openai.RateLimitError):
            say(server)
        waiting.close()
        wait_until(lambda: server.requests == 1)
    assert say(server)


def test_a_key_is_required_once_set_and_other_sites_need_one(start):
    locked, unlocked, page = start(api_key="sesame"), start(), {"Origin": "https://site.example"}
    with pytest.raises(openai.AuthenticationError):
        client(locked, "wrong").models.list()
    assert post(unlocked, json.dumps({"input": "Hi."}), page).getresponse().status == 403
    for server in (locked, unlocked):
        with pytest.raises(InvalidStatus):
            live(server, additional_headers=page)
    with live(locked, additional_headers={"Authorization": "Bearer sesame"}) as socket:
        assert socket.response.status_code == 101


def test_a_bounded_number_of_models_stay_loaded(start, twin_bundle, monkeypatch):
    alive, create = weakref.WeakSet(), Speaker.__init__
    monkeypatch.setattr(Speaker, "__init__", lambda model, *arguments: alive.add(model) or create(model, *arguments))
    server = start([twin_bundle] * 5, max_loaded=2)
    with ThreadPoolExecutor(5) as pool:
        takes = set(pool.map(lambda name: say(server, "Hi.", model=name), [*server.served] * 2))
    wait_until(lambda: gc.collect() is not None and len(alive) <= 2)
    assert (len(server.served), len(takes)) == (5, 1)


def test_fragments_over_the_socket_give_the_audio_of_the_joined_text(start):
    server = start()
    with live(server) as socket:
        send(socket, "start", seed=1)
        for fragment in ("Mind the g", "ap. Stand"):
            send(socket, "text", text=fragment)
        early = socket.recv(60)
        send(socket, "end", text=" clear.")
        send(socket, "end", text=TEXT)
        rest, message = listen(socket)
        assert (early + rest, message) == listen(socket) == (say(server), {"type": "done"})


def test_an_interruption_stops_the_work_and_the_socket_goes_on(start, segments_begun):
    server = start()
    with live(server) as socket:
        send(socket, "start", seed=1)
        send(socket, "end", text=LONG)
        send(socket, "end", text=LONG)
        socket.recv(60)
        send(socket, "interrupt")
        assert listen(socket)[1] == {"type": "interrupted"}
        send(socket, "end", text=TEXT)
        assert listen(socket)[0] == say(server)
    assert len(segments_begun) < 50


def test_an_interruption_on_the_heels_of_a_fragment_is_not_lost(start):
    server = start()
    with live(server) as socket:
        for _ in range(20):
            send(socket, "text", text="The ")
            time.sleep(0.03)  # until the server waits for more
            send(socket, "text", text="barge ")
            send(socket, "interrupt")
            assert json.loads(socket.recv(20)) == {"type": "interrupted"}


def test_interruptions_at_random_points(start):
    server = start()
    assert [seed for seed in range(12) if not interrupt_once(server.url, seed)] == []


def test_errors_leave_the_socket_usable(start):
    with live(start(max_chars=30, stall_seconds=1)) as socket:
        for frame, cause in [
            ("nonsense", "JSON"),
            ('{"type": "start", "model": "other"}', "not served"),
            ('{"type": "end"}', "nothing to speak"),
            (json.dumps({"type": "end", "text": "x" * 31}), "30 characters"),
            ('{"type": "text", "text": "Never ended"}', "stalled"),
        ]:
            socket.send(frame)
            assert cause in listen(socket)[1]["error"]["message"]
        send(socket, "end")
        send(socket, "end", text="Hi.")
        assert listen(socket)[1] == {"type": "done"}


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        speech("serve", "--port", taken.getsockname()[1]).assert_refused("--port")
