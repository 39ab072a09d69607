"""F5-TTS and E2-TTS: flow matching that fills in mel frames, beside known ones and their text."""
