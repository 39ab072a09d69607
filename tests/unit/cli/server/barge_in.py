"""A client that interrupts the WebSocket at seeded random points."""

import json
import random
import time

from websockets.sync.client import connect

WORDS = ("The barge drifted. It passed the mill, and stopped. " * 4).split()


def interrupt_once(url, seed, patience=60):
    """Whether the interruption was answered, with nothing after it but the next utterance."""
    draw = random.Random(seed)
    with connect(url.replace("http", "ws") + "/audio/speech/live", proxy=None, max_queue=None) as socket:

        def send(kind, **fields):
            socket.send(json.dumps({"type": kind, **fields}))

        def listen():
            audio = b""
            while isinstance(frame := socket.recv(patience), bytes):
                audio += frame
            return audio, json.loads(frame)["type"]

        send("start", seed=1)
        send("end", text="Hi.")
        expected = listen()
        for word in WORDS[: draw.randint(1, len(WORDS))]:
            time.sleep(draw.choice([0, 0, 0.002, 0.02]))
            send("text", text=f"{word} ")
        if draw.random() < 0.25:
            send("end")
        time.sleep(draw.choice([0, 0, 0.3]) * draw.random())
        send("interrupt")
        try:
            while (kind := listen()[1]) == "done":
                pass
            send("end", text="Hi.")
            return kind == "interrupted" and listen() == expected
        except TimeoutError:
            return False
