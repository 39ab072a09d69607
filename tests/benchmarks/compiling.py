"""What `mx.compile` gains on the default device: `python -m tests.benchmarks.compiling BUNDLE [OPTIONS]`.

OPTIONS are for `synthesize`, as JSON. Compiled and plain runs alternate after a warm-up.
"""

import json
import statistics
import sys
import time
import warnings

from mlx_engines.loading.cache import open_voice
from mlx_engines.synthesis.tts import load_bundle
from tests.models.piper.cases import SENTENCES


def main(path, options="{}"):
    warnings.filterwarnings("ignore", ".*cut off")
    spec, bundle = open_voice(path, None, None, None, False)
    options = {"seed": 1, "language": "en"} | json.loads(options)

    def rate(tts):
        started = time.perf_counter()
        duration = tts.synthesize(SENTENCES[0], **options).duration
        return (time.perf_counter() - started) / duration

    both = [load_bundle(spec, bundle, None, None, compiled=compiled) for compiled in (True, False)]
    _, *rounds = ([rate(tts) for tts in both] for _ in range(6))
    compiled, ratio = statistics.median(a for a, _ in rounds), statistics.median(a / b for a, b in rounds)
    print(f"{spec.name}: real-time factor {compiled:.3f}, {ratio:.2f} times that without compiling")


if __name__ == "__main__":
    main(*sys.argv[1:])
