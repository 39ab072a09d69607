"""Hindi forms from news and reference works, with the look-alikes that their rules must leave alone."""

import pytest

from mlx_engines import normalize_text
from tests.unit.g2p.test_frontend import segments, spoken
from tests.unit.g2p.test_readings import cases

ROMAN = """
    पुलकेशिन II ने = पुलकेशिन द्वितीय ने | ओटो I ने = ओटो प्रथम ने | लुई XIV का = लुई चौदहवें का
    ग्रेड I या II में = ग्रेड एक या दो में | टाइप V है = टाइप पाँच है | मंच X पर = मंच X पर
    घाटी V आकार की है = घाटी V आकार की है | उसने I love you कहा = उसने I love you कहा"""
DATES = """
    सन 1857 ई० में = सन अठारह सौ सत्तावन ईस्वी में | 1526 ई. में = पन्द्रह सौ छब्बीस ईस्वी में
    326 ई.पू. में = तीन सौ छब्बीस ईसा पूर्व में | 44 BC में = चौवालीस ईसा पूर्व में
    90-80 BC में = नब्बे से अस्सी ईसा पूर्व में | c. 900 = लगभग नौ सौ
    18 वीं सदी = अठारहवीं सदी | 20वी सदी = बीसवीं सदी | 12-13वीं सदी = बारह से तेरहवीं सदी | 5 वीर = पाँच वीर
    2004–05 में = दो हज़ार चार से पाँच में | 1990s में = उन्नीस सौ नब्बे के दशक में
    1857 और 1942 में = अठारह सौ सत्तावन और उन्नीस सौ बयालीस में
    वह 1875, यानी पहले = वह अठारह सौ पचहत्तर, यानी पहले | कुल 1875 लोग = कुल एक हज़ार आठ सौ पचहत्तर लोग
    BBC1982 में = BBC उन्नीस सौ बयासी में | 2:10 शेष थे = दो मिनट दस सेकंड शेष थे"""
MEASURES = """
    कार्बन -14 की = कार्बन चौदह की | तापमान -14 था = तापमान माइनस चौदह था | 5 -10 लोग = पाँच से दस लोग
    60 किमी / घंटा = साठ किलोमीटर प्रति घंटा | 50 mph = पचास मील प्रति घंटा | 30° N पर = तीस डिग्री उत्तर पर
    5 किमी2 में = पाँच वर्ग किलोमीटर में | 5 वर्ग किमी = पाँच वर्ग किलोमीटर | 30 ° C पर = तीस डिग्री सेल्सियस पर
    (1201 -1250) = (बारह सौ एक से बारह सौ पचास) | टॉप -10 में = टॉप दस में | 400 मी दौड़ = चार सौ मीटर दौड़
    12 500 करोड़ = बारह हज़ार पाँच सौ करोड़ | 9 sq mi में = नौ वर्ग मील में
    H.26 मानक = H डॉट छब्बीस मानक | दाम प्रति kWh = दाम प्रति किलोवाट घंटा
    2 · 5 = दो गुणा पाँच | A ⊆ B = A उपसमुच्चय B | x ≤ 5 = x से कम या बराबर पाँच"""
NAMES = "डॉ० वर्मा = डॉक्टर वर्मा | जॉन ई. स्मिथ आए = जॉन ई. स्मिथ आए | जी.एस. राव आए = जी.एस. राव आए"


@pytest.mark.parametrize(("language", "text", "expected"), cases(*({"hi": t} for t in (ROMAN, DATES, MEASURES, NAMES))))
def test_reading(language, text, expected):
    assert spoken(text, language) == [expected]
    assert segments(list(text), language) == segments(text, language)


def test_a_word_that_is_also_an_initial_ends_its_sentence():
    assert spoken("वह घर आई. सब खुश थे.", "hi") == ["वह घर आई.", "सब खुश थे."]


@pytest.mark.parametrize("pages", [":45", ": 45–47", ":45,102", ":7–9:3-1–3-4"])
def test_page_numbers_after_a_stop_are_silent(pages):
    assert normalize_text(f"वह घर आई।{pages} सब खुश थे।{pages}", "hi") == ["वह घर आई।", "सब खुश थे।"]


def test_a_number_after_a_word_and_a_colon_is_read():
    assert spoken("कुल: 45 लोग", "hi") == ["कुल: पैंतालीस लोग"]
