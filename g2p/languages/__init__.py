"""Phonemisers that several models use."""
