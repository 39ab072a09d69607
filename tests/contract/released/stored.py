"""The release's files, and what it was asked in order to write them."""

import json
from pathlib import Path

from tests.support.values import normal

FOLDER = Path(__file__).parent / "data"
SURFACE = FOLDER / "surface.json"
BUNDLE = FOLDER / "bundle"  # Piper's smallest twin at int4, with its CoreML package
VOICES = FOLDER / "voices"  # a library of one voice, with the conditioning that Qwen3-TTS's twin derived from it
AUDIO = FOLDER / "audio.npz"
MAGPIE = FOLDER / "magpie.tar.xz"  # a tiny twin's bundle with its CoreML packages, and its audio

TEXT = "The ferry leaves at noon. Bring a warm coat."
SEED = 7
LATENTS = normal("latents", (1, 50, 32), 1.0)  # a chunk of the package's and part of another

VOICE = "Old Friend"
VOICE_TEXT = "The ferry leaves at noon."
CLIP = VOICES / "old friend" / "clip-1.wav"
CLONING_TWIN = "0.6b-base"
CLONING = {"seed": SEED, "temperature": 0, "subtalker_temperature": 0, "max_frames": 6}

_BRIEF = {"min_frames": 5, "max_frames": 5, "compute_units": "cpu"}
MAGPIE_REQUESTS = {
    "sampled": {"seed": SEED, "voice": "leo", **_BRIEF},
    "unguided": {"temperature": 0, "cfg_scale": 1, **_BRIEF},
    "at_once": {"seed": SEED, "local_transformer": False, **_BRIEF},
}


def surface():
    return json.loads(SURFACE.read_bytes())
