"""Listening to each line with Whisper, and saying it again when it came out wrong."""

from typing import TYPE_CHECKING, Any

from mlx_engines.audio.clip import Audio
from mlx_engines.synthesis.script import Line
from mlx_engines.synthesis.utterance import Utterance
from mlx_engines.tasks.scoring import MAX_ERROR_RATE, score

if TYPE_CHECKING:
    from mlx_engines.transcription.recognizer import Recognizer

ATTEMPTS = 3


def best_take(utterance: Utterance, line: Line, first: Audio, recognizer: "Recognizer") -> tuple[Audio, dict[str, Any]]:
    """With notes: how many takes there were and, if even that one is bad, what was heard."""
    language = utterance.role_of(line).request.locale
    # A respelling or an alias is not what the source says.
    texts = (line.source, " ".join(word.spoken for word in utterance.spoken_words(line)) or line.source)
    takes: list[tuple[float, str, Audio]] = []
    for attempt in range(ATTEMPTS):
        audio = utterance.say_again(line, attempt) if attempt else first
        heard = recognizer.transcribe(audio, language=language).text if audio.duration else ""
        takes.append((min(score(text, heard, language).rate for text in texts), heard, audio))
        if takes[-1][0] < MAX_ERROR_RATE:
            return audio, {"takes": len(takes)}
    rate, heard, audio = min(takes, key=lambda take: take[0])
    return audio, {"takes": len(takes), "heard": heard, "rate": rate}
