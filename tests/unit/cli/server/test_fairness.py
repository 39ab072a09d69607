"""Who is served first, by order and counts."""

import asyncio
import json
import threading
from contextlib import ExitStack, closing, contextmanager

import pytest

from mlx_engines.cli.server.turns import Ticket, Turns
from mlx_engines.contract.events import Chunk
from mlx_engines.runtime import worker
from mlx_engines.synthesis.speaker import Speaker
from tests.unit.cli.server.clients import LONG, fetch, live, post, say, send
from tests.unit.cli.server.conftest import wait_until

SHORT_SEED = 99


@pytest.fixture
def made(monkeypatch):
    """The seed of each chunk that the engine makes, in order."""
    seeds, speak = [], Speaker.speak

    def noting(speaker, job):
        for event in speak(speaker, job):
            if isinstance(event, Chunk):
                seeds.append(job.request.seed)
            yield event

    monkeypatch.setattr(Speaker, "speak", noting)
    return seeds


@contextmanager
def engine_stopped():
    stopped, resumed = threading.Event(), threading.Event()
    worker.submit(lambda: stopped.set() or resumed.wait(60))
    try:
        assert stopped.wait(60)
        yield
    finally:
        resumed.set()


@pytest.mark.parametrize("route", ["http", "socket"])
def test_a_short_request_is_heard_within_three_chunks_of_four_long_ones(start, made, route):
    server = start()
    with ExitStack() as stack:
        for _ in range(6):
            send(stack.enter_context(live(server)), "text", text="The ")
        wait_until(lambda: server.requests == 6)
        with engine_stopped():
            for seed in range(4):
                request = {"input": LONG, "seed": seed, "response_format": "wav"}
                stack.enter_context(closing(post(server, json.dumps(request))))
            wait_until(lambda: server.requests == 10)
        wait_until(lambda: all(made.count(seed) > 1 for seed in range(4)))
        # The worst moment to come: every chunk that may be under way is, and none of them is done.
        with engine_stopped():
            before = len(made)
            if route == "http":
                request = {"input": "Mind the gap.", "seed": SHORT_SEED, "response_format": "wav"}
                short = stack.enter_context(closing(post(server, json.dumps(request))))
            else:
                short = stack.enter_context(live(server))
                send(short, "start", seed=SHORT_SEED)
                send(short, "end", text="Mind the gap.")
            wait_until(lambda: server.requests == 11)
            fetch(server, "GET", "/health")  # by its answer, the server has dealt with what came before
        assert short.getresponse().read(46) if route == "http" else short.recv(60)
        assert made.index(SHORT_SEED) - before <= 3
        wait_until(lambda: set(made[made.index(SHORT_SEED) :]) == {0, 1, 2, 3, SHORT_SEED})


def test_a_client_that_does_not_read_holds_no_turn(start, made):
    server = start(max_active=1, stall_seconds=600)
    request = {"input": "# Oh\n" * 60, "seed": 0, "options": {"pause": 10}, "response_format": "pcm"}
    with closing(post(server, json.dumps(request))):
        wait_until(lambda: made)
        for _ in range(5):
            assert say(server, "Oh.", timeout=60)
        assert server.requests >= 1


async def order_of(turns, requests):
    """Each request is its name and its count of chunks. Gives the names, in the order that the chunks are made."""
    order = []

    async def run(name, count):
        ticket = Ticket()
        for _ in range(count):
            async with turns.taken(ticket):
                await asyncio.sleep(0)
                order.append(name)
            ticket.is_first = False

    await asyncio.gather(*(run(*request) for request in requests))
    return "".join(order)


def test_more_requests_than_turns_go_round():
    assert asyncio.run(order_of(Turns(1), [("a", 3), ("b", 3), ("c", 3)])) == "abcabcabc"


def test_turns_are_kept_for_first_chunks():
    async def begun():
        turns, names = Turns(4), []

        async def hold(name, ticket):
            async with turns.taken(ticket):
                names.append(name)
                await asyncio.Event().wait()

        tasks = [asyncio.create_task(hold(name, Ticket(is_first=name == "s"))) for name in "LLLLs"]
        await asyncio.sleep(0)
        for task in tasks:
            task.cancel()
        return "".join(names)

    assert asyncio.run(begun()) == "LLs"


def test_a_flood_of_short_requests_does_not_stop_a_long_one():
    order = asyncio.run(order_of(Turns(4), [("L", 10), *[("s", 1)] * 100]))
    assert max(map(len, order.rstrip("s").split("L"))) <= 8
