"""Several texts spoken in one batch."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from mlx_engines.audio.clip import Audio
from mlx_engines.contract.events import Alignment, Chunk
from mlx_engines.errors import InputError
from mlx_engines.synthesis.script import Line
from mlx_engines.synthesis.text_input import Text
from mlx_engines.synthesis.utterance import Utterance


def speak_together(utterances: Sequence[Utterance], texts: Sequence[Text]) -> list[Audio]:
    """The utterances share a batcher. All the texts are read first, so that a bad one costs no speech."""
    scripts = []
    for index, (utterance, text) in enumerate(zip(utterances, texts, strict=True)):
        with _naming(index):
            scripts.append(list(utterance.script.read(text)))
    chunks: list[list[Audio]] = [[] for _ in texts]
    waiting = deque(enumerate(map(_steps, utterances, scripts, chunks)))
    running: deque[tuple[int, Iterator[bool]]] = deque()
    with ExitStack() as cleanup:
        for _, steps in waiting:
            cleanup.enter_context(closing(steps))
        while waiting or running:
            while waiting and len(running) < utterances[0].request.batch_size:
                running.append(waiting.popleft())
            with _naming(running[0][0]):
                running.rotate(-1) if next(running[0][1], False) else running.popleft()
    return [own[0] for own in chunks]


def _steps(utterance: Utterance, lines: list[Line], spoken: list[Audio]) -> Generator[bool, None, None]:
    """Leaves the whole text's audio in `spoken`."""
    with closing(utterance.turns(lines)) as turns:
        for line, events in turns:
            made = []
            for event in events:
                if isinstance(event, Chunk | Alignment):
                    made.append(event)
                yield True
            spoken += [utterance.pause(line), *utterance.sound(line, made)]
    spoken[:] = [utterance.joined(spoken)]


@contextmanager
def _naming(index: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"texts[{index}]: {error}") from error
