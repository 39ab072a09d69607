"""OmniVoice: a Qwen3 without a causal mask, which unmasks the codes of Higgs Audio v2."""
