"""Telling the user that something was not spoken as asked."""

import warnings

from mlx_engines.errors import SpeechWarning

_MOST = 12


def warn(message: str) -> None:
    # `warnings.warn` would show a repeated message once only, and each of ours is about another utterance.
    warnings.warn_explicit(message, SpeechWarning, "mlx_engines", 0)


class Warnings:
    """Gives each once, and not many."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def warn(self, message: str) -> None:
        if message not in self._given and len(self._given) < _MOST:
            self._given.add(message)
            warn(message)
