"""Mandarin."""

from mlx_engines.g2p.text.spelling.locale import Cues, Locale
from mlx_engines.g2p.text.spelling.patterns import NUMBER_END, NUMBER_START
from mlx_engines.g2p.text.spelling.rules import DIGIT, Rule, compiled
from mlx_engines.g2p.text.spelling.speller import Speller

_MEASURE_WORDS = (
    " ?(?:[个個只隻本次天位名件条條张張台辆輛杯瓶种種份岁歲周週家块塊元米斤倍点點万萬亿億千百人"
    "间間套双雙篇部首场場勺片颗顆吨噸句口票度样樣道把节節支夜]"
    "|年(?![级級])|小[时時]|分[钟鐘]|公[里斤])"
)
_LOCALE = Locale(
    words="point dot=点; minus=负; −=减; to →=到; ratio=比; and &=和; slash=斜杠; +=加; ==等于; × *=乘; ÷=除以; <=小于;"
    ">=大于; <= ≤=小于等于; >= ≥=大于等于; != ≠=不等于; ±=正负; ≈=约等于; about=约; @=艾特; №=第; mixed=又;"
    "power=的{}次方; power-2=的平方; power-3=的立方; ^=的幂; √=根号; ∛=三次根号; π=派; ∞=无穷大; ∑=求和; ∫=积分;"
    "dash=杠; underscore=下划线; colon=冒号",
    units="%=百分之{}; ‰=千分之{}; °=度; °C ºC=摄氏度; °F=华氏度; km=公里; m=米; cm=厘米; mm=毫米; kg=千克; g=克;"
    "mg=毫克; t=吨; l L=升; ml mL=毫升; h=小时; min=分钟; s=秒; W=瓦; Wh=瓦时; V v=伏; A=安; Ah=安时; Hz=赫兹;"
    "Pa=帕; cal=卡; dB=分贝; ²=平方{}; ³=立方{}",
    prefixes="千 兆 吉 太 毫 微 纳",
    currencies="¥ CNY RMB=元; $ US$ USD=美元; HK$ HKD=港元; NT$=新台币; € EUR=欧元; £ GBP=英镑; JPY=日元; ₩ KRW=韩元;"
    "₽=卢布; ₺=里拉; ₹=卢比; ₫=越南盾; ฿=泰铢; ₱=比索; ₿=比特币; CHF=瑞士法郎",
    date="{month}月{day}日|{year}年{month}月{day}日",
    time="{h}点|{h}点{m}分|{h}点{m}分{seconds}",
    fraction="{1}分之{0}",
    rating="{0}，满分{1}",
    cardinal="cardinal",
    masculine="cardinal-alternate2",
    scales="万=万; 亿=亿; 万亿=万亿; 千万=千万; 百万=百万; 萬=萬; 億=億",
    per="{}每{}",
    space="",
    cues=Cues(
        dialling="[拨撥]打?|致[电電]|打|[电電][话話]|[热熱][线線]|手[机機][号號]|客服|[报報]警|分[机機]",
        codes="[验驗][证證][码碼]|密[码碼]|[邮郵][编編]|[编編代][码碼号號]|尾[号號]|取件[码碼]|房[间間][号號]?|房[号號]|PIN|QQ",
        references="[号號][码碼]?",
        fillers="是|[为為係]|[号號][码碼]?|了|[给給]|[电電][话話]",
        after_code=r"(?:12306|12315|10086|10010)(?!\d)|(?:11[09]|12[02]|999|911)(?:[报報]警|急救|[电電][话話]|指[挥揮]|接警)",
        counted=rf"{_MEASURE_WORDS}|[多余餘分秒年月日页頁折]",
        phone=r"1[3-9]\d{9}",
        ratio=r"比分|比例",
        duration="用[时時]|耗[时時]|[时時][长長]|成[绩績]|[纪紀][录錄]|片[长長]",
        clock="[上中下]午|[早晚]上|凌晨|[时時][间間]",
        rating="[评評打得]分|星",
        numbered="第",
    ),
)
_WEEKDAYS = r"(?<=[日号號\ufffc] ?)[(（]([一二三四五六日])[)）]"


