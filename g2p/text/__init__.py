"""The front end: any text to normalised segments."""
