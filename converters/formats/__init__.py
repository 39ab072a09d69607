"""Readers of checkpoint file formats. None runs code from a file."""
