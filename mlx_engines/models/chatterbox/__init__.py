"""Chatterbox: T3 turns text into S3 tokens, a flow turns those into a mel, and HiFT speaks it."""
