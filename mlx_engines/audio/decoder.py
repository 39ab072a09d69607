"""From a file to frames of float samples, by FFmpeg's libraries through PyAV."""

import os
from collections.abc import Generator
from contextlib import closing, suppress
from functools import cache
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from mlx_engines.audio.clip import Samples
from mlx_engines.audio.losses import Losses, padding_seconds
from mlx_engines.audio.source import Unreadable

_CONVERT = "convert it to WAV or FLAC"
_DECODED_TO_NOISE = (0x38, 0x40)  # NMS ADPCM and G.721 in WAV, which FFmpeg takes for other codecs


class Decoder:
    """The first audio track of a seekable file. Each method reads it from the start."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.losses = Losses(file)  # of the last pass

    def holds_floats(self) -> bool:
        """Whether samples are stored as floats, which no format holds to full scale."""
        with self._open() as container:
            return container.streams.audio[0].codec_context.name.startswith(("pcm_f", "wavpack"))

    def outlasts(self, seconds: float) -> bool:
        """True only if it is surely longer. Packets are counted without decoding, since headers guess or lie."""
        total = 0.0
        with closing(self._packets()) as packets:
            for packet in packets:
                if packet.duration and packet.time_base:
                    total += packet.duration * float(packet.time_base)
                if total > seconds and total > seconds + padding_seconds(packet.stream.container):
                    return True
        return False

    def frames(self) -> Generator[tuple[Samples, int], None, None]:
        """Arrays of (samples, channels), each with its rate. What cannot be decoded is stepped over."""
        with closing(self._packets()) as packets:
            for packet in packets:
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    self.losses.note_undecoded(packet)
                    continue
                for frame in frames:
                    self.losses.seconds += frame.samples / frame.rate
                    yield _floats(frame), frame.rate

    def _packets(self) -> Generator["av.Packet[av.AudioStream]", None, None]:
        self.losses = losses = Losses(self._file)
        container: InputContainer | None = self._open()
        while container is not None:
            with container:
                following, page = None, 0
                try:
                    for packet in container.demux(container.streams.audio[0]):
                        losses.note_read(packet)
                        page = packet.pos or page
                        yield packet
                except av.FFmpegError:
                    # FFmpeg follows a chained Ogg only while the codec, rate and channels stay the same.
                    if container.format.name == "ogg" and page:
                        with suppress(Unreadable):
                            following = self._open("ogg", page + 1)
                    losses.damaged |= following is None
                if following is None:
                    losses.note_end(container)
            container = following

    def _open(self, format: str | None = None, offset: int = 0) -> InputContainer:
        os.lseek(self._file.fileno(), 0, os.SEEK_SET)
        options = {
            "fd": str(self._file.fileno()),  # it has no name, so the content alone decides the format
            "protocol_whitelist": "fd",  # so a playlist can open no file and no address
            "codec_whitelist": _audio_decoders(),  # probing would otherwise decode pictures, of any size
            "skip_initial_bytes": str(offset),
        }
        try:
            container = av.open("fd:", "r", format, container_options=options, metadata_errors="replace")
        except av.FFmpegError as error:
            raise Unreadable(f"it is not audio in a known format, or its header is damaged; {_CONVERT}") from error
        codec = container.streams.audio[0].codec_context if container.streams.audio else None
        if codec is None or (container.format.name == "wav" and _wav_tag(codec) in _DECODED_TO_NOISE):
            container.close()
            raise Unreadable(f"it is not audio, or has no audio track in a known codec; {_CONVERT}")
        if (container.format.name, codec.name) == ("caf", "alac"):
            codec.options = {"flags2": "+skip_manual"}  # the last packet has no padding, yet FFmpeg would trim it
        return container


def _wav_tag(codec: av.AudioCodecContext) -> int:
    try:
        return int.from_bytes(codec.codec_tag.encode(), "little")
    except UnicodeError:  # PyAV takes a tag for ASCII
        return 0


@cache
def _audio_decoders() -> str:
    names = []
    for name in av.codecs_available:
        with suppress(ValueError):  # an encoder only
            if av.Codec(name, "r").type == "audio":
                names.append(name)
    return ",".join(names)


def _floats(frame: av.AudioFrame) -> Samples:
    try:
        values = frame.to_ndarray()
    except ValueError as error:
        raise Unreadable(f"its samples are {frame.format.name}; export it with 32 bits or fewer") from error
    values = values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
    with np.errstate(over="ignore", invalid="ignore"):
        floats: Samples = values.astype(np.float32)
    if values.dtype.kind == "u":
        floats -= 128
    if values.dtype.kind != "f":
        floats /= 2.0 ** (8 * values.itemsize - 1)
    return floats
