"""Chunks of audio to a response's bytes, as they come or as a whole file."""

import asyncio
import tempfile
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing
from typing import IO, Any

import mlx_engines
from mlx_engines.cli.server.responses import Length, Pieces
from mlx_engines.cli.server.speaking import Chunks

_BLOCK = 2**18


class _Pipe:
    """Takes bytes and cannot seek, so that a format's header is written once."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> None:
        self._pieces.append(bytes(data))

    def drain(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def pcm(chunk: mlx_engines.Audio) -> bytes:
    pipe: Any = _Pipe()
    chunk.save(pipe, format="pcm")
    return bytes(pipe.drain())


async def streamed(chunks: Chunks, format: str) -> AsyncGenerator[bytes, None]:
    """A piece for each chunk, and one at the end. It is empty when the encoder holds all back."""
    pipe = _Pipe()
    async with aclosing(_written(chunks, pipe, format)) as writes:
        async for _ in writes:
            yield pipe.drain()


async def whole(chunks: Chunks, format: str) -> Pieces:
    """The file's header has its true length."""
    with tempfile.TemporaryFile() as file:
        async for _ in _written(chunks, file, format):
            pass
        async for piece in contents(file):
            yield piece


async def contents(file: IO[bytes]) -> Pieces:
    yield Length(file.seek(0, 2))
    file.seek(0)
    while block := file.read(_BLOCK):
        yield block


async def _written(chunks: Chunks, target: Any, format: str) -> AsyncGenerator[None, None]:
    # A generator, and not a `with` block here: if the client goes, the encoder is closed only once its thread is done.
    def writing() -> Generator[None, mlx_engines.Audio | None, None]:
        with mlx_engines.AudioWriter(target, format) as writer:
            while (chunk := (yield)) is not None:
                writer.write(chunk)
        yield

    writer = writing()
    next(writer)
    async with aclosing(chunks):
        async for chunk in chunks:
            await asyncio.to_thread(writer.send, chunk)
            yield
    await asyncio.to_thread(writer.send, None)
    yield