class Chinese(Speller):
    locale = _LOCALE
    month_first = True
    pads_clock = False
    measure_words = _MEASURE_WORDS

    def early_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"{NUMBER_START}(?:(?<=公元前?)\d{{3,4}}|(?:1\d|20)\d\d(?<!1000))"
                r"(?=(?:[-–~到至]\d{4})? ?(?:年(?!前|[的嘅][历歷]史)|[赛賽]季|[届屆款]))",
                lambda m: self.year(m[0]),
            ),
            Rule(r"(?<=\ufffc)[-–~](?=\ufffc)", self.words["to"], "[-–~]"),
            Rule(r"(?<=[周週期][一二三四五六日])[-–~](?=[周週星])", self.words["to"], "[-–~]"),
            Rule(r"(?<=\d[万亿千百]?(?:[元块米克人次]|公[里斤]))/(?=\p{Han})", "每", DIGIT, "/"),
            Rule(_WEEKDAYS, lambda m: f"星期{m[1]}", "[(（]"),
            Rule(r"(?<![\d.])0([1-9])(?= ?[月日号號])", lambda m: self.cardinal(int(m[1]))),
            Rule(
                rf"{NUMBER_START}\d{{3,4}}(?=室|房[间間]|次列[车車]|航班|路)",
                lambda m: self.digits(m[0]),
                DIGIT,
                r"\d{3}",
            ),
            Rule(
                rf"(?<=[A-Z]{{2}} |波音)\d{{3,4}}{NUMBER_END}(?!{_MEASURE_WORDS}|[%年])",
                lambda m: self.label(m[0]),
                DIGIT,
                r"\d{3}",
            ),
            # A day that names an event, and a year in two digits.
            Rule(r"(?<![\d·])(\d\d?)·(\d\d?)(?![\d·])", lambda m: self.digits(m[1] + m[2]), DIGIT, "·"),
            Rule(r"(?<![\d.])[6-9]\d(?=年(?:\d\d?月|出生|生|的时候|毕业))", lambda m: self.digits(m[0]), DIGIT, "年"),
            Rule(
                r"(?<![\d.])(?:985|211|996|315|618)(?=高校|大学|院校|工程|工作制|晚会|大促|购物)",
                lambda m: self.digits(m[0]),
            ),
            Rule(r"(?<![\d.])[1-9]{2}(?=折)", lambda m: self.digits(m[0]), DIGIT, "折"),
            Rule(r"(?<![\d.])\d{3}(?=[号號](?:巴士|小巴|公交))", lambda m: self.digits(m[0]), DIGIT, "[号號]"),
            Rule(r"(?<![\d.])(\d)0(?=[后後])", lambda m: self.digits(m[0]), DIGIT, "0[后後]"),
        ]

    def cardinal(self, number: int, style: str = "") -> str:
        return super().cardinal(number, self.locale.masculine if number >= 1000 else style)

    def dialled(self, text: str) -> str:
        return self.digits(text).replace("一", "幺")

    def label(self, text: str) -> str:
        return self.integer(text) if text.endswith("00") else self.digits(text)

    def bare(self, text: str, before: str, after: str) -> str:
        if text == "2" and not before.rstrip().endswith("第") and compiled(self.measure_words).match(after):
            return "两"
        return super().bare(text, before, after)

    def style_before(self, after: str) -> str:
        return ""

    def year(self, text: str) -> str:
        return self.digits(text)

    def hour(self, hour: int) -> str:
        return self.cardinal(hour, self.locale.masculine)

    def minute(self, minute: int) -> str:
        return self.integer(f"{minute:02}") if minute else self.cardinal(0)
