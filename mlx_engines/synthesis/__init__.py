"""Text to audio: the pipeline that every engine runs in."""
