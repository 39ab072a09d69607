"""A Whisper bundle's `config.json`."""

from dataclasses import dataclass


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

    def fits(self, rows: int, width: int) -> bool:
        ids = (self.start, self.end, self.transcribe or 0, self.no_speech, self.first_timestamp)
        heads = (self.encoder_heads, self.decoder_heads)
        return all(0 <= n < rows for n in (*ids, *self.languages.values())) and all(n and not width % n for n in heads)
