import pytest

from tests.unit.g2p.test_frontend import segments, words

CASES = {
    "en": """
        $3.50 = three dollars and fifty cents | $1.00 = one dollar | £0.01 = one penny | -$4 = minus four dollars
        $2.5B = two point five billion dollars | $5-10 = five to ten dollars | a $5 bill = a five dollar bill
        $10/month = ten dollars per month | 20€ = twenty euros | 22nd = twenty-second | .5 = point five
        1,234,567 = one million two hundred thirty-four thousand five hundred sixty-seven | 1000000 = one million
        -5 °C = minus five degrees Celsius | 5–10% = five to ten percent | 1,2,3 = one, two, three
        in 1905 = in nineteen oh five | 2005 = two thousand five | 1939-45 = nineteen thirty-nine to forty-five
        1234 items = one thousand two hundred thirty-four items | the 1990s = the nineteen nineties
        his 30s = his thirties | 30s = thirty seconds | 01/02/2024 = January second, twenty twenty-four
        25/12/2023 = December twenty-fifth, twenty twenty-three | 2024-03-05 = March fifth, twenty twenty-four
        12-25-2023 = December twenty-fifth, twenty twenty-three
        Jan. 5th = January fifth | the 4th of July = the fourth of July | May 5-7 = May fifth to seventh
        3:05 pm = three oh five PM | 12:00 = twelve o'clock | 9am-5pm = nine AM to five PM | 16:9 = sixteen to nine
        10:15:30 = ten fifteen and thirty seconds | 60 km/h = sixty kilometers per hour | 1 kg = one kilogram
        9.8 m/s² = nine point eight meters per second squared | 5'11" = five feet eleven inches
        1½ cups = one and a half cups | 2/3 = two thirds | 4x4 = four by four | 007 = zero zero seven
        (555) 123-4567 = five five five, one two three, four five six seven | 500-1000 = five hundred to one thousand
        v1.20.3 = version one point twenty point three | 10.0.0.1 = one zero dot zero dot zero dot one
        https://example.com/a = example dot com slash a | bo.s@mail.org = bo dot s at mail dot org
        R&D = R and D | 2 * 3 = two times three | a < b = a less than b | snake_case = snake case | #1 = number one
        10⁻³ = ten to the power of minus three | COVID-19 = COVID-nineteen | A4 = A four | See No. 5 = See number five
        Mr. Oak of 12 Elm St. = Mister Oak of twelve Elm Street. | St. Paul = Saint Paul | ink, etc. = ink, et cetera.
        Henry VIII = Henry the eighth | World War II = World War two | The Part I like = The Part I like
        Bus 46 leaves in 12 minutes. = Bus forty-six leaves in twelve minutes.""",
    "en_GB": "01/02/2024 = the first of February, twenty twenty-four | 105 = one hundred and five",
    "es": """
        21 años = veintiún años | 200 personas = doscientas personas | 1 día = un día | 3.er piso = tercer piso
        1.234,5 = mil doscientos treinta y cuatro coma cinco | -3 °C = menos tres grados Celsius
        2.000.000 € = dos millones de euros | 50% = cincuenta por ciento | 1:15 = una y quince
        03/02/2024 = tres de febrero de dos mil veinticuatro""",
    "es-MX": "$1,500 = mil quinientos pesos | 3.5 = tres punto cinco",
    "de": """
        am 3. Mai 1984 = am dritten Mai neunzehnhundertvierundachtzig | der 2. Platz = der zweite Platz
        14:30 Uhr = vierzehn Uhr dreißig | 1 Uhr = ein Uhr | 1 h = eine Stunde | 3,14 = drei Komma eins vier
        am 01.02.2024 = am ersten Februar zweitausendvierundzwanzig
        3,50 € = drei Euro und fünfzig Cent | 1.000 = eintausend | -5 % = minus fünf Prozent""",
    "fr": """
        1er mai = premier mai | 21h30 = vingt-et-une heures trente | 1,5 km = un virgule cinq kilomètre
        2 000 000 € = deux millions d'euros | 71 % = soixante-et-onze pour cent | 2e = deuxième""",
    "it": "il 3° piano = il terzo piano | 23 anni = ventitré anni | 1 € = un euro | 14:30 = quattordici e trenta",
    "pt-BR": """
        R$ 3,50 = três reais e cinquenta centavos | 2 casas = duas casas
        2h15 = duas horas e quinze | 16 = dezesseis""",
    "pt-PT": "16 = dezasseis",
    "vi": """
        ngày 30/4/1975 = ngày ba mươi tháng tư năm một nghìn chín trăm bảy mươi lăm
        50.000đ = năm mươi nghìn đồng | 3,5% = ba phẩy năm phần trăm | 21 = hai mươi mốt""",
    "hi": "₹1,00,000 = एक लाख रुपये | ५०% = पचास प्रतिशत | 1947 में = उन्नीस सौ सैंतालीस में | 5वीं = पाँचवीं",
    "zh": """
        2024年3月5日 = 二零二四年三月五日 | 2个人 = 两个人 | 第2名 = 第二名 | 3.5% = 百分之三点五
        14:05 = 十四点零五分
        温度是-3度 = 温度是负三度 | 3月-5月 = 三月到五月 | 1/3 = 三分之一 | 10001 = 一万零一 | ¥20 = 二十元""",
    "ja": """
        7月30日 = 七月三十日 | ¥1,000 = 千円 | 14:30 = 十四時三十分
        ０.５% = 零点五パーセント | 2024/03/05 = 二千二十四年三月五日""",
    "ar": """
        ٢٥ = خمسة وعشرون | 11 = أحد عشر | 1984 = ألف وتسعمائة وأربعة وثمانون | 2000000 = مليونان | 200000 = مائتا ألف
        3000 = ثلاثة آلاف | $5 = خمسة دولارات | ٣٫٥٪ = ثلاثة فاصلة خمسة بالمئة""",
    "ko": """
        3개 = 세개 | 3개월 = 삼개월 | 6월 10일 = 유월 십일
        3시 30분 = 세시 삼십분 | 20살 = 스무살 | ₩10,000 = 만 원""",
}


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (language, *case.strip().split(" = "))
        for language, cases in CASES.items()
        for case in cases.strip().replace("\n", "|").split("|")
    ],
)
def test_spelling(language, text, expected):
    (segment,) = segments(text, language)
    assert (words(segment), segment.source, segment.unspoken) == (expected, text, ())


def test_arithmetic():
    assert words(segments("5 - 3 + 2 = 4")[0]) == "five minus three plus two equals four"
