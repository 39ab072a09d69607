"""Books and other documents, read into chapters."""
