"""One recipe for each model family."""
