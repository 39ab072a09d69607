"""Korean."""

from mlx_engines.g2p.text.spelling.locale import Cues, Locale
from mlx_engines.g2p.text.spelling.patterns import NUMBER_START
from mlx_engines.g2p.text.spelling.rules import Match, Rule, compiled
from mlx_engines.g2p.text.spelling.speller import Speller

_NATIVE_COUNTERS = (
    " ?(?:개(?![월국년])|명|살|시(?![즌리])|마리|잔|권|병|장(?!소)|달(?!러)|가지|사람|번째|켤레|그루|곳|자리|벌|송이|채"
    "|곡|표(?!준)|조각|봉지|바퀴|척"
    "|컵|큰술|작은술|배|군데|그릇|편|통(?![계신])|번(?=씩|이나|이상| ?(?:반복|정도|이상|더)))"
)
_LOCALE = Locale(
    words="point dot=점; web-dot=닷; minus −=마이너스; to →=에서; ratio=대; and &=앤드; slash=슬래시; +=더하기;"
    "dial-plus=플러스; ==는; × *=곱하기; ÷=나누기; ±=플러스 마이너스; about ≈=약; @=골뱅이; №=넘버; mixed=과;"
    "power=의 {} 제곱; power-2=제곱; power-3=세제곱; ^=의 거듭제곱; √=루트; ∛=세제곱근; π=파이; ∞=무한대; dash=하이픈;"
    "underscore=언더바; colon=콜론",
    units="%=퍼센트; ° °C ºC=도; °F=화씨 {} 도; km=킬로미터; m=미터; cm=센티미터; mm=밀리미터; ha=헥타르; kg=킬로그램;"
    "g=그램; mg=밀리그램; t=톤; l L=리터; ml mL=밀리리터; h=시간; min=분; s=초; km/h=시속 {} 킬로미터; KB=킬로바이트;"
    "MB=메가바이트; GB=기가바이트; TB=테라바이트; W=와트; Wh=와트시; V v=볼트; A=암페어; Ah=암페어시; N=뉴턴;"
    "Hz=헤르츠; Pa=파스칼; cal=칼로리; dB=데시벨; ²=제곱{}; ³=세제곱{}",
    prefixes="킬로 메가 기가 테라 밀리 마이크로 나노",
    currencies="₩ KRW=원; $ US$ USD=달러; € EUR=유로; £ GBP=파운드; ¥ JPY=엔; CNY=위안; ₽=루블; ₺=리라; ₹=루피;"
    "₫=동; ฿=바트; ₱=페소; ₿=비트코인; CHF=스위스 프랑",
    date="{month}월 {day}일|{year}년 {month}월 {day}일",
    time="{h} 시|{h} 시 {m} 분|{h} 시 {m} 분 {seconds}",
    fraction="{1}분의 {0}",
    rating="{1}점 만점에 {0}",
    cardinal="cardinal-sinokorean",
    scales="만=만; 억=억; 조=조",
    per="{} 매 {}",
    cues=Cues(
        dialling="전화(?:번호)?|연락처|고객센터|내선",
        codes="(?:비밀|인증|우편) ?번호|코드|PIN|[끝뒷네4] ?자리",
        references="번호",
        fillers="은|는|이|가",
        after_code=r"(?:11[0249]|911|1339|1\d{3}-\d{4})(?:번)?(?:에|로|으로|를)? ?(?:신고|전화|연락|구급|구조)",
        counted=rf"{_NATIVE_COUNTERS}| ?[원년월일분초건회만억조]",
        phone=r"(?!)",
        ratio=r"비율|축척",
        duration="기록|재생 시간|소요|길이|완주",
        clock="오전|오후",
        rating="평점|별점|점수|점",
        numbered="제",
    ),
)
_PARTICLES = (("을", "를"), ("은", "는"), ("이", "가"), ("과", "와"), ("으로", "로"))
_RIEUL = 8
_DAYS = "[월화수목금토일]"


