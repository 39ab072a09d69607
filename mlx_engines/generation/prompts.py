"""Prefilling a decoder, and keeping the part of a prompt that depends on the voice alone."""

from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable, Iterator

import mlx.core as mx

from mlx_engines.contract.events import Progress
from mlx_engines.nn.cache import DecoderCache, KeysAndValues
from mlx_engines.nn.decoder import CausalStack

_BLOCK = 256  # positions between two chances to be abandoned


def prefill(decoder: CausalStack, x: mx.array, cache: DecoderCache) -> Iterator[Progress]:
    """Writes (1, time, width) to the cache, a block at a time."""
    for start in range(0, x.shape[1], _BLOCK):
        decoder(x[:, start : start + _BLOCK], cache)
        mx.eval(cache.contents())
        yield Progress("prompt")


class PromptCache:
    """One decoder's prefilled prefixes. The least recently used go first; the newest stays whatever its size."""

    def __init__(self, decoder: CausalStack, *, max_prompts: int = 8, max_bytes: int = 512 * 2**20) -> None:
        self.decoder = decoder
        self.max_prompts = max_prompts
        self.max_bytes = max_bytes
        self._kept: OrderedDict[Hashable, list[KeysAndValues]] = OrderedDict()

    def __len__(self) -> int:
        return len(self._kept)

    def fetch(self, key: Hashable, prefix: Callable[[], mx.array]) -> Generator[Progress, None, DecoderCache]:
        """`cache = yield from prompts.fetch(...)`: a cache of the caller's own, which already holds the prefix.

        `key` stands for all that the prefix depends on: `Voice.key`, and whatever else the engine puts in it.
        `prefix` gives its embeddings, and is called only when they are not kept.
        """
        kept = self._kept.get(key)
        if kept is None:
            scratch = self.decoder.new_cache()
            yield from prefill(self.decoder, prefix(), scratch)
            # Copies, since slices would keep the cache's spare room alive.
            kept = [(keys * 1, values * 1) for keys, values in scratch.contents()]
            mx.eval(kept)
        self._keep(key, kept)
        cache = self.decoder.new_cache()
        for layer, (keys, values) in zip(cache.layers, kept, strict=True):
            layer.update_and_fetch(keys, values)
        cache.length = kept[0][0].shape[2]
        return cache

    def _keep(self, key: Hashable, prefilled: list[KeysAndValues]) -> None:
        self._kept[key] = prefilled
        self._kept.move_to_end(key)
        while len(self) > 1 and (len(self) > self.max_prompts or self._bytes() > self.max_bytes):
            self._kept.popitem(last=False)

    def _bytes(self) -> int:
        return sum(keys.nbytes + values.nbytes for kept in self._kept.values() for keys, values in kept)
