"""One module for each language whose numbers are spelled out: its words, its cues, and its own rules."""
