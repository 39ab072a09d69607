"""OmniVoice and its codec, from transformers' files."""
