"""Tuning for MLX's CPU back end."""
