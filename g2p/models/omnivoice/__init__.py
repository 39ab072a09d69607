"""OmniVoice's text: subwords, inline tags, a voice's attributes, and how long a text takes."""
