"""Direction in a text: `[pause:2s]`, `[voice:NAME]`, SSML, and the names that open a dialogue's lines."""
