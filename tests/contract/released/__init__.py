"""What release 7e40eda promised, as data that it wrote itself. Never record it again from a later tree."""
