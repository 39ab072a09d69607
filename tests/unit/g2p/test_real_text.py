"""Forms from novels, news, notes and recipes, with the look-alikes that their rules must leave alone."""

import pytest

from mlx_engines.g2p.text.frontend import FrontEnd
from tests.unit.g2p.test_frontend import segments, spoken
from tests.unit.g2p.test_readings import cases

FROM_PROSE = {
    "en": """
        We <3 cats = We love cats | see you soon <3 = see you soon | if n <3 = if n less than three
        wait <3 days = wait less than three days | 4!=24 = four not equal to twenty-four
        4! equals 24 = four factorial equals twenty-four | a 16:10 panel = a sixteen to ten panel
        the 16:10 train = the sixteen ten train | $9/mo, 90$ = nine dollars per month, ninety dollars
        Boleslaw III built it = Boleslaw the third built it | Rambo III = Rambo three
        $40 CAD = forty Canadian dollars | $NZ12 = twelve New Zealand dollars | the 540s = the five forties
        the 120s timeout = the one hundred twenty second timeout | two F-16s = two F-sixteens
        three C-130s = three C-one thirties | a 9-4-2 record = a nine four two record
        3 May-9 June = the third of May to the ninth of June | 431-404 BC = four thirty-one to four oh four BC
        C6H12O6 = C six H twelve O six | I-80/94 = I-eighty slash ninety-four | about 9º = about nine degrees
        a waltz in 3/4 time = a waltz in three four time | ICD-10-CM = ICD-ten-CM
        (Lee 1998:42) = (Lee nineteen ninety-eight, forty-two) | 20 -25 min = twenty to twenty-five minutes
        60°-70°F = sixty degrees to seventy degrees Fahrenheit | 2T butter = two tablespoons butter
        1t salt = one teaspoon salt | 2T tokens = two trillion tokens | 1,5kg = one point five kilograms
        bake at 180c = bake at one hundred eighty degrees Celsius | a low seat, 2C = a low seat, two C
        ½ tsp. Smoked salt = one half teaspoon Smoked salt | at 9:15 P. M., alone = at nine fifteen PM, alone
        Sir:--We left = Sir: — We left | 2021/04 = April twenty twenty-one | 2008/09 = two thousand eight to oh nine
        the # of rows = the number of rows | press the # key = press the hash key | 25 cl = twenty-five centiliters
        3 TB honey = three tablespoons honey | 3 TB drives = three terabytes drives | 50gm = fifty grams
        Time: 15m = Time: fifteen minutes | 88/12 mince = eighty-eight twelve mince | low/med = low slash med
        sold at 3s. 9d. each = sold at three shillings nine pence each | Sonnet XX = Sonnet twenty
        the 11:45 display = the eleven forty-five display | the 100s of fans = the hundreds of fans
        Cedric I think not = Cedric I think not
        take y/3 = take y over three | 1½ – 2 cups = one and a half to two cups | X ∩ Y = X intersection Y
        5% of $9,000 – $450 = five percent of nine thousand dollars — four hundred fifty dollars
        it is >> that = it is much greater than that | Livy xxi.4 = Livy twenty-one point four
        a().b2() = a() dot b two() | see (fol. 9) = see (fol. nine) | 7:30-11 = seven thirty to eleven
        6 p.m.est = six PM est | r&d@x_y.org = r and d at x underscore y dot org""",
    "it": """
        un 26enne = un ventiseienne | la 40esima volta = la quarantesima volta | i 18enni = i diciottenni
        tra XII e XIII secolo = tra dodicesimo e tredicesimo secolo | I secoli bui = I secoli bui
        la l. 104/1992 = la legge centoquattro del millenovecentonovantadue | L. 5.000 = cinquemila lire
        la linea 1 non passa = la linea uno non passa | Venceslao IV = Venceslao quarto
        il Titolo II = il Titolo secondo | il libro I Malavoglia = il libro I Malavoglia
        nel 2019-2020 = nel duemiladiciannove duemilaventi | @anna.it = chiocciola anna punto it""",
    "ar": """
        2,5 مليون = اثنان فاصلة خمسة مليون | ب20 دولارا = بعشرون دولارا | و5 كم = وخمسة كيلومترات
        في 1 أيار = في الأول من أيار | 12 بالمئة = اثنا عشر بالمئة | 40 كم2 = أربعون كيلومتر مربع
        في الـ45 من عمره = في الخامسة والأربعين من عمره | في ال13 = في الثالثة عشرة
        بارتفاع 30 م = بارتفاع ثلاثون متر | 20.000 زائر = عشرون ألف زائر""",
    "es": "1/800 = un octingentésimo | 20 GTQ = veinte quetzales",
    "de": "3 millionen km = drei Millionen Kilometer",
}
SUMS = {
    "4! = 24": "four factorial equals twenty-four",
    "y = 2x - 7": "y equals two x minus seven",
    "y = 3(x + 1) / 2": "y equals three times (x plus one) divided by two",
    "By 3(a), x = 2": "By three(a), x equals two",
    "90% - 15% = 75%": "ninety percent minus fifteen percent equals seventy-five percent",
    "x - 4 < 9": "x minus four less than nine",
    "so |x| = 3": "so the absolute value of x equals three",
    "(n + 1) % 2 = 0": "(n plus one) mod two equals zero",
}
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


@pytest.mark.parametrize(("language", "text", "expected"), cases(FROM_PROSE))
def test_forms_from_prose(language, text, expected):
    assert spoken(text, language) == [expected]
    assert segments(list(text), language) == segments(text, language)


@pytest.mark.parametrize("text", SUMS)
def test_sums(text):
    assert spoken(list(text)) == [SUMS[text]]


def test_a_noun_keeps_its_hyphen_before_a_participle():
    text = "Rain-\nlashed, kiln-\ndried, sun-\nny and win-\nding."
    assert spoken(text) == ["Rain-lashed, kiln-dried, sunny and winding."]


def test_only_a_sum_goes_on_after_a_number_s_exclamation_mark():
    assert spoken("She is 9! We had cake. Thanks! <3") == ["She is nine!", "We had cake.", "Thanks!", "heart"]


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
