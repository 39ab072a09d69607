import pytest

import mlx_engines


@pytest.fixture(scope="package")
def tiny():
    """Most of its time would go in encoding the same few clips, so each is encoded once."""
    recognizer, encoded = mlx_engines.load_recognizer("whisper-tiny", quantize="fp32"), {}
    encode = recognizer._model.engine._encode

    def encode_once(samples, meanwhile):
        if (key := samples.tobytes()) not in encoded:
            encoded[key] = yield from encode(samples, meanwhile)
        return encoded[key]

    recognizer._model.engine._encode = encode_once
    return recognizer
