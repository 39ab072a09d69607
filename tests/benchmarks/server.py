"""The server under load, on loopback: `python -m tests.benchmarks.server [FLAGS OF speech serve]`."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import openai
import psutil

from tests.models.piper.cases import SENTENCES
from tests.support.commands import SPEECH

KINDS = 20
TIMED_REQUESTS = 24


def ask(api, number, hang_up=False):
    text = " ".join(SENTENCES) if hang_up else SENTENCES[number % KINDS]
    request = {"model": "tts-1", "voice": "alloy", "response_format": "wav", "extra_body": {"seed": number % KINDS}}
    with api.audio.speech.with_streaming_response.create(input=text, **request) as response:
        return next(response.iter_bytes()) and None if hang_up else response.read()


def memory(api, process):
    """200 requests from 8 clients, a third hanging up."""
    alone = [ask(api, number) for number in range(KINDS)]
    same = kept = 0
    sizes = []  # after each request, since one reading may catch a long segment under way
    with ThreadPoolExecutor(8) as pool:
        for number, audio in enumerate(pool.map(lambda number: ask(api, number, number % 3 == 0), range(200))):
            kept += audio is not None
            same += audio == alone[number % KINDS]
            sizes.append(process.memory_info().rss / 1e6)
            if number % 40 == 39:
                low, middle, high = (f"{pick(sizes[-40:]):.0f}" for pick in (min, median, max))
                print(f"requests {number - 38} to {number + 1}: {middle} MB (median), from {low} to {high}")
    print(f"{same} of the {kept} clients that stayed got the bytes that they get alone")


def throughput(api, process, clients):
    """Without a seed, so that a GPU batches them."""

    def timed(number):
        request = {"model": "tts-1", "voice": "alloy", "response_format": "pcm", "input": SENTENCES[number % KINDS]}
        asked = time.perf_counter()
        with api.audio.speech.with_streaming_response.create(**request) as response:
            pieces = response.iter_bytes()
            size, wait = len(next(pieces)), time.perf_counter() - asked
            return (size + sum(map(len, pieces))) / 48000, wait

    start, used = time.perf_counter(), sum(process.cpu_times()[:2])
    with ThreadPoolExecutor(clients) as pool:
        seconds, waits = zip(*pool.map(timed, range(TIMED_REQUESTS)), strict=True)
    elapsed, used = time.perf_counter() - start, sum(process.cpu_times()[:2]) - used
    print(
        f"{clients} at once: {sum(seconds) / elapsed:.1f} s of audio a second, {sum(seconds) / used:.1f} s for each "
        f"second of processor time; first audio after {median(waits):.2f} s (median)"
    )


command = [*SPEECH, "serve", "--port", "0", "--whisper", "none", *sys.argv[1:]]
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
    try:
        url = next(line for line in server.stderr if "Listening" in line).split()[-1]
        api, process = openai.OpenAI(base_url=url, api_key="unused", max_retries=0), psutil.Process(server.pid)
        memory(api, process)
        for clients in (1, 4, 8):
            throughput(api, process, clients)
    finally:
        server.terminate()
    print("the server logged:", server.stderr.read() or "nothing")
