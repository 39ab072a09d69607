"""Open text-to-speech models on Apple Silicon.

The names in `__all__` are the public API. Each is imported on first use, so importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING

from mlx_engines.errors import (
    BundleError,
    CheckpointError,
    DependencyError,
    DownloadError,
    InputError,
    NothingToSpeak,
    OutputError,
    SpeechError,
    SpeechWarning,
)

if TYPE_CHECKING:
    from mlx_engines.audio.clip import Audio
    from mlx_engines.audio.playback import play
    from mlx_engines.audio.reader import read_audio
    from mlx_engines.audio.words import Word
    from mlx_engines.audio.writer import AudioWriter
    from mlx_engines.g2p.text.lexicon import read_lexicon
    from mlx_engines.g2p.types import Flush
    from mlx_engines.loading.cache import ModelInfo, fetch_model, list_models, remove_model
    from mlx_engines.loading.registry import engines
    from mlx_engines.synthesis.normalization import normalize_text
    from mlx_engines.synthesis.script import phonemize
    from mlx_engines.synthesis.text_input import TextFile, read_text
    from mlx_engines.synthesis.tts import TTS, load
    from mlx_engines.synthesis.voices.library import add_voice, list_voices, remove_voice
    from mlx_engines.tasks.batch.run import speak_batch
    from mlx_engines.tasks.benchmark import bench
    from mlx_engines.tasks.conversion import convert
    from mlx_engines.tasks.coreml import export_coreml
    from mlx_engines.tasks.documents.document import Chapter, Document
    from mlx_engines.tasks.documents.reader import read_document
    from mlx_engines.tasks.finetuning.run import finetune
    from mlx_engines.tasks.narration.narrate import narrate
    from mlx_engines.tasks.verification.run import verify
    from mlx_engines.tasks.voice_exchange import export_voice, import_voice
    from mlx_engines.transcription.cues import CueLimits
    from mlx_engines.transcription.recognizer import Recognizer, load_recognizer, transcribe
    from mlx_engines.transcription.transcript import Transcript

_HOMES = {
    "Audio": "audio.clip",
    "AudioWriter": "audio.writer",
    "Chapter": "tasks.documents.document",
    "CueLimits": "transcription.cues",
    "Document": "tasks.documents.document",
    "Flush": "g2p.types",
    "ModelInfo": "loading.cache",
    "Recognizer": "transcription.recognizer",
    "TTS": "synthesis.tts",
    "TextFile": "synthesis.text_input",
    "Transcript": "transcription.transcript",
    "Word": "audio.words",
    "add_voice": "synthesis.voices.library",
    "bench": "tasks.benchmark",
    "convert": "tasks.conversion",
    "engines": "loading.registry",
    "export_coreml": "tasks.coreml",
    "export_voice": "tasks.voice_exchange",
    "fetch_model": "loading.cache",
    "finetune": "tasks.finetuning.run",
    "import_voice": "tasks.voice_exchange",
    "list_models": "loading.cache",
    "list_voices": "synthesis.voices.library",
    "load": "synthesis.tts",
    "load_recognizer": "transcription.recognizer",
    "narrate": "tasks.narration.narrate",
    "normalize_text": "synthesis.normalization",
    "phonemize": "synthesis.script",
    "play": "audio.playback",
    "read_audio": "audio.reader",
    "read_document": "tasks.documents.reader",
    "read_lexicon": "g2p.text.lexicon",
    "read_text": "synthesis.text_input",
    "remove_model": "loading.cache",
    "remove_voice": "synthesis.voices.library",
    "speak_batch": "tasks.batch.run",
    "transcribe": "transcription.recognizer",
    "verify": "tasks.verification.run",
}

__all__ = [
    "TTS",
    "Audio",
    "AudioWriter",
    "BundleError",
    "Chapter",
    "CheckpointError",
    "CueLimits",
    "DependencyError",
    "Document",
    "DownloadError",
    "Flush",
    "InputError",
    "ModelInfo",
    "NothingToSpeak",
    "OutputError",
    "Recognizer",
    "SpeechError",
    "SpeechWarning",
    "TextFile",
    "Transcript",
    "Word",
    "add_voice",
    "bench",
    "convert",
    "engines",
    "export_coreml",
    "export_voice",
    "fetch_model",
    "finetune",
    "import_voice",
    "list_models",
    "list_voices",
    "load",
    "load_recognizer",
    "narrate",
    "normalize_text",
    "phonemize",
    "play",
    "read_audio",
    "read_document",
    "read_lexicon",
    "read_text",
    "remove_model",
    "remove_voice",
    "speak_batch",
    "transcribe",
    "verify",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'mlx_engines' has no attribute {name!r}")
        return getattr(importlib.import_module(f"mlx_engines.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
