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
import wave
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import openai
import pytest
import soundfile
import soxr

import mlx_engines
from mlx_engines.synthesis.speaker import Speaker
from tests.models.qwen3_tts import twin as qwen3_tts
from tests.support.commands import SPEECH, speech
from tests.support.compute import on_path
from tests.support.loop import watching_batches
from tests.unit.cli.server.barge_in import interrupt_once
from tests.unit.cli.server.clients import LONG, TEXT, client, events, listen, live, post, say, send
from tests.unit.cli.server.conftest import wait_until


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
            with pytest.raises(openai.BadRequestError, match="cannot read the audio"):
                api.audio.transcriptions.create(model="whisper-1", file=("a.wav", b"not audio"))
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("", 130)


def test_every_format_holds_the_engines_audio(start, twin_bundle):
    server = start()
    expected = mlx_engines.load(twin_bundle).synthesize(TEXT, seed=1)
    for format in ("wav", "flac", "mp3", "opus", "aac"):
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
    *deltas, done = events(say(server, stream_format="sse"))
    assert b"".join(base64.b64decode(delta["audio"]) for delta in deltas) == say(server)
    assert done["type"] == "speech.audio.done"


def test_a_whole_wav_has_its_true_length(start):
    server = start()
    response = post(
        server, json.dumps({"input": TEXT, "response_format": "wav", "seed": 1, "stream": False})
    ).getresponse()
    data = response.read()
    with wave.open(io.BytesIO(data)) as file:
        assert 44 + 2 * file.getnframes() == len(data) == int(response.headers["Content-Length"])
    assert data[44:] == say(server, response_format="wav")[44:]


def test_word_times_come_with_their_audio_as_events_and_on_the_socket(start, twin_bundle):
    server = start()
    spoken = mlx_engines.load(twin_bundle).synthesize(TEXT, seed=1, timings=True, sample_rate=24000)
    *deltas, _ = events(say(server, stream_format="sse", extra_body={"seed": 1, "timings": True}))
    words = [word for delta in deltas for word in delta["words"]]
    assert [word["text"] for word in words] == [TEXT[slice(*word["span"])] for word in words] == TEXT.split()
    times = [(word["start"], word["end"]) for word in words]
    np.testing.assert_allclose(times, [(word.start, word.end) for word in spoken.words], atol=1e-3)
    with live(server) as socket:
        send(socket, "start", seed=1, timings=True)
        send(socket, "end", text=TEXT)
        heard, told = b"", []
        while (message := listen(socket))[1]["type"] == "words":
            heard += message[0]
            assert message[1]["words"][0]["start"] >= len(heard) / 48000 - 1e-3
            told += message[1]["words"]
    assert (told, heard + message[0]) == (words, say(server))


@pytest.mark.filterwarnings("ignore:.*cut off")
def test_word_times_never_fetch_a_whisper(start, fish_bundle):
    with pytest.raises(openai.BadRequestError, match="--whisper"):
        say(
            start([fish_bundle]), "Oh.", stream_format="sse", extra_body={"timings": True, "options": {"max_frames": 2}}
        )


@pytest.mark.filterwarnings("ignore:left out")
@pytest.mark.parametrize("text", ["🎉", "---", "", "```", "<think>Let me see."])
def test_nothing_to_say_is_a_moment_of_silence(start, text):
    server = start()
    assert say(server, text) == bytes(2 * 4800)
    assert 0 < mlx_engines.read_audio(io.BytesIO(say(server, text, response_format="mp3"))).duration < 0.4
    with live(server) as socket:
        send(socket, "end", text=text)
        assert listen(socket) == (bytes(2 * 4800), {"type": "done"})


def test_a_requests_lexicon_adds_to_the_servers_and_wins(start):
    server = start(policy={"lexicon": {"SQL": "sequel", "gif": "jiff"}})
    assert say(server, "SQL gif.") == say(server, "sequel jiff.")
    own = {"seed": 1, "lexicon": {"sql": "squeal", "png": "ping"}}
    assert say(server, "SQL gif png.", extra_body=own) == say(server, "squeal jiff ping.")
    assert say(server, "həlˈoʊ", extra_body={"options": {"prephonemized": True}})


