"""Forms from novels, news, notes and recipes, with the look-alikes that their rules must leave alone."""

import pytest

from mlx_engines.g2p.text.frontend import FrontEnd
from tests.unit.g2p.test_frontend import segments, spoken
from tests.unit.g2p.test_readings import cases

NUMBERS = {
    "en": """
        1000s of bees = thousands of bees | 10s of silence = ten seconds of silence | 1s and 0s = ones and zeros
        40K readers = forty thousand readers | 13B parameters = thirteen billion parameters
        4K screens = four K screens
        seat 12B faces aft = seat twelve B faces aft | 75p = seventy-five pence
        £2 4s. 3d. each = two pounds four shillings three pence each
        up 50 bps = up fifty basis points | $2 trln = two trillion dollars | $5 notes = five dollar notes
        $1m-$2m = one million dollars to two million dollars | about ~5 = about five | 2_500 = two thousand five hundred
        our 2026 goals = our twenty twenty-six goals | In May 2011 floods came = In May twenty eleven floods came
        1350 of them = one thousand three hundred fifty of them | by 1500 votes = by one thousand five hundred votes
        Luke 2:4-7 = Luke two, four to seven | Mark 3:30 pm = Mark three thirty PM | 0745 GMT = oh seven forty-five GMT
        1200 hours of work = one thousand two hundred hours of work | a 787-900 = a seven eighty-seven nine hundred
        i5-8400 = i five-eighty-four hundred | H.265 = H two sixty-five | Q2-Q4 = Q two to Q four
        the party is 6/21 = the party is June twenty-first | 5/3 at 4pm = May third at four PM
        6/21 of the party = six over twenty-one of the party | 3.5/4 = three point five out of four
        1/4-1/2 cup = one quarter to one half cup | 1/2 a lemon = half a lemon | 3 lg. eggs = three large eggs
        an 8-in. tin = an eight inch tin | invoice no. 7 = invoice number seven | 11st 2lb = eleven stone two pounds
        at 7.45 tomorrow = at seven forty-five tomorrow | closed at 7.45 = closed at seven point four five
        3.2m tickets = three point two million tickets | 110m hurdles = one hundred ten meters hurdles
        a $4-billion deal = a four billion dollar deal | up 2pc = up two percent | 4.5★ = four point five stars
        2½–3 cups = two and a half to three cups | (b. 1950) = (born nineteen fifty) | 3rd ed., = third edition,
        on W. Elm St. today = on West Elm Street today | 4K at 60p = four K at sixty p
        a 60/40 split = a sixty forty split | 10pt type = ten point type | got a 503 = got a five oh three
        her .22 jammed = her twenty-two jammed | at 6.15 we left = at six fifteen we left | 9 m[4] = nine meters
        Ticket #55102 expires = Ticket number five five one zero two expires
        10³ kg/s = ten cubed kilograms per second
        gave 2/5 of it = gave two fifths of it
        Section 2.10 = Section two point ten | skip to 1:02:03 = skip to one hour two minutes and three seconds""",
    "de": """
        9:30-12 Uhr = neun Uhr dreißig bis zwölf Uhr | 1 Mrd. mehr = eine Milliarde mehr | 5%ige = fünfprozentige
        wurde 3. im Lauf = wurde dritter im Lauf | 2 Pck. Zucker = zwei Päckchen Zucker""",
    "es": "el s. XVI = el siglo dieciséis | 1 1/2 horas = una y media horas | con D. Luis = con don Luis",
    "fr": "3 c. à soupe = trois cuillères à soupe | 1 banane = une banane | 1 village = un village",
    "it": """
        5 mld di euro = cinque miliardi di euro | nel sec. XII = nel secolo dodicesimo
        la A1 porta = la A uno porta""",
    "pt": "com D. Maria = com Dona Maria | 2 xíc. de leite = duas xícaras de leite",
    "hi": "3 कि.मी. दूर = तीन किलोमीटर दूर",
    "ar": "عام 622 م = عام ستمائة واثنان وعشرون ميلادي",
    "yue": "95折 = 九五折",
    "ja": "▲3% = マイナス三パーセント",
    "ko": "6·25 전쟁 = 육이오 전쟁 | 4곡 = 네곡 | 매일 2번 = 매일 두번",
    "zh": "9·18事变 = 九一八事变 | 95年出生 = 九五年出生 | 活了95年 = 活了九十五年",
}
WORDS = {
    "en": """
        FEED ME, SEYMOUR = Feed me, seymour | a BIG dog = a big dog | ESPN, UCLA, NOAA = ESPN, UCLA, NOAA
        WHY US BANKS FAIL = Why US banks fail | LET US PRAY = Let us pray | the UAW = the U.A.W | an MBA = an MBA
        Salem, OR = Salem, OR | Ann B. Cole II = Ann B. Cole the second
        Mswati III, who came = Mswati the third, who came
        Doom III sold = Doom three sold | see Vol. IV = see volume four | pp. ii-ix = pages two to nine
        in Mesa, Ariz., today = in Mesa, Arizona, today | Thank you, Miss. = Thank you, Miss. | Wm. Penn = William Penn
        in Oct we met = in October we met | count on Jan = count on Jan | File > Save = File, Save | I/O = I O
        a .env file = a dot env file""",
}


@pytest.mark.parametrize(("language", "text", "expected"), cases(NUMBERS, WORDS))
def test_reading(language, text, expected):
    assert spoken(text, language) == [expected]


def test_a_note_s_own_markup_is_silent():
    text = "> [!TIP]\n> See [[Tea|the tea page]] and [[Cake]].[citation needed] Enjoy."
    assert spoken(text) == ["See the tea page and Cake.", "Enjoy."]


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ['"Ready?" Meg asked.', '"Yes!" Mr. Brooke said softly.', '"Who?"', "Jo called the cat."]),
        ("en", ["She asked why? and left.", "But how? and when?", "Good Lord! what rain."]),
        ("en", ['"Was it you? or your brother?"', "He wondered, is it late? and slept."]),
        ("en", ["Birch Corp. CEO Al Fox left Birch Corp.", "Shares fell."]),
        ("en", ["It began at 40 Elm St.", "Police came from St. Paul."]),
        ("en", ["At 6 a.m.", "She woke."]),
        ("es", ["—¿Quién es? —dijo él.", "Gritó ¡basta! y salió."]),
        ("de", ["Dr. med. Roth leitet den Chor e. V. seit Mai.", "Gut."]),
        ("de", ["Sie kauft v. a. Obst.", "Gut."]),
        ("it", ["Ai sensi dell'art. 3 è lecito.", "Bene."]),
        ("sv", ["Vi ses kl. 9 hos t.ex. Eva.", "Bra."]),
        ("tr", ["Sonra II. Selim geldi.", "Gitti."]),
        ("ru", ["См. таблицу.", "Всё."]),
    ],
)
def test_sentence_ends(language, sentences):
    assert [segment.source for segment in segments(list(" ".join(sentences)), language)] == sentences


@pytest.mark.parametrize(
    "text", ["How are you? ", "Do you know why? ", "That is great! ", "I said no. ", "It took 5s. "]
)
def test_an_ordinary_stop_does_not_wait(text):
    assert len(list(FrontEnd("en", max_chars=99).feed(text))) == 1