class Korean(Speller):
    locale = _LOCALE
    month_first = True
    pads_clock = False

    def early_rules(self) -> list[Rule]:
        return [
            Rule(r"(?<!\d)(\d{4})\. (1[0-2]|0?[1-9])\. (\d\d?)\.", lambda m: self.date(m[1], int(m[2]), int(m[3]), "")),
            Rule(rf"(?<=[일\ufffc] ?)\((?<a>{_DAYS})(?:[〜~](?<b>{_DAYS}))?\)", self._weekday, r"\("),
            Rule(rf"(?<!\w)(?<a>{_DAYS})[〜~](?<b>{_DAYS})(?!\w)", self._weekday, "[〜~]"),
            Rule(r"(?<=[일\ufffc]) ?[〜~] ?(?=[\d\ufffc]|.요일)", "부터 ", "[〜~]"),
            Rule(rf"{NUMBER_START}(?<a>[1-9]\d?)[-~〜](?<b>[1-9]\d?)(?=(?<counter>{_NATIVE_COUNTERS}))", self._range),
            Rule(rf"{NUMBER_START}(\d\d?)(?=월)", lambda m: self.month(int(m[1]))),
            Rule(rf"{NUMBER_START}0([1-9])(?=[일분초])", lambda m: self.cardinal(int(m[1]))),
            # A day that names an event: 3·1절, 5·18.
            Rule(
                r"(?<![\d.·])(\d\d?)(?:·|\.(?=\d\d? ?(?:절|운동|전쟁|민주화|혁명)))(\d\d?)(?![\d·])",
                lambda m: self.digits(m[1] + m[2]),
                r"\d[·.]\d",
            ),
            Rule(
                r"(?<=(?:하루|일주일|한 달|매일|매주"
                r"|[일주달년]에) )[1-9]\d?(?= ?번)",  # so many times, and not number so
                lambda m: self.cardinal(int(m[0]), "cardinal-native-attributive"),
            ),
            Rule(rf"{NUMBER_START}1(?= ?번째)", "첫"),
            Rule(
                r"(?<=(?<![\d/.])(?<top>[1-9]\d{0,5})/[1-9]\d{0,5})(?:[을를은는이가과와]|으?로)(?!\p{Hangul})",
                self._particle,
                r"\d/\d",
            ),
        ]

    def digits(self, text: str) -> str:
        return self.dialled(text) if text[0] == "0" and len(text) > 2 else "".join(self.cardinal(int(d)) for d in text)

    def dialled(self, text: str) -> str:
        return "".join(self.cardinal(int(digit)) if int(digit) else "공" for digit in text)

    def count(self, amount: str, noun: str, *, low: str = "", scale: str = "", plural: bool | None = None) -> str:
        if noun == self.units["h"] and amount.isdigit() and len(amount) < 3 and not low:
            return f"{self.cardinal(int(amount), 'cardinal-native-attributive')} {noun}"
        return super().count(amount, noun, low=low, scale=scale, plural=plural)

    def bare(self, text: str, before: str, after: str) -> str:
        if text.isdigit() and len(text) < 3 and compiled(_NATIVE_COUNTERS).match(after) and not before.endswith("제"):
            is_clock = compiled(" ?시(?!간)").match(after)
            return self.hour(int(text)) if is_clock else self.cardinal(int(text), "cardinal-native-attributive")
        if len(text) == 1 and compiled(r"대(?! ?\d)(?:[가를는의도만]|\b)").match(after) and not before.endswith("제"):
            return self.cardinal(int(text), "cardinal-native-attributive")  # machines; 20대 is an age
        return super().bare(text, before, after)

    def month(self, month: int) -> str:
        return {6: "유", 10: "시"}.get(month, self.cardinal(month))

    def hour(self, hour: int) -> str:
        return self.cardinal(hour, "cardinal-native-attributive" if hour <= 12 else "")

    def _range(self, match: Match) -> str:
        counter = "시간" if match.string.startswith("시간", match.end()) else match["counter"].strip()
        low, high = (self.bare(match[end], "", counter) for end in "ab")
        return f"{low} {counter}에서 {high} "

    def _particle(self, match: Match) -> str:
        """A fraction is said from the bottom up, so its particle must suit the top."""
        final = (ord(self.cardinal(int(match["top"]))[-1]) - ord("가")) % 28  # the last syllable's closing consonant
        closed, open_ = next(pair for pair in _PARTICLES if match[0] in pair)
        return open_ if not final or (open_ == "로" and final == _RIEUL) else closed

    def _weekday(self, match: Match) -> str:
        return " " + "부터 ".join(f"{day}요일" for day in match.group("a", "b") if day)
