"""Kokoro: a small StyleTTS 2, with voices as tables of styles."""
