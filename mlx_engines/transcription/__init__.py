"""Audio to text, with Whisper."""
