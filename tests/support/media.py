"""Pictures to use as covers, and what a demuxer finds in a written file."""

from dataclasses import dataclass
from io import BytesIO

import av
import numpy as np


def picture(codec="mjpeg", seed=0):
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt = 32, 48, "yuvj420p" if codec == "mjpeg" else "rgb24"
    pixels = np.random.default_rng(seed).integers(0, 256, (48, 32, 3), np.uint8)
    return b"".join(map(bytes, encoder.encode(av.VideoFrame.from_ndarray(pixels)) + encoder.encode(None)))


@dataclass
class Probed:
    tags: dict
    chapters: list  # of (title, start, end)
    cover: bytes | None
    seconds: float


def probe(source):
    with av.open(BytesIO(source) if isinstance(source, bytes) else str(source)) as file:
        audio = file.streams.audio[0]
        chapters = [
            (chapter["metadata"]["title"], *(float(chapter[edge] * chapter["time_base"]) for edge in ("start", "end")))
            for chapter in file.chapters()
        ]
        cover = bytes(next(file.demux(video=0))) if file.streams.video else None
        tags = {name.lower(): text for name, text in (audio.metadata | file.metadata).items()}
        return Probed(tags, chapters, cover, float(audio.duration * audio.time_base))
