"""What an engine declares, takes and yields."""
