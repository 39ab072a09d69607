"""AAC, MP4 and tagged MP3, by FFmpeg's libraries through PyAV."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import av
from av.stream import Disposition

from mlx_engines.audio.clip import Samples
from mlx_engines.audio.tags import Cover, Tags, one_line

_CONTAINERS: dict[str, tuple[str, dict[str, str]]] = {
    "aac": ("adts", {}),
    "m4a": ("mp4", {"brand": "M4A "}),
    "m4b": ("mp4", {"brand": "M4B "}),
    "mp3": ("mp3", {"id3v2_version": "3"}),  # more players read it than version 4
}
_AUDIOBOOK = {"media_type": "2", "genre": "Audiobook"}
_MOST_BITS = 96_000  # in a second


class Muxer:
    """One mono track. `file` is seekable and cannot fail."""

    def __init__(self, file: Any, format: str, rate: int, tags: Tags | None) -> None:
        container, options = _CONTAINERS[format]
        # Unbuffered: a pipe needs that, and what a killed writer left is cleared away only if it is not empty.
        self._container = av.open(file, "w", container, container_options=options | {"flush_packets": "1"})
        self._container.metadata.update((_AUDIOBOOK if format == "m4b" else {}) | (tags.texts() if tags else {}))
        settings: dict[str, Any] = {"layout": "mono", "bit_rate": min(3 * rate, _MOST_BITS)}
        if format == "mp3":
            self._stream = self._container.add_stream("libmp3lame", rate, **settings)
        else:  # at this bit rate, the default coder is slower, further from the speech, and overshoots
            self._stream = self._container.add_stream("aac", rate, {"aac_coder": "fast"}, **settings)
        self._rate, self._length = rate, 0
        if tags and tags.cover:
            self._attach(tags.cover)

    def write(self, samples: Samples) -> None:
        frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts, frame.time_base = self._rate, self._length, Fraction(1, self._rate)
        self._length += len(samples)
        self._container.mux(self._stream.encode(frame))

    def finish(self, chapters: Sequence[tuple[float, str]]) -> None:
        """Each chapter is its start in seconds, and its title."""
        self._container.mux(self._stream.encode(None))
        times = [round(1000 * seconds) for seconds in (*(start for start, _ in chapters), self._length / self._rate)]
        self._container.set_chapters(
            [
                {
                    "id": number,
                    "start": times[number],
                    "end": times[number + 1],
                    "time_base": Fraction(1, 1000),
                    "metadata": {"title": one_line(title)},
                }
                for number, (_, title) in enumerate(chapters)
            ]
        )
        self._container.close()

    def close(self) -> None:
        self._container.close()

    def _attach(self, cover: Cover) -> None:
        stream = self._container.add_mux_stream(cover.codec, width=cover.width, height=cover.height)
        stream.disposition = Disposition.attached_pic
        stream.metadata["comment"] = "Cover (front)"  # ID3's picture type
        packet = av.Packet(cover.data)
        packet.stream, packet.pts, packet.dts, packet.time_base = stream, 0, 0, Fraction(1, 1000)
        self._container.mux(packet)
