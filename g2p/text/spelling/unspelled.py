"""Languages whose digits are left to the engine. Only the signs that eSpeak drops, or reads in English, get words."""

from functools import partial

from mlx_engines.g2p.text.phrases import phrases
from mlx_engines.g2p.text.spelling import prose, roman, slavic
from mlx_engines.g2p.text.spelling.locale import CURRENCIES, table
from mlx_engines.g2p.text.spelling.patterns import END, SIGN, START
from mlx_engines.g2p.text.spelling.rules import DIGIT, Match, Rule
from mlx_engines.g2p.text.spelling.symbols import CARET, HAS_SUPERSCRIPT, RAISED, SUPERSCRIPTS

_LEFT_AS_WRITTEN = r"[\p{Sc}%&+=°/@×÷§]"
# A noun is "one|few|many", "one|many" or one form for all.
_WORDS = {
    "bg": "°=градус|градуса; C=по Целзий; √=корен от; 2=на квадрат; 3=на куб; ^=на степен; €=евро; $=долар|долара;"
    "£=паунд|паунда; ₽=рубла|рубли",
    "ca": "°=grau|graus; √=arrel de; 2=al quadrat; 3=al cub; ^=elevat a; €=euro|euros; $=dòlar|dòlars;£=lliura|lliures",
    "cs": "°=stupeň|stupně|stupňů; C=Celsia; √=odmocnina z; 2=na druhou; 3=na třetí; ^=na; €=euro|eura|eur;"
    "$=dolar|dolary|dolarů; £=libra|libry|liber; ₽=rubl|rubly|rublů",
    "da": "°=grad|grader; √=kvadratroden af; 2=i anden; 3=i tredje; ^=opløftet i; £=pund",
    "el": "°=βαθμός|βαθμοί; C=Κελσίου; √=ρίζα του; 2=στο τετράγωνο; 3=στον κύβο; ^=στη δύναμη; €=ευρώ;"
    "$=δολάριο|δολάρια; £=λίρα|λίρες",
    "fa": "°=درجه; C=سانتیگراد; √=جذر; ^=به توان; €=یورو; $=دلار; £=پوند",
    "fi": "°=aste|astetta; √=neliöjuuri; 2=toiseen; 3=kolmanteen; ^=potenssiin; €=euro|euroa; $=dollari|dollaria;"
    "£=punta|puntaa; ₽=rupla|ruplaa",
    "he": "°=מעלות; C=צלזיוס; √=שורש; 2=בריבוע; ^=בחזקת; €=אירו; $=דולר; ₪=שקל|שקלים",
    "hu": "°=fok; √=négyzetgyök; 2=a négyzeten; 3=a köbön; ^=hatvány; €=euró; $=dollár; £=font",
    "id": "°=derajat; √=akar; 2=kuadrat; ^=pangkat; $=dolar",
    "nb": "°=grad|grader; √=kvadratroten av; 2=i andre; 3=i tredje; ^=opphøyd i; £=pund",
    "nl": "°=graad|graden; √=wortel; 2=kwadraat; ^=tot de macht; £=pond; ₽=roebel; ₹=roepie",
    "pl": "°=stopień|stopnie|stopni; C=Celsjusza; F=Fahrenheita; √=pierwiastek z; 2=do kwadratu; 3=do sześcianu;"
    "^=do potęgi; $=dolar|dolary|dolarów; £=funt|funty|funtów; ₽=rubel|ruble|rubli; ₴=hrywna|hrywny|hrywien;"
    "¥=jen|jeny|jenów; ₺=lira|liry|lir; ₹=rupia|rupie|rupii; m²=metr kwadratowy|metry kwadratowe|metrów kwadratowych",
    "ro": "°=grad|grade; √=radical din; 2=la pătrat; 3=la cub; ^=la puterea; $=dolar|dolari; £=liră|lire",
    "ru": "°=градус|градуса|градусов; C=Цельсия; F=Фаренгейта; √=корень из; 2=в квадрате; 3=в кубе; ^=в степени;"
    "€=евро; $=доллар|доллара|долларов; £=фунт|фунта|фунтов; ₽=рубль|рубля|рублей; ₴=гривна|гривны|гривен;"
    "¥=иена|иены|иен; ₺=лира|лиры|лир; ₹=рупия|рупии|рупий; ₸=тенге; ₩=вона|воны|вон;"
    "m² м²=квадратный метр|квадратных метра|квадратных метров;"
    "km² км²=квадратный километр|квадратных километра|квадратных километров",
    "sk": "°=stupeň|stupne|stupňov; C=Celzia; √=odmocnina z; 2=na druhú; 3=na tretiu; ^=na; €=euro|eurá|eur;"
    "$=dolár|doláre|dolárov; £=libra|libry|libier",
    "sl": "°=stopinja|stopinje|stopinj; C=Celzija; √=koren iz; 2=na kvadrat; ^=na; €=evro|evre|evrov",
    "sr": "°=stepen|stepena|stepeni; C=Celzijusa; √=koren iz; 2=na kvadrat; ^=na; €=evro|evra; $=dolar|dolara",
    "sv": "°=grad|grader; √=roten ur; 2=i kvadrat; 3=i kubik; ^=upphöjt till; £=pund",
    "tr": "°=derece; C=; F=Fahrenhayt; √=karekök; 2=kare; 3=küp; ^=üzeri; €=avro; $=dolar; £=sterlin; ₽=ruble;"
    "m²=metrekare; km²=kilometrekare",
    "uk": "°=градус|градуси|градусів; C=Цельсія; F=Фаренгейта; √=корінь з; 2=у квадраті; 3=у кубі; ^=у степені;"
    "€=євро; $=долар|долари|доларів; £=фунт|фунти|фунтів; ₽=рубль|рублі|рублів; ₴=гривня|гривні|гривень;"
    "m² м²=квадратний метр|квадратні метри|квадратних метрів",
}
_NUMBER = r"(?<!\d[.,]?)(?<number>\d{1,3}(?: \d{3})+(?:[.,]\d+)?|\d++(?:[.,]\d++)*+)"
_SCALES = r"тыс|млн|млрд|миллион|миллиард|тысяч|tys|mln|mld|mil[ijy]|mill|bin\b"


