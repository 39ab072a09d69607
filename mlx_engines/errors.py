"""Every failure that the package raises on purpose. A message is one line: the cause, then the way out."""


class SpeechError(Exception):
    """The base of all our failures."""


class InputError(SpeechError, ValueError):
    """Text, audio or an option that cannot be used."""


class NothingToSpeak(InputError):
    """A text without a word that the model can say. `unspoken` is what it had to leave out."""

    def __init__(self, message: str, unspoken: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.unspoken = unspoken


class CheckpointError(SpeechError):
    """An upstream checkpoint that is damaged, unsafe or of an unknown kind."""


class BundleError(SpeechError):
    """A bundle that is damaged, or newer than this package."""


class DownloadError(SpeechError):
    """A model that the hub did not deliver."""


class OutputError(SpeechError):
    """A file, folder or audio device that could not be written."""


class DependencyError(SpeechError):
    """A library or platform that a feature needs and this machine lacks."""

    @classmethod
    def missing_extra(cls, feature: str, extra: str) -> "DependencyError":
        return cls(f"{feature} needs the '{extra}' extra; in the project's folder, run: pip install '.[{extra}]'")


class SpeechWarning(UserWarning):
    """Speech was produced, but not all as asked: a character was left out, or a limit was reached."""
