"""GPT-SoVITS: a GPT writes semantic tokens in a reference's voice, and SoVITS turns them into audio."""
