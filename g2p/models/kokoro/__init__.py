"""Kokoro's G2P, which follows misaki's."""
