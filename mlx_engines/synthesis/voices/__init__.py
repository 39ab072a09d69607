"""Cloning a voice: reference clips, the library of saved voices, and the conditioning made from them."""
