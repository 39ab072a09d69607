"""Samples to bytes, one encoder per format."""

import os
import struct
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlx_engines.audio.clip import Samples
from mlx_engines.audio.destination import Destination
from mlx_engines.audio.tags import Tags
from mlx_engines.errors import DependencyError, OutputError

_UNKNOWN_SIZE = 0xFFFFFFFF
_WAV_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
MAX_WAV_BYTES = 2**32 - 2


@dataclass(frozen=True)
class _Codec:
    container: str
    subtype: str
    rates: tuple[int, ...] = ()  # empty: any


_MPEG_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
_CODECS = {
    "flac": _Codec("FLAC", "PCM_16"),
    "ogg": _Codec("OGG", "VORBIS"),
    "opus": _Codec("OGG", "OPUS", (8000, 12000, 16000, 24000, 48000)),
    "mp3": _Codec("MP3", "MPEG_LAYER_III", _MPEG_RATES),
}
MP4_FORMATS = ("m4a", "m4b")  # they have chapters, and need a file that can be revised
FORMATS = ("wav", *_CODECS, "pcm", "aac", *MP4_FORMATS)
TAGGED_FORMATS = (*_CODECS, *MP4_FORMATS)
COVERED_FORMATS = ("mp3", *MP4_FORMATS)


def to_int16(samples: Samples) -> NDArray[np.int16]:
    """Round to 16 bits, saturating."""
    return np.asarray(np.clip(np.rint(samples * 32768.0), -32768, 32767), "<i2")


class Encoder:
    """Headerless 16-bit little-endian samples; the base of the other formats."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self.chapters: Sequence[tuple[float, str]] = ()  # starts in seconds, and titles, for a format that has them

    def encode(self, samples: Samples) -> None:
        self._destination.write(self._destination.size, to_int16(samples).tobytes())

    def finish(self) -> None:
        """Write what is held back, and complete the header."""

    def close(self) -> None:
        """Release resources without writing."""


class _WavEncoder(Encoder):
    """libsndfile's first header says "no samples", which is all that a pipe's reader would ever be told."""

    def __init__(self, destination: Destination, rate: int) -> None:
        super().__init__(destination)
        self._rate = rate
        self._write_header(_UNKNOWN_SIZE, _UNKNOWN_SIZE)

    def encode(self, samples: Samples) -> None:
        if self._destination.seekable and self._destination.size + 2 * len(samples) > MAX_WAV_BYTES:
            raise OutputError("the audio is past the 4 GiB that a WAV file can hold; save it as flac or opus")
        super().encode(samples)

    def finish(self) -> None:
        if self._destination.seekable:
            self._write_header(self._destination.size - 8, self._destination.size - _WAV_HEADER.size)

    def _write_header(self, riff_size: int, data_size: int) -> None:
        mono_pcm16 = (16, 1, 1, self._rate, 2 * self._rate, 2, 16)
        self._destination.write(
            0, _WAV_HEADER.pack(b"RIFF", riff_size, b"WAVE", b"fmt ", *mono_pcm16, b"data", data_size)
        )


class _Spool:
    """The file that a C library sees. It cannot fail: errors raised inside a C callback would be lost."""

    def __init__(self) -> None:
        self.writes: list[tuple[int, bytes]] = []
        self._position = 0
        self._size = 0

    def write(self, data: bytes) -> int:
        self.writes.append((self._position, bytes(data)))
        self._position += len(data)
        self._size = max(self._size, self._position)
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position


class _LibraryEncoder(Encoder):
    """A C library's codec, at a rate that it has. Subclasses open `_file` on the spool."""

    _file: Any

    def __init__(self, destination: Destination, rate: int, rates: Sequence[int], failure: type[Exception]) -> None:
        import soxr

        super().__init__(destination)
        self._rate = min((r for r in rates if r >= rate), default=max(rates, default=rate))
        self._resampler = soxr.ResampleStream(rate, self._rate, 1) if self._rate != rate else None
        self._failure = failure
        self._spool = _Spool()
        # Ctrl-C is raised on the main thread, and would be lost too if that were inside a callback.
        self._worker = ThreadPoolExecutor(1, "speech-encoder")

    def encode(self, samples: Samples) -> None:
        self._write(self._resampler.resample_chunk(samples) if self._resampler else samples)

    def finish(self) -> None:
        if self._resampler:
            self._write(self._resampler.resample_chunk(np.zeros(0, np.float32), last=True))
        self._run(self._end)
        self._drain()

    def close(self) -> None:
        self._worker.shutdown()
        self._file.close()
        self._resampler = None  # soxr complains at exit if a traceback has kept one alive

    def _end(self) -> None:
        self._file.close()

    def _prepared(self, samples: Samples) -> NDArray[Any]:
        return np.clip(samples, -1.0, 1.0)

    def _write(self, samples: Samples) -> None:
        if len(samples):
            self._run(self._file.write, self._prepared(samples))
            self._drain()

    def _run(self, call: Callable[..., Any], *args: object, **options: object) -> Any:
        try:
            return self._worker.submit(call, *args, **options).result()
        except self._failure as error:
            raise OutputError(f"cannot encode the audio: {str(error).rstrip('.')}; try wav") from error

    def _drain(self) -> None:
        for offset, data in self._spool.writes:
            self._destination.write(offset, data)
        self._spool.writes.clear()