@pytest.mark.filterwarnings("ignore:.*cut off")
def test_instructions_are_ignored_only_where_they_cannot_be_honoured(start, twin_bundle, tmp_path, segments_begun):
    able, unable = (qwen3_tts.write(tmp_path / size, f"{size}-customvoice") for size in ("1.7b", "0.6b"))
    server = start([twin_bundle, able, unable], policy={"ignores_instructions": True}, max_loaded=3)
    for name, served in server.served.items():
        options = {} if served.engine.name == "piper" else {"max_frames": 1}
        say(server, "Oh.", model=name, instructions="Softly.", extra_body={"options": options})
    assert [job.request.options.get("instruct") for job in segments_begun] == [None, "Softly.", None]
    with pytest.raises(openai.BadRequestError, match="no voice"):
        say(server, instructions="Softly.", voice="nobody")


def test_a_short_text_cannot_make_hours_of_audio(start):
    request = {"input": "# Oh\n" * 20, "options": {"pause": 10}, "response_format": "pcm", "stream": False}
    response = post(start(max_chars=100), json.dumps(request)).getresponse()
    assert (response.status, b"over 600 s" in response.read()) == (413, True)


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
        ({"input": "Привет."}, 400, "nothing to speak"),
        ({"input": "Я\ud83d"}, 400, ""),
        ({}, 400, "input"),
        ("{", 400, "JSON"),
        ({"input": "Hi.", "voice": "nobody"}, 400, "ana, bo, 7"),
        ({"input": "Hi.", "voice": "../clip.wav"}, 400, "no voice"),
        ({"input": "Hi.", "speed": float("nan")}, 400, "speed must be"),
        ({"input": "Hi.", "instructions": "Softly."}, 400, "cannot honour"),
        ({"input": "Hi.", "response_format": "m4b"}, 400, "choose from mp3"),
        ({"input": "Hi.", "timings": True}, 400, "sse"),
        ({"input": "Hi.", "lexicon": "words.txt"}, 400, "lexicon"),
        ({"input": "Hi.", "lexicon": {"hi": "/hai"}}, 400, "a slash on each side"),
        ({"input": "Hi.", "lexicon": {"hi": "ho " * 100}}, 400, "200 characters"),
        ({"input": "Hi.", "options": {"lexicon": "words.txt"}}, 400, "unknown option"),
        ({"input": "Hi.", "options": {"voice_sample": "clip.wav"}}, 400, "unknown option"),
        ({"input": "Hi.", "model": "en_GB-cori-high"}, 404, "not served"),
        ({"input": "Hi.", "model": "BUNDLE"}, 404, "not served"),
    ],
    ids=range(19),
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


def test_a_full_queue_is_429_until_a_client_leaves(start):
    server = start(max_active=1, max_queue=1)
    with live(server) as staying:
        send(staying, "text", text="Wait")
        with live(server) as leaving:
            send(leaving, "text", text="Wait")
            wait_until(lambda: server.requests == 2)
            with pytest.raises(openai.RateLimitError):
                say(server)
        wait_until(lambda: server.requests == 1)
        assert say(server)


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


@pytest.mark.parametrize("options", [{}, {"join_sentences": True}])
def test_a_flush_speaks_what_has_come_and_the_utterance_goes_on(start, options):
    server = start()
    with live(server) as socket:
        send(socket, "start", seed=1, options=options)
        send(socket, "flush", text="Mind the gap.")
        early, message = listen(socket)
        assert (early, message) == (say(server, "Mind the gap."), {"type": "flushed"})
        send(socket, "flush")
        assert listen(socket) == (b"", {"type": "flushed"})
        send(socket, "end", text=" Stand clear.")
        assert early + listen(socket)[0] == say(server)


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
            ('{"type": "end", "text": "Привет."}', "nothing to speak"),
            (json.dumps({"type": "end", "text": "x" * 31}), "30 characters"),
            ('{"type": "text", "text": "Never ended"}', "stalled"),
        ]:
            socket.send(frame)
            assert cause in listen(socket)[1]["error"]["message"]
        send(socket, "end")
        send(socket, "end", text="Hi.")
        assert listen(socket)[1] == {"type": "done"}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--voice", "nova"], "NAME=VOICE"),
        (["--voice", "nova=ana", "--voice", "Nova=bo"], "two voices"),
        (["--voice", "nova=nobody"], "ana, bo, 7"),
        (["--allow-origin", "*"], "one site"),
        (["--allow-origin", "null"], "one site"),
        (["--allow-origin", "https://site.example/chat"], "one site"),
        (["--lexicon", "missing.txt"], "missing.txt"),
    ],
)
def test_a_bad_flag_is_one_line(flags, cause, twin_bundle):
    speech("serve", "--model", twin_bundle, "--port", 0, *flags).assert_refused(cause)


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        speech("serve", "--port", taken.getsockname()[1]).assert_refused("--port")
