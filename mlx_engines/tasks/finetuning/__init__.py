"""Fine-tuning: one trainer for every family that has a recipe."""
