"""Forms whose reading depends on the words around them, each beside one that must keep its usual reading."""

import pytest

from tests.unit.g2p.test_frontend import segments, words

SIGNS = {
    "en": """
        -3/8 = minus three eighths | n ** 3 = n cubed | a**2 + b**2 = a squared plus b squared
        2ⁿ = two to the power of n
        UTC-3 = UTC minus three""",
    "es": "-2/5 = menos dos quintos | √7 = raíz cuadrada de siete | 40 ₺ = cuarenta liras | y² = y al cuadrado",
    "de": "70/km² = siebzig pro Quadratkilometer | ₹3 = drei Rupien | 2^8 = zwei hoch acht | ฿5 = fünf baht",
    "ja": "-1/6 = マイナス六分の一 | √3 = ルート三 | ₽8 = 八ルーブル",
    "ru": "-2 °C = минус 2 градуса Цельсия | 3-4 дня = 3-4 дня | 11 ₽ = 11 рублей | $41 = 41 доллар | √6 = корень из 6",
    "pl": "−8 = minus 8 | 22 £ = 22 funty | 3 maja = trzeciego maja | w XX wieku = w dwudziestym wieku",
    "tr": "-6 = eksi 6 | ₺15 = 15 lira",
    "sw": "-6 = hasi 6",
}
CODES = {
    "en": """
        My passcode is 6190 = My passcode is six one nine zero
        Use 5527 as the code = Use five five two seven as the code
        Ring 999 = Ring nine nine nine | ring 250 bells = ring two hundred fifty bells
        Invoice 70312 = Invoice seven zero three one two | order 120 = order one hundred twenty
        2000017 votes = two million seventeen votes | 2125550188 = two one two five five five zero one eight eight
        615 N Oak Ln, Ames, IA 50010 = six fifteen North Oak Lane, Ames, Iowa five oh oh one oh
        1-877-GET-HELP = one, eight seven seven, get help | 3002-3009 = three thousand two to three thousand nine
        K7Q52M9 = K seven Q five two M nine | GTX 1660 at 720p = GTX sixteen sixty at seven twenty p
        1280x720 = twelve eighty by seven twenty | Room 305 = Room three oh five""",
    "es": "marque el 061 = marque el cero seis uno | 41004 Sevilla = cuatro uno cero cero cuatro Sevilla",
    "de": "Notruf 110 = Notruf eins eins null | 3000002 Bäume = drei Millionen zwei Bäume",
    "fr": "01 23 45 67 89 = zéro un, vingt-trois, quarante-cinq, soixante-sept, quatre-vingt-neuf",
    "pt": "31 3555-0107 = três um, três cinco cinco cinco, zero um zero sete | 4 000 000 000 000 = quatro trilhões",
    "zh": "快打120 = 快打幺二零 | 打了120个 = 打了一百二十个 | 100050000 = 一亿零五万",
    "ja": "暗証番号は7310 = 暗証番号は七三一ゼロ | 2000004円 = 二百万四円",
    "ko": "112에 신고 = 일일이에 신고 | (031)-555-0107 = 공삼일, 오오오, 공일공칠",
    "hi": "ओटीपी 7310 है = ओटीपी सात तीन एक शून्य है",
}
TIMES = {
    "en": """
        3:07:09 = three hours seven minutes and nine seconds | at 3:07:09 = at three oh seven and nine seconds
        a lap of 1:12 = a lap of one minute and twelve seconds | the film starts 7:15 = the film starts seven fifteen
        1h15m = one hour and fifteen minutes | a scale of 1:50 = a scale of one to fifty
        her 40s-50s = her forties to fifties | rest 30s-40s = rest thirty seconds to forty seconds
        Tue-Sat = Tuesday to Saturday | NOV. 2 2030 = November second, twenty thirty | due 3/15 = due March fifteenth
        8 feb 2030 = the eighth of February, twenty thirty | all 8 may go = all eight may go""",
    "pt": """
        às 10:20:03 = às dez horas e vinte minutos e três segundos
        4 de fev. de 2030 = quatro de fevereiro de dois mil e trinta""",
    "de": """
        am 2. Nov. 2030 = am zweiten November zweitausenddreißig | Di-Sa = Dienstag bis Samstag
        am 6.12. um = am sechsten Dezember um | Zeit von 4:12 = Zeit von vier Minuten und zwölf Sekunden""",
    "it": "3 set = tre set | 3 set 2030 = tre settembre duemilatrenta",
    "ja": "5月1日(水) = 五月一日水曜日",
    "ko": "5월 1일(수) = 오월 일일 수요일",
}
ROMAN_NUMERALS = {
    "en": """
        Ramses II died. = Ramses the second died. | Mary I of England = Mary the first of England
        I told Mary I would. = I told Mary I would. | Frozen II is on. = Frozen two is on.
        Super Bowl XLIX is on. = Super Bowl forty-nine is on. | an IV bag = an I V bag | Paul V. Lee = Paul V. Lee
        Size XL fits. = Size XL fits. | act iii = act three""",
    "de": "Otto III. starb. = Otto der Dritte starb. | mit Elisabeth II. dort = mit Elisabeth der Zweiten dort",
    "fr": "Henri IV = Henri quatre | Albert Ier = Albert premier | le XIIe siècle = le douzième siècle",
    "es": "Juana I = Juana primera | Luis XVI = Luis dieciséis | el siglo XV = el siglo quince",
    "it": "Pio XII = Pio dodicesimo | nel XV secolo = nel quindicesimo secolo | I gatti = I gatti",
    "vi": "thế kỷ XVI = thế kỷ mười sáu",
    "ru": "в XVI веке = в шестнадцатом веке",
}
EVERYDAY = {
    "en": """
        3 TBSP. Greek yogurt = three tablespoons Greek yogurt | 2 c. rice = two cups rice
        400F = four hundred degrees Fahrenheit
        set 3" deep = set three inches deep | "row 3" then = "row three" then | 3.5/5 = three point five out of five
        scored 6/10 = scored six out of ten | 6/10 of it = six tenths of it | 8 KWH = eight kilowatt hours
        Seat 9A = Seat nine A | 9 A = nine amps | 2 ML teams = two ML teams | 4kg-9kg = four kilograms to nine kilograms
        the ROM and the ETA = the rom and the E T A | AT&T = AT and T""",
    "es": """
        el 7mo día = el séptimo día | la 4ta vez = la cuarta vez | el 3ro = el tercero
        9/10 estrellas = nueve sobre diez estrellas""",
    "fr": "le 2000e = le deux millième | 5 KWH = cinq kilowattheures | 3/7 = trois septièmes",
    "de": "3/8 = drei Achtel | 2 1/2 = zweieinhalb | mit 1 Tasse = mit einer Tasse",
    "vi": "30k = ba mươi nghìn | 2tr5 = hai triệu năm trăm nghìn",
    "ar": "4 ساعات = أربع ساعات | 4 أيام = أربعة أيام",
}
FICTION = {
    "en": """
        cold—too cold = cold — too cold | cold--too cold = cold — too cold | run --fast = run dash dash fast
        IT IS US = It is us | THE US IS BIG = The US is big | our IT desk = our IT desk | WHO said so = W H O said so
        Shhh, listen. = Shush, listen. | P-please = Puh-please | c-c-certainly = suh-suh-certainly
        a T-test = a T-test""",
    "es": "NO ES ASÍ = No es así | P-pero = Pe-pero",
    "ru": "тихо—очень = тихо — очень",
}
FORMULAS = {
    "en": r"""
        $3y - 1 \geq 8$ = three y minus one greater than or equal to eight | \(\frac{3}{4} m\) = three quarters m
        $\sqrt{z} \cdot 2 g$ = the square root of z times two g | $e^{-t}$ = e to the power of minus t
        $$\frac{a+b}{c}$$ = (a plus b) divided by c | $\theta_1$ = theta one
        $4 or $6 = four dollars or six dollars | $4 or 6$ = four dollars or six dollars""",
    "de": r"$x^3 \neq 8$ = x hoch drei ungleich acht",
    "zh": r"$\frac{2}{3}$和$x^2$ = 三分之二和x的平方",
}


