"""A file of speech for each row of a table."""
