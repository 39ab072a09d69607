"""Where a narration keeps its finished segments: in a journal until it ends, or in the user's folder for good."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlx_engines.errors import InputError
from mlx_engines.loading.resolve import PathLike
from mlx_engines.notices import warn
from mlx_engines.synthesis.utterance import Utterance
from mlx_engines.tasks.narration.folders import made_folder
from mlx_engines.tasks.narration.journal import Journal, journal_folder, open_journal
from mlx_engines.tasks.narration.reading import Reading
from mlx_engines.tasks.narration.store import SegmentStore

if TYPE_CHECKING:
    from mlx_engines.transcription.recognizer import Recognizer

_JOINING = "joining of sentences"


class Keeping:
    def __init__(self, output: Path | None, resume: bool, folder: PathLike | None, prune: bool) -> None:
        """`output` is None unless it is a regular file's name."""
        if resume and output is None:
            raise InputError("only a narration to a file can be resumed; name the output file")
        if prune and folder is None:
            raise InputError("only kept segments can be pruned; name their folder")
        self._output, self._resume, self._prune = output, resume, prune
        self._folder = None if folder is None else Path(folder)
        self._journal: Journal | None = None
        self._store: SegmentStore | None = None

    @contextmanager
    def opened(self, *, from_a_file: bool) -> Iterator[None]:
        if self._folder:
            if self._resume and self._output and (unfinished := journal_folder(self._output)).exists():
                raise InputError(f"the unfinished narration kept no segments; resume without, or delete {unfinished}")
            with made_folder(self._folder):
                yield
            if self._prune and self._store:
                self._store.prune()
        elif self._output and (self._resume or from_a_file):
            with open_journal(self._output, self._resume) as self._journal:
                yield
        else:
            yield

    def resumed_options(self) -> dict[str, Any]:
        """What the run that was cut short chose by default."""
        settings = self._resume and self._journal and self._journal.settings
        return {"seed": settings.get("seed"), "join_sentences": settings.get(_JOINING)} if settings else {}

    def begin(self, utterance: Utterance, recognizer: "Recognizer | None", *, has_seed: bool) -> Reading:
        request = utterance.request
        if self._folder:
            self._store = SegmentStore(self._folder, utterance, request.seed if has_seed else None)
        elif self._journal:
            if self._resume and self._journal.settings is None:
                warn("there is no unfinished narration of that name, so it starts from the beginning")
            settings = utterance.manner() | {
                "seed": request.seed,
                "check": recognizer and recognizer.name,
                "choice of timings": request.timings or None,
                _JOINING: request.join_sentences or None,  # a journal without the key did not join
            }
            self._journal.begin(settings, self._resume)
        return Reading(utterance, self._journal, self._store, recognizer)
