import http.client
import json
import signal
import subprocess
import time
from types import SimpleNamespace

import pytest
from websockets.exceptions import ConnectionClosed

from tests.support.commands import SPEECH
from tests.unit.cli.server.clients import LONG, listen, live, post, send


@pytest.mark.parametrize("signals", [[signal.SIGTERM], [signal.SIGINT, signal.SIGINT]], ids=["term", "ctrl-c twice"])
def test_a_signal_in_mid_stream_cuts_the_clients_off_quietly(signals, twin_bundle):
    options = ["--port", "0", "--whisper", "none", "--max-active", "2", "--max-chars", "1000000"]
    with subprocess.Popen([*SPEECH, "serve", "--model", twin_bundle, *options], stderr=subprocess.PIPE) as process:
        try:
            server = SimpleNamespace(url=process.stderr.readline().split()[-1].decode())
            request = json.dumps({"input": LONG * 100, "response_format": "pcm"})
            streaming = post(server, request).getresponse()
            with live(server, max_queue=None) as socket:
                send(socket, "end", text=LONG * 100)
                socket.recv(60)
                waiting = [post(server, request), post(server, "{", {"Content-Length": "99"})]
                for number in signals:
                    time.sleep(0.3)
                    process.send_signal(number)
                with pytest.raises(ConnectionClosed):
                    listen(socket)
            assert (process.communicate(timeout=60)[1].decode(), process.returncode) == ("", 128 + signals[0])
        finally:
            process.kill()
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        streaming.read()
    for connection in waiting:
        connection.close()
