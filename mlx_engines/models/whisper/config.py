"""A Whisper bundle's `config.json`."""

import itertools
from dataclasses import dataclass

# The catalog's models, by their decoder's layers, its heads and their languages.
_PUBLISHED_HEADS = {
    (4, 6, 99): [(2, 2), (3, 0), (3, 2), (3, 3), (3, 4), (3, 5)],
    (6, 8, 99): [(3, 1), (4, 2), (4, 3), (4, 7), (5, 1), (5, 2), (5, 4), (5, 6)],
    (12, 12, 99): [(5, 3), (5, 9), (8, 0), (8, 4), (8, 7), (8, 8), (9, 0), (9, 7), (9, 9), (10, 5)],
    (24, 16, 99): [(13, 15), (15, 4), (15, 15), (16, 1), (20, 0), (23, 4)],
    (32, 20, 100): [(7, 0), (10, 17), (12, 18), (13, 12), (16, 1), (17, 14), (19, 11), (21, 4), (24, 1), (25, 6)],
    (4, 20, 100): [(2, 4), (2, 11), (3, 3), (3, 6), (3, 11), (3, 14)],
}


@dataclass(frozen=True)
class Config:
    encoder_heads: int
    decoder_heads: int
    start: int
    end: int  # text lies below it
    transcribe: int | None  # None in an English-only model
    no_speech: int
    first_timestamp: int
    latest_first_timestamp: int  # in ticks
    suppressed: list[int]
    languages: dict[str, int]
    alignment_heads: list[tuple[int, int]] | None = None  # by layer and number; older bundles do not list them

    # Every Whisper has its control tokens in one order.
    @property
    def translate(self) -> int | None:
        return None if self.transcribe is None else self.transcribe - 1

    @property
    def previous(self) -> int:
        """It opens a prompt."""
        return self.no_speech - 1

    @property
    def no_timestamps(self) -> int:
        return self.first_timestamp - 1

    def heads_that_align(self, layers: int) -> list[tuple[int, int]]:
        """Those whose cross-attention follows the speech. Where none are known, upstream takes the upper half's."""
        known = self.alignment_heads or _PUBLISHED_HEADS.get((layers, self.decoder_heads, len(self.languages)))
        return known or list(itertools.product(range(layers // 2, layers), range(self.decoder_heads)))

    def fits(self, rows: int, width: int) -> bool:
        ids = (self.start, self.end, self.transcribe or 0, self.no_speech, self.first_timestamp)
        heads = (self.encoder_heads, self.decoder_heads)
        return all(0 <= n < rows for n in (*ids, *self.languages.values())) and all(n and not width % n for n in heads)
