"""`python -m tests.benchmarks.voxcpm_streaming [VARIANT]`: 30 s of VoxCPM's speech, streamed against whole.

The VAE's decoder is at full size under the small twin's transformers, which is the worst case for the ratio: making
patches costs the same either way.
"""

import math
import sys
import tempfile
from pathlib import Path

import mlx_engines
from tests.benchmarks.streaming import measure
from tests.models.voxcpm import twin

variant = sys.argv[1] if sys.argv[1:] else "2"
config = twin.config_of(variant, full=False)
config["audio_vae_config"]["decoder_dim"] = twin.VAES[variant]["decoder_dim"]
with tempfile.TemporaryDirectory() as scratch:
    checkpoint = twin.write(Path(scratch), variant, reluctance=twin.NEVER_STOPS, config=config)
    tts = mlx_engines.load(mlx_engines.convert("voxcpm", checkpoint, output=Path(scratch, "bundle")).path)
    measure(tts, math.ceil(30 * tts.sample_rate / tts._model.engine.model.patch_samples))
