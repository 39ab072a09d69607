"""NeMo drops digits in most languages, so the front end must hand over words that the vocabulary covers."""

import pytest

from mlx_engines.g2p.text.frontend import FrontEnd
from tests.unit.g2p.magpie.cases import NINE, tokenizer

NUMBERS = {
    "en": "On May 3rd, 2024 we paid $3.50 for 12 buns, 15% more than 1,000 others did at 10:30.",
    "es": "El 3 de mayo de 2024 pagamos 3,50 € por 12 panes, un 15% más que otros 1.000 a las 10:30.",
    "de": "Am 3. Mai 2024 zahlten wir 3,50 € für 12 Brote, 15% mehr als 1.000 andere um 10:30 Uhr.",
    "fr": "Le 3 mai 2024, nous avons payé 3,50 € pour 12 pains, 15 % de plus que 1000 autres à 10:30.",
    "it": "Il 3 maggio 2024 abbiamo pagato 3,50 € per 12 panini, il 15% in più di altri 1.000 alle 10:30.",
    "vi": "Ngày 3 tháng 5 năm 2024, chúng tôi trả 35.000 ₫ cho 12 ổ bánh, cao hơn 15% lúc 10:30.",
    "hi": "3 मई 2024 को हमने 12 रोटियों के ₹350 दिए, जो 10:30 बजे के भाव से 15% और २.५ गुना ज़्यादा था।",
    "zh": "2024年5月3日10:30，我们花3.5元买了12个面包，比其他1000人贵15%。",
    "ja": "2024年5月3日の10:30に、パン12個を1,350円で買い、3.5倍、15%の差が出た。",
}


def speak(text, language, release):
    segments = list((front := FrontEnd(language, max_chars=200)).feed(text)) + list(front.finish())
    tokens = [tokenizer(release).encode(segment.parts, language) for segment in segments]
    words = "".join(part for segment in segments for part in segment.parts)
    return words, tokens, [lost for each in (*segments, *tokens) for lost in each.unspoken]


@pytest.mark.parametrize("release", ["v2602", "v2607"])
@pytest.mark.parametrize("language", NINE)
def test_numbers_are_spoken(language, release):
    for text in (NUMBERS[language], " ".join(map(str, [*range(101), 1234, 56789, 1000000]))):
        words, tokens, unspoken = speak(text, language, release)
        assert unspoken == []
        assert all(each.ids for each in tokens)
        assert not any(map(str.isdecimal, words))
