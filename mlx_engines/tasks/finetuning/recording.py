"""One long recording, cut at its pauses and transcribed by Whisper."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.pauses import cut_at_pauses
from mlx_engines.audio.reader import read_blocks
from mlx_engines.bundles.bundle import describe_file
from mlx_engines.bundles.staging import staged_folder
from mlx_engines.loading.resolve import PathLike
from mlx_engines.notices import warn
from mlx_engines.tasks.finetuning.report import LeftOut, TrainingProgress
from mlx_engines.tasks.finetuning.sources import Entry, read_entries, transcript_beside, with_transcript
from mlx_engines.transcription.recognizer import load_recognizer

_LONGEST = 15  # seconds in a piece
_LIST = "clips.list"


def entries_of_recording(
    recording: Path,
    work: Path,
    *,
    max_seconds: float,
    language: str | None,
    whisper: PathLike | None,
    device: str | None,
    progress: Callable[[TrainingProgress], None],
) -> list[Entry | LeftOut]:
    """The pieces and their transcripts are written once, so the user may correct them and run again."""
    seconds = sum(block.duration for block in read_blocks(recording))
    if transcript := transcript_beside(recording):
        if seconds <= max_seconds:
            return [with_transcript(recording, recording.name)]
        warn(f"{recording.name} is too long for one clip, so {transcript.name} is not used")
    folder = work / f"clips-{describe_file(recording).sha256[:12]}"
    if not (folder / _LIST).is_file():
        recognizer, rows, done = load_recognizer(whisper, device=device), [], 0.0
        with staged_folder(folder) as staged:
            for number, piece in enumerate(_pieces(recording, min(_LONGEST, max_seconds)), 1):
                heard = recognizer.transcribe(piece, language=language)
                piece.save(staged / f"{number:05}.flac")
                text = " ".join(heard.text.replace("|", " ").split())
                rows.append(f"{number:05}.flac|speaker|{heard.language or ''}|{text}\n")
                done += piece.duration
                progress(TrainingProgress("transcribing", round(done), round(seconds)))
            (staged / _LIST).write_text("".join(rows), encoding="utf-8")
    warn(f"the transcripts are Whisper's; to train on better ones, correct {folder / _LIST} and run again")
    return read_entries(folder / _LIST)


def _pieces(recording: Path, max_seconds: float) -> Iterator[Audio]:
    """In constant memory."""
    held = None
    for block in read_blocks(recording):
        held = block if held is None else Audio(np.concatenate([held.samples, block.samples]), block.sample_rate)
        if held.duration > 4 * max_seconds:
            *whole, held = cut_at_pauses(held, max_seconds)
            yield from whole
    assert held is not None
    yield from cut_at_pauses(held, max_seconds)