def rules(language: str) -> list[Rule]:
    own = table(_WORDS.get({"no": "nb", "hr": "sr", "bs": "sr"}.get(language, language), ""))
    words = {sign: name for sign, name in CURRENCIES.items() if sign != "$"} | {"C": "Celsius", "F": "Fahrenheit"} | own
    amount = partial(_amount, language, words)
    minus = phrases(language).minus
    found = [
        Rule(rf"{SIGN}(?<!\+|\d [-–])(?=[\p{{Sc}}√]?\d)|−", minus, "[-−–]"),
        Rule(rf"(?<!\d ?)(?<unit>\p{{Sc}}) ?{_NUMBER}(?<scale> (?:{_SCALES})\w*)?", amount, DIGIT, r"\p{Sc}"),
        Rule(rf"{_NUMBER} ?(?<unit>\p{{Sc}}|°(?: ?(?<letter>[CFС]){END})?|[kк]?[mм]²)", amount, DIGIT, r"[\p{Sc}°²]"),
        Rule(r"\p{Sc}|√", lambda m: words[m[0]].split("|")[-1] if m[0] in words else None, r"[\p{Sc}√]"),
        Rule(RAISED, lambda m: _power(words, minus, m[0].translate(SUPERSCRIPTS)), HAS_SUPERSCRIPT),
        Rule(CARET, lambda m: _power(words, minus, m["power"]), r"\^|\*\*"),
        *(slavic.rules(language) if language in ("ru", "pl") else ()),
        Rule(rf"{START}(?!XXX\b|.\b){roman.SMALL}{roman.ENDS}", lambda m: str(roman.value(m[0])), roman.HAS_NUMERAL),
        Rule(_LEFT_AS_WRITTEN, lambda match: match[0], _LEFT_AS_WRITTEN),
        Rule(r"(?<=\w)_+(?=\w)", " ", "_"),
    ]
    return found + prose.rules(language)


def _amount(language: str, words: dict[str, str], match: Match) -> str | None:
    groups = match.groupdict()
    letter = (groups.get("letter") or "").replace("С", "C")
    if not (noun := words.get("°" if letter else match["unit"])):
        return None
    forms, number, scale = noun.split("|"), match["number"], groups.get("scale") or ""
    form = forms[-1] if scale else forms[min(_plural_form(language, number), len(forms) - 1)]
    return f"{number}{scale} {form} {words.get(letter, '')}".rstrip()


def _plural_form(language: str, number: str) -> int:
    digits = number.replace(" ", "")
    if not digits.isdigit():
        return 1
    last, is_teen = int(digits[-1]), digits[-2:-1] == "1"
    if digits == "1" or (last == 1 and not is_teen and language in ("ru", "uk", "sr", "hr", "bs")):
        return 0
    return 1 if 2 <= last <= 4 and not is_teen and (len(digits) == 1 or language not in ("cs", "sk", "sl")) else 2


def _power(words: dict[str, str], minus: str, exponent: str) -> str | None:
    if exponent in ("2", "3") and exponent in words:
        return words[exponent]
    return f"{words['^']} {exponent.replace('-', minus + ' ')}" if "^" in words else None
