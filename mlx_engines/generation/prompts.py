"""Prefilling a decoder, and keeping the part of a prompt that depends on the voice alone."""

from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable, Sequence

import mlx.core as mx

from mlx_engines.nn.attention import Cache
from mlx_engines.nn.decoder import Decoder

_BLOCK = 256  # positions between two chances to be abandoned
_Prefilled = list[tuple[mx.array, mx.array]]  # each layer's keys and values


def prefill(decoder: Decoder, x: mx.array, caches: Sequence[Cache]) -> Generator[mx.array, None, None]:
    """Writes (1, time, width) to the caches. Yields an empty chunk of audio after each block."""
    for start in range(0, x.shape[1], _BLOCK):
        decoder(x[:, start : start + _BLOCK], caches)
        mx.eval(_contents(caches))
        yield mx.zeros((0,))


class PromptStore:
    """One decoder's prefilled prefixes. The least recently used go first; the newest stays whatever its size."""

    def __init__(self, decoder: Decoder, *, max_prompts: int = 8, max_bytes: int = 512 * 2**20) -> None:
        self.decoder = decoder
        self.max_prompts, self.max_bytes = max_prompts, max_bytes
        self._kept: OrderedDict[Hashable, _Prefilled] = OrderedDict()

    def __len__(self) -> int:
        return len(self._kept)

    def caches(self, key: Hashable, prefix: Callable[[], mx.array]) -> Generator[mx.array, None, list[Cache]]:
        """`caches = yield from store.caches(...)`: an utterance's own caches, which already hold the prefix.

        `key` stands for all that the prefix depends on: `settings.voice_key`, and whatever else the engine puts in it.
        `prefix` gives its embeddings, and is called only when they are not kept.
        """
        kept = self._kept.get(key)
        if kept is None:
            scratch = self.decoder.new_caches()
            yield from prefill(self.decoder, prefix(), scratch)
            # Copies, since slices would keep the caches' spare room alive.
            kept = [(keys * 1, values * 1) for keys, values in _contents(scratch)]
            mx.eval(kept)
        self._keep(key, kept)
        caches = self.decoder.new_caches()
        for cache, (keys, values) in zip(caches, kept, strict=True):
            cache.update_and_fetch(keys, values)
        return caches

    def _keep(self, key: Hashable, prefilled: _Prefilled) -> None:
        self._kept[key] = prefilled
        self._kept.move_to_end(key)
        while len(self) > 1 and (len(self) > self.max_prompts or self._bytes() > self.max_bytes):
            self._kept.popitem(last=False)

    def _bytes(self) -> int:
        return sum(keys.nbytes + values.nbytes for kept in self._kept.values() for keys, values in kept)


def _contents(caches: Sequence[Cache]) -> _Prefilled:
    return [(cache.keys[:, :, : cache.offset], cache.values[:, :, : cache.offset]) for cache in caches]  # type: ignore[attr-defined]
