"""Long text to audio: progress, subtitles, checking, and resuming after a kill."""
