"""200 requests from 8 clients on loopback, a third hanging up: `python -m tests.benchmarks.server`."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import openai
import psutil

from tests.models.piper.cases import SENTENCES
from tests.support.commands import SPEECH

KINDS = 20


def ask(number, hang_up=False):
    text = " ".join(SENTENCES) if hang_up else SENTENCES[number % KINDS]
    request = {"model": "tts-1", "voice": "alloy", "response_format": "wav", "extra_body": {"seed": number % KINDS}}
    with api.audio.speech.with_streaming_response.create(input=text, **request) as response:
        return next(response.iter_bytes()) and None if hang_up else response.read()


with subprocess.Popen(
    [*SPEECH, "serve", "--port", "0", "--whisper", "none"], stderr=subprocess.PIPE, text=True
) as server:
    try:
        url = next(line for line in server.stderr if "Listening" in line).split()[-1]
        api = openai.OpenAI(base_url=url, api_key="unused", max_retries=0)
        alone = [ask(number) for number in range(KINDS)]
        same = kept = 0
        with ThreadPoolExecutor(8) as pool:
            for number, audio in enumerate(pool.map(lambda number: ask(number, number % 3 == 0), range(200))):
                kept += audio is not None
                same += audio == alone[number % KINDS]
                if number % 40 == 39:
                    print(f"after {number + 1} requests: {psutil.Process(server.pid).memory_info().rss / 1e6:.0f} MB")
        print(f"{same} of the {kept} clients that stayed got the bytes that they get alone")
    finally:
        server.terminate()
    print("the server logged:", server.stderr.read() or "nothing")
