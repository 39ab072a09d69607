"""CosyVoice's S3 tokenizer, flow and HiFT vocoder."""
