"""`python -m tests.benchmarks.fish_streaming [MODEL]`: 30 s of Fish's speech, streamed against whole.

Without a model it uses the codec at full size under the small twin's language models, which is the worst case for
the ratio: generating frames costs the same either way.
"""

import sys
import tempfile
from pathlib import Path

import mlx_engines
from tests.benchmarks.streaming import measure
from tests.models.fish import twin

FRAMES = 648

if sys.argv[1:]:
    measure(mlx_engines.load(sys.argv[1]), FRAMES)
else:
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint = twin.write(Path(scratch), stop_gain=0, full_codec=True)
        report = mlx_engines.convert("fish", checkpoint, output=Path(scratch, "bundle"), quantize="fp32")
        measure(mlx_engines.load(report.path), FRAMES)
