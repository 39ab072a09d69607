"""Speaking with a network on its device. Import and use on the worker thread only."""

from collections.abc import Generator, Sequence

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Samples
from mlx_engines.contract.settings import Reference, Settings
from mlx_engines.contract.spec import CloningNetwork, Network
from mlx_engines.errors import SpeechError
from mlx_engines.g2p.types import Tokens
from mlx_engines.loading.build import Loaded
from mlx_engines.runtime import device


class Model(Loaded[Network]):
    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        assert isinstance(self.network, CloningNetwork)
        with mx.stream(self.device):
            arrays = self.network.condition(references)
            mx.eval(arrays)
        return arrays

    def speak(self, tokens: Tokens, settings: Settings, entropy: Sequence[int]) -> Generator[Samples, None, None]:
        """One segment's chunks, some of them empty. Their randomness depends on `entropy` alone."""
        # MLX does not check indices.
        if not 0 <= min(tokens.ids) <= max(tokens.ids) < self.network.vocabulary_size:
            raise self.bundle.damaged("its tokenizer gives ids that its model lacks")
        key = mx.array(np.random.SeedSequence(entropy).generate_state(2))
        chunks = self.network.generate(tokens, settings, key)
        with device.wired_memory():
            while True:
                with mx.stream(self.device):
                    chunk = next(chunks, None)
                    if chunk is None:
                        return
                    samples = np.array(chunk, dtype=np.float32)
                if not np.isfinite(samples).all():
                    raise SpeechError("the model produced NaN or infinite samples; convert it at a wider precision")
                yield samples
