"""Cantonese: Mandarin's numerals, which it reads with its own sounds, and Hong Kong's dollars."""

from mlx_engines.g2p.text.spelling.languages.zh import Chinese


class Cantonese(Chinese):
    measure_words = f"{Chinese.measure_words}| ?[蚊架碗碟粒对對樽日]"

    def __init__(self, language: str, region: str) -> None:
        super().__init__("zh", region)
        self.currencies["$"] = "蚊"

    def bare(self, text: str, before: str, after: str) -> str:
        return self.number(text) if before.endswith("月") else super().bare(text, before, after)

    def dialled(self, text: str) -> str:
        return self.digits(text)
