"""F5-TTS and E2-TTS: the released models, and fine-tunes of them."""
