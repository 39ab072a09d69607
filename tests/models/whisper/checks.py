"""Our side of Whisper's parity tests."""

import numpy as np

import mlx_engines
from mlx_engines.audio.reader import resample
from mlx_engines.bundles import catalog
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


def end_to_end(*pieces):
    """Clips at 16 kHz, and numbers for seconds of silence."""
    parts = [p.samples if isinstance(p, mlx_engines.Audio) else np.zeros(round(p * 16_000), "f") for p in pieces]
    return mlx_engines.Audio(np.concatenate(parts), 16_000)