class _SndfileEncoder(_LibraryEncoder):
    def __init__(self, destination: Destination, rate: int, codec: _Codec, tags: Tags | None) -> None:
        soundfile = _import_soundfile()
        super().__init__(destination, rate, codec.rates, soundfile.LibsndfileError)
        self._lossless = codec.subtype == "PCM_16"
        options = {"format": codec.container, "subtype": codec.subtype}
        # With no length in the header, decoders estimate it from the first frame's bit rate.
        constant = codec.container == "MP3" and not destination.seekable
        bitrate = {"bitrate_mode": "CONSTANT", "compression_level": 0.6} if constant else {}
        self._file = self._run(soundfile.SoundFile, self._spool, "w", self._rate, 1, **options, **bitrate)
        for name, text in tags.texts().items() if tags else ():
            self._run(setattr, self._file, "tracknumber" if name == "track" else name, text)

    def _prepared(self, samples: Samples) -> NDArray[Any]:
        return to_int16(samples) if self._lossless else super()._prepared(samples)


class _FFmpegEncoder(_LibraryEncoder):
    def __init__(self, destination: Destination, rate: int, format: str, tags: Tags | None) -> None:
        from av import FFmpegError

        from mlx_engines.audio.muxer import Muxer

        super().__init__(destination, rate, _MPEG_RATES, FFmpegError)
        self._file = self._run(Muxer, self._spool, format, self._rate, tags)

    def _end(self) -> None:
        self._file.finish(self.chapters)


def check_available(format: str) -> None:
    """Fail if this machine cannot encode the format."""
    codec = _CODECS.get(format)
    if codec and codec.subtype not in _import_soundfile().available_subtypes(codec.container):
        raise DependencyError(f"this libsndfile cannot write {format}; run `pip install -U soundfile`, or use wav")


def open_encoder(format: str, destination: Destination, rate: int, tags: Tags | None = None) -> Encoder:
    # libsndfile's MP3 tags have no cover, and only Latin-1.
    if format in ("aac", *MP4_FORMATS) or (format == "mp3" and tags):
        return _FFmpegEncoder(destination, rate, format, tags if format in TAGGED_FORMATS else None)
    if format in _CODECS:
        return _SndfileEncoder(destination, rate, _CODECS[format], tags)
    return _WavEncoder(destination, rate) if format == "wav" else Encoder(destination)


def _import_soundfile() -> ModuleType:
    try:
        import soundfile
    except OSError as error:
        raise DependencyError("libsndfile was not found; run `pip install -U soundfile`, or use wav") from error
    module: ModuleType = soundfile
    return module
