"""Code, paths, postcodes and currency codes, with the look-alikes that their rules must leave alone."""

import pytest

from tests.unit.g2p.test_frontend import segments, spoken
from tests.unit.g2p.test_readings import cases

PROGRAMS = {
    "en": r"""
        pass --dry-run = pass dash dash dry-run | add --verbose = add dash dash verbose
        he left --and wept = he left --and wept | try ls -la = try ls dash la | words in -ly = words in -ly
        use std::map = use std map | set node->size = set node arrow size | cold->hot = cold to hot
        delete *.tmp = delete star dot tmp | take a[k-1] = take a[k minus one] | n-1 steps = n minus one steps
        an n-3 acid = an n-three acid | load().size = load() dot size | a.util.List = a.util dot List
        (a) % 2 = (a) mod two | run ./build = run dot slash build
        (see above).then go = (see above).then go
        in /etc/hosts = in slash etc slash hosts | in ~/.zshrc = in tilde slash dot zshrc
        in ~/notes = in tilde slash notes | in D:\Music\Jazz = in D colon backslash Music backslash Jazz""",
    "es": "en /var/log = en barra var barra log | sí y/o no = sí y o no",
    "hi": r"/usr/bin में = स्लैश usr स्लैश bin में | D:\Music = D कोलन बैकस्लैश Music",
}
AMOUNTS = {
    "en": """
        rest 1 - 1.5 hours = rest one to one point five hours | two 12oz jars = two twelve ounce jars
        May 2003-June 2004 = May two thousand three to June two thousand four
        on 15 March 44 BC = on the fifteenth of March forty-four BC | Sancho I of León = Sancho the first of León
        the RX-7-V kit = the RX-seven-V kit | a 9-V cell = a nine volt cell""",
    "es": """
        30 gtq = treinta quetzales | pyg 900 = novecientos guaraníes | 8 ptas = ocho pesetas
        la COP 28 = la COP veintiocho | COP 900 = novecientos pesos | 2 pen drives = dos pen drives
        a 35º C = a treinta y cinco grados Celsius | a -3º C = a menos tres grados Celsius
        según Ruiz et al. 2004 = según Ruiz et al. dos mil cuatro
        el n.° 4 de EEUU = el número cuatro de Estados Unidos
        vive en el 2º C = vive en el segundo C | hecho ca. 1200 = hecho circa mil doscientos""",
    "hi": """
        $3 मिलियन = तीन मिलियन डॉलर | €4bn = चार बिलियन यूरो | जन्म (1931) = जन्म (उन्नीस सौ इकतीस)
        नेहरू रोड, आगरा 282001 = नेहरू रोड, आगरा दो आठ दो शून्य शून्य एक
        नगर की आबादी 20500 है = नगर की आबादी बीस हज़ार पाँच सौ है
        लेखक आर. के. वर्मा = लेखक आर. के. वर्मा
        9.15 बजे तक = नौ बजकर पन्द्रह मिनट तक | सम्राट जॉर्ज V = सम्राट जॉर्ज पंचम
        7.30-9 बजे = सात बजकर तीस मिनट से नौ बजे
        नगर में 25000 लोग = नगर में पच्चीस हज़ार लोग | 90-80 ईसा पूर्व = नब्बे से अस्सी ईसा पूर्व""",
    "ar": """
        2,125 مليار = اثنان فاصلة واحد اثنان خمسة مليار | 1,005 يورو = ألف وخمسة يورو
        9 آب/أغسطس = تسعة آب أغسطس | 3،000،000 = ثلاثة ملايين | قال جون ف. سميث = قال جون ف. سميث
        الجولة 1 = الجولة الأولى | الذكرى الـ25 = الذكرى الخامسة والعشرين
        1,005 يورو للتر = واحد فاصلة صفر صفر خمسة يورو للتر""",
    "it": "la sala N. 4 = la sala numero quattro | 1 milione di voti = un milione di voti",
    "ko": """
        2/3를 = 삼분의 이를 | 1/2를 = 이분의 일을 | 2/3은 = 삼분의 이는 | 3/4로 = 사분의 삼으로
        1/3으로 = 삼분의 일로 | 2/3이다 = 삼분의 이이다""",
}
SUMS = {
    "done || failed": "done or failed",
    "9 % 2 = 1": "nine mod two equals one",
    "-y + 3 < 7": "minus y plus three less than seven",
    "d = 2 * |-4|": "d equals two times the absolute value of minus four",
    "t = t_max - g(t) / h(t)": "t equals t max minus g(t) divided by h(t)",
    "60 miles / 2 hours = 30": "sixty miles divided by two hours equals thirty",
}


@pytest.mark.parametrize(("language", "text", "expected"), cases(PROGRAMS, AMOUNTS))
def test_reading(language, text, expected):
    assert spoken(text, language) == [expected]
    assert segments(list(text), language) == segments(text, language)


@pytest.mark.parametrize("text", SUMS)
def test_operators(text):
    assert spoken(list(text)) == [SUMS[text]]
