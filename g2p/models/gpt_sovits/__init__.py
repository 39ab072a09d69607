"""GPT-SoVITS's text front end: five languages, alone or mixed, to its 732 symbols, of which v1 has 322."""

from mlx_engines.g2p.models.gpt_sovits.resources import RESOURCES, Resource
from mlx_engines.g2p.models.gpt_sovits.scripts import LANGUAGES, guess_language
from mlx_engines.g2p.models.gpt_sovits.symbols import SYMBOLS
from mlx_engines.g2p.models.gpt_sovits.tokenizer import GptSovitsTokenizer, PhoneTokens, Span

__all__ = [
    "LANGUAGES",
    "RESOURCES",
    "SYMBOLS",
    "GptSovitsTokenizer",
    "PhoneTokens",
    "Resource",
    "Span",
    "guess_language",
]
