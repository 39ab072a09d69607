"""Declaring a network's functions for CoreML."""
