"""GPT-SoVITS: a `.ckpt` and `.pth` pair as the WebUI saves them, and the encoders that all pairs share."""
