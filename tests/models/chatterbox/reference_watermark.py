"""`IN OUT`: for each recording at 24 kHz, the confidence of Perth's detector, and what Perth makes of the recording."""

import sys

import numpy as np
import perth

watermarker, found = perth.PerthImplicitWatermarker(), {}
for name, samples in np.load(sys.argv[1]).items():
    found[f"{name} confidence"] = watermarker.get_watermark(samples, 24_000, round=False)
    found[f"{name} marked"] = watermarker.apply_watermark(samples, sample_rate=24_000)
np.savez(sys.argv[2], **found)
