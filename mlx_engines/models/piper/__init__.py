"""Piper voices: VITS, with a stochastic duration predictor."""
