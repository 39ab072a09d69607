"""Each model's tokenizer."""
