"""Small clients for the server's tests."""

import http.client
import json
from contextlib import closing
from urllib.parse import urlsplit

import openai
from websockets.sync.client import connect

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


def fetch(server, method, path, headers=(), **body):
    """A whole response, with its body as `data`. The path is from the server's root."""
    with closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=60)) as connection:
        connection.request(method, path, *form(body, dict(headers)))
        response = connection.getresponse()
        response.data = response.read()
        return response


def form(fields, headers):
    """A multipart body, in which bytes are files, and its headers."""
    if not fields:
        return None, headers
    body = b""
    for name, value in fields.items():
        filename = '; filename="clip.wav"' if isinstance(value, bytes) else ""
        body += f'--edge\r\nContent-Disposition: form-data; name="{name}"{filename}\r\n\r\n'.encode()
        body += (value if filename else value.encode()) + b"\r\n"
    return body + b"--edge--\r\n", headers | {"Content-Type": "multipart/form-data; boundary=edge"}


def events(data):
    return [json.loads(line.removeprefix(b"data: ")) for line in data.split(b"\n\n") if line]
