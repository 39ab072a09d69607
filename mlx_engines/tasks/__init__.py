"""Whole jobs, built on synthesis and transcription."""