def cases(*tables):
    return [
        (language, *case.strip().split(" = "))
        for table in tables
        for language, listed in table.items()
        for case in listed.strip().replace("\n", "|").split("|")
    ]


@pytest.mark.parametrize(
    ("language", "text", "expected"), cases(SIGNS, CODES, TIMES, ROMAN_NUMERALS, EVERYDAY, FICTION, FORMULAS)
)
def test_reading(language, text, expected):
    (segment,) = segments(text, language)
    assert (words(segment), segment.source, segment.unspoken) == (expected, text, ())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "I\n\nRain fell.\n\n## XL. \n\nV. The End\n\nSo did I",
            ["one", "Rain fell.", "forty.", "five.", "The End", "So did I"],
        ),
        ("The win-\ndow was half-\nopen.", ["The window was half-open."]),
        ("A 20-\nyear wait, ex-\r\n  plained Jean-\nPaul.", ["A twenty-year wait, explained Jean-Paul."]),
        ("A red-\nhaired kind-\nness, hap\u00ad\npily", ["A red-haired kindness, happily"]),
        ("| Tea | ✔️ | ❌ |\n| Hot? | ✗ | ✅ Always |", ["Tea, yes, no", "Hot?", "no, Always"]),
    ],
)
def test_readings_that_depend_on_lines(text, expected):
    assert [words(segment) for segment in segments(text)] == expected


def test_words_keep_their_places():
    text = "THE win-\ndow, $x + 1$ W-wait—no"
    (segment,) = segments(text)
    assert [(text[slice(*word.span)], words(word)) for word in segment.words] == [
        ("THE", "The"),
        ("win-\ndow,", "window,"),
        ("$x + 1$", "x plus one"),
        ("W-wait—no", "Wuh-wait — no"),
    ]


def test_an_engines_tags_stay_as_they_are():
    (segment,) = segments("[LAUGHS IN II--x] IT IS $y$ [costs $a$]", tags=r"\[[^\[\]]+\]")
    assert words(segment) == "[LAUGHS IN II--x] it is y [costs $a$]"
