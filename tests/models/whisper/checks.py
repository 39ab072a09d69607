"""Our side of Whisper's parity tests."""

from unittest import mock

import numpy as np

import mlx_engines
from mlx_engines.audio.reader import resample
from mlx_engines.bundles import catalog
from mlx_engines.models.whisper.tokens import WINDOW
from mlx_engines.runtime import worker
from tests.models.whisper import cases


def checkpoint(name):
    return next(iter([file.fetch() for file in catalog.find(name).files.values()])).parent


def spoken_clips():
    """Thirty clips at 16 kHz: the sentences in alternating voices, then the foreign ones."""
    voices = [mlx_engines.load(name) for name in cases.VOICES]
    clips = [voices[number % 2].synthesize(text, seed=number) for number, text in enumerate(cases.SENTENCES)]
    clips += [voices[0].synthesize(phonemes, prephonemized=True, seed=0) for phonemes in cases.FOREIGN]
    return [resample(clip, 16_000) for clip in clips]


def greedy_tokens(recognizer, path):
    """From the start token to the end token, with the language detected."""
    engine = recognizer._model.engine
    *_, reading = worker.iterate(engine.read(mlx_engines.read_audio(path).samples, None))
    config = engine.config
    prompt = [config.start, config.languages[reading.language], config.transcribe]
    return prompt + reading.tokens + [config.end] * reading.complete


def steered_tokens(recognizer, path, **options):
    """Of the first reading that `transcribe` makes, from the first timestamp to the end token."""
    with mock.patch.object(recognizer, "_segments", return_value=([], WINDOW)) as segments:
        recognizer.transcribe(path, temperature=0, **options)
    reading = segments.call_args.args[0]
    return reading.tokens + [recognizer._config.end] * reading.complete


def word_time_errors(recognizer, path, words, times):
    """In seconds, for each start and end."""
    ours = recognizer.transcribe(path, temperature=0, word_timestamps=True).words
    assert [word.text for word in ours] == words.tolist()
    return np.abs([(word.start, word.end) for word in ours] - times).ravel()


def end_to_end(*pieces):
    """Clips at 16 kHz, and numbers for seconds of silence."""
    parts = [p.samples if isinstance(p, mlx_engines.Audio) else np.zeros(round(p * 16_000), "f") for p in pieces]
    return mlx_engines.Audio(np.concatenate(parts), 16_000)
