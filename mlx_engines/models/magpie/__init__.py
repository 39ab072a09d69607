"""NVIDIA's Magpie-TTS Multilingual, with NanoCodec."""
