"""Arabic."""

from mlx_engines.g2p.text.characters import ARABIC_PROCLITIC
from mlx_engines.g2p.text.spelling.locale import Cues, Locale
from mlx_engines.g2p.text.spelling.patterns import END, NUMBER_START, START, after_match, follows
from mlx_engines.g2p.text.spelling.rules import Match, Rule, compiled
from mlx_engines.g2p.text.spelling.speller import Speller

_LOCALE = Locale(
    words="point=فاصلة; dot=نقطة; minus=سالب; −=ناقص; to ratio →=إلى; score=␣;"
    "and last with &=و; slash=على; +=زائد; ==يساوي;"
    "× *=في; ÷=على; <=أصغر من; >=أكبر من; <= ≤=أصغر من أو يساوي; >= ≥=أكبر من أو يساوي; != ≠=لا يساوي;"
    "±=زائد أو ناقص; about ≈=حوالي; @=آت; №=رقم; ^=أس; power-2=تربيع; power-3=تكعيب; √=جذر; ∛=الجذر التكعيبي; π=باي;"
    "∞=ما لا نهاية; dash=شرطة; underscore=شرطة سفلية; web-slash=شرطة مائلة; backslash=شرطة مائلة عكسية; colon=نقطتان",
    units="%=بالمئة; °=♀درجة|درجات; °C °م=♀درجة مئوية|درجات مئوية; °F=♀درجة فهرنهايت|درجات فهرنهايت;"
    "km كم=كيلومتر(ات); km/h كم/س كم\\ساعة كم/ساعة=كيلومتر(ات) في الساعة; m=متر|أمتار; م² م2=متر مربع|أمتار مربعة;"
    "كم² كم2=كيلومتر مربع|كيلومترات مربعة; م³ م3=متر مكعب|أمتار مكعبة; كلم=كيلومتر(ات); كلغ=كيلوغرام(ات);"
    "cm سم=سنتيمتر(ات); mm مم ملم=مليمتر(ات); kg كغ كجم=كيلوغرام(ات); g غ=غرام(ات); mg ملغ=مليغرام(ات); l L=لتر(ات);"
    "ml mL مل=مليلتر(ات); h=♀ساعة|ساعات; min=♀دقيقة|دقائق; s=♀ثانية|ثوان; MB=ميغابايت; GB=غيغابايت; TB=تيرابايت;"
    "W=واط; Wh=واط ساعة; V=فولت; Ah=أمبير ساعة; Hz=هرتز; ²={} مربع(ة); ³={} مكعب(ة)",
    prefixes="كيلو ميغا غيغا تيرا ملي ميكرو نانو",
    currencies="$ US$ USD=دولار(ات)/سنت(ات); € EUR=يورو; £ GBP EGP ج.م=جنيه(ات); ¥ JPY=ين; SAR ر.س=ريال(ات);"
    "AED د.إ=درهم|دراهم; KWD د.ك=دينار|دنانير; ₽=روبل; ₺=♀ليرة|ليرات; ₹=♀روبية|روبيات; ₩=وون; ₪=شيكل",
    date="{day} {month}|{day} {month} {year}",
    time="{h}|{h} و{minutes}|{h} و{minutes} و{seconds}",
    fraction="{0} على {1}",
    rating="{0} من {1}",
    months="يناير فبراير مارس أبريل مايو يونيو يوليو أغسطس سبتمبر أكتوبر نوفمبر ديسمبر",
    feminine="cardinal-feminine",
    # Plurals of masculine nouns also end in these letters: دولارات, أجهزة.
    feminine_nouns=r"(?![وبك]?ال|لل|أ\w+ة$|(?:دولار|ريال|جنيه|لتر|\w*متر|\w*غرام|اجتماع|امتحان|مطار|خيار|طلب)ات)\w{2,}(?:ة|ات)"
    "|دقائق|ثوان|غرف|مدن|دول|نقاط|مدارس|رسائل|صور|ليال|نساء|قطع|ملاعق",
    scales="ألف=ألف; مليون=مليون; مليار=مليار; ملايين=ملايين; مليارات=مليارات; تريليون=تريليون; آلاف=آلاف",
    per="{} في ال{}",
    abbreviations="د.=دكتور; ق.م ق.م.=قبل الميلاد",
    cues=Cues(
        dialling="و?(?:اتصل|اتصلوا|الاتصال|للاتصال)|(?:ال)?هاتف|الطوارئ",
        codes="(?:ال)?رمز|كود|كلمة (?:المرور|السر)|الرقم السري",
        references="رقم|الرقم|الطلب|الحساب",
        fillers="هو|على|ب|بالرقم|الرقم|رقم|التحقق|البريدي|السري|الدخول|الخاص|بك|بنا",
        copulas="هو",
        counted=r" (?:نسمة|شخص|ريال|دولار|درهم|جنيه|دينار|طن|مرة|سنة|يوم|[جغم]ي[جغ]ا|كيلو|\p{Arabic}+(?:اً|ًا))",
        phone=r"(?!)",
        duration="مدة|مدته|استغرق|بزمن|زمن",
        clock="الساعة",
        rating="(?:ال|ب)?تقييم|نجوم|حصل",
        date="يوم|بتاريخ",
        numbered="الفصل|الجزء|القرن",
    ),
)
_MONTHS = _LOCALE.months.replace(" ", "|") + "|كانون|شباط|آذار|نيسان|أيار|حزيران|تموز|آب|أيلول|تشرين|إبريل|ابريل"
_NEVER_THOUSANDS = " (?:مليار|بليون|تريليون|بالمئة|بالمائة|في المئة|في المائة)"
_RATE = r"للي?تر|\b(?:اللي?تر|لي?تر ال)|سعر (?:ال)?صرف"
_FIRST_OF = "الأول من"
_ORDINALS = "الأول الثاني الثالث الرابع الخامس السادس السابع الثامن التاسع العاشر"
_HOURS = "الواحدة,الثانية,الثالثة,الرابعة,الخامسة,السادسة,السابعة,الثامنة,التاسعة,العاشرة,الحادية عشرة,الثانية عشرة"


def _is_length(match: Match) -> bool:
    """The same letter marks a year and the afternoon."""
    return follows("[وب]?(?:ال)?(?:ارتفاع|طول|عمق|مسافة|عرض|قطر)(?:ها?)?", match, skip="(?:نحو |حوالي |إلى )?")


def _is_small(match: Match) -> bool:
    """Whether 1,250 has decimals: thousands are too many of billions, for a liter or for an exchange rate."""
    after = after_match(match)
    is_rate = compiled(_RATE).search(match.string, max(0, match.start() - 120), match.end() + 40)
    return bool(compiled(_NEVER_THOUSANDS).match(after) or (is_rate and compiled(" (?:يورو|دولار)").match(after)))


class Arabic(Speller):
    locale = _LOCALE
    common_fractions = "1/2=نصف; 1/3=ثلث; 2/3=ثلثان; 1/4=ربع; 3/4=ثلاثة أرباع"

    def first_rules(self) -> list[Rule]:
        return [
            Rule(
                r"(?<=\bفي )ال(?<n>[1-9]\d)(?= من (?:ال)?عمر|[,.،](?!\d)|$)",
                lambda m: self._feminine_ordinal(int(m["n"])),
            ),
            Rule(rf"(?<=\p{{Arabic}} ?)/(?= ?(?:{_MONTHS}){END})", " ", "/"),  # a month under both of its names
            Rule(
                r"(?<![\d،.,])[1-9]\d{0,2}(?:،\d{3}){2,4}(?!،?\d)|(?<![\d،.,])[1-9]\d{0,2}،000(?!،?\d)",
                lambda m: self.integer(m[0].replace("،", "")),
                r"\d،\d{3}",
            ),
            Rule(
                r"(?<=(?:المرتبة|الدورة|الجولة|الذكرى) )ال(?<n>[1-9]\d?)(?![:.,]?\d)",
                lambda m: self._feminine_ordinal(int(m["n"])),
            ),
            # Once these are read, the other rules see a number that starts a word.
            Rule(rf"{START}{ARABIC_PROCLITIC}(?=\d)", lambda m: m[0]),
        ]

    def early_rules(self) -> list[Rule]:
        return [
            Rule(rf"{START}{NUMBER_START}0?1(?: من)?(?= (?:{_MONTHS}){END})", _FIRST_OF),
            Rule(
                rf"{START}{NUMBER_START}(?<n>\d{{1,4}}(?:[.,]\d+)?) ?م{END}(?![²³/])",
                lambda m: self.count(m["n"], self.units["m"]) if _is_length(m) else None,
            ),
            Rule(
                rf"{NUMBER_START}(?<![\p{{Sc}}-])(?<a>\d),(?<b>\d{{3}})(?<!00)(?= )",
                lambda m: self.number(f"{m['a']}.{m['b']}") if _is_small(m) else None,
                r"\d,\d{3}",
            ),
            # Dinars and rials have three decimals.
            Rule(
                rf"{NUMBER_START}(?<n>[1-9]\d{{0,2}})\.000(?= (?!دينار|دنانير|ريال)\p{{Arabic}}{{3}})",
                lambda m: self.cardinal(int(m["n"]) * 1000),
            ),
            Rule(
                r"(?<=(?:المرتبة|الحرب العالمية|الدورة|الجولة|الذكرى) )[1-9]\d?(?![:.,]?\d)",
                lambda m: None if self.is_counted(after_match(m)) else self._feminine_ordinal(int(m[0])),
            ),
            Rule(r"(?<=الساعة )(?:1[0-2]|[1-9])(?![:.,]?\d)", lambda m: self.hour(int(m[0]))),
            Rule(
                r"(?<=(?:القرن|الطابق|الفصل|المركز|الصف|الجزء) )[12]?\d(?![:.,]?\d)(?<!\b0)",
                lambda m: (
                    None
                    if self.style_before(after_match(m)) or self.is_counted(after_match(m))
                    else self._ordinal(int(m[0]))
                ),
            ),
            Rule(
                rf"(?<=(?:{NUMBER_START}\d{{4}}|(?:سنة|عام) \d{{1,3}}) ?)(?:م|ه){END}",
                lambda m: " ميلادي" if m[0] == "م" else " هجري",
            ),
            Rule(rf"(?<=:\d\d )[صم]{END}", lambda m: "صباحًا" if m[0] == "ص" else "مساءً"),
        ]

    def style_before(self, after: str) -> str:
        noun = compiled(r" (\p{Arabic}+)").match(after)
        return self.locale.feminine if noun and compiled(self.locale.feminine_nouns).fullmatch(noun[1]) else ""

    def is_decimal(self, mark: str) -> bool:
        return True  # both marks are in use

    def day(self, day: int, before: str) -> str:
        return _FIRST_OF if day == 1 else self.cardinal(day)

    def is_plural(self, amount: str) -> bool:
        return amount.isdigit() and 3 <= int(amount[-2:]) <= 10

    def count(self, amount: str, noun: str, *, low: str = "", scale: str = "", plural: bool | None = None) -> str:
        one = self.inflect(noun, False)
        if amount not in ("1", "2") or low or scale or " " in one or one[-1] == "و" or noun == self.units["%"]:
            return super().count(amount, noun, low=low, scale=scale, plural=plural)
        if amount == "2":  # the dual
            return one[:-1] + "تان" if one[-1] == "ة" else one + "ان"
        return f"{one} {self.cardinal(1, self.locale.feminine if noun[0] == '♀' else '')}"

    def hour(self, hour: int) -> str:
        return _HOURS.split(",")[(hour - 1) % 12]

    def time(self, hour: int, minute: int, second: int = 0) -> str:
        # Hours are named on the twelve-hour clock.
        return super().time(hour, minute, second) + (" مساءً" if 12 < hour < 24 else "")

    def _feminine_ordinal(self, number: int) -> str:
        if number <= 12:
            return "الأولى" if number == 1 else self.hour(number)
        ones = "الحادية" if number % 10 == 1 else self.hour(number % 10)
        if number < 20:
            return f"{ones} عشرة"
        tens = f"ال{self.cardinal(number - number % 10)[:-2]}ين"
        return f"{ones} و{tens}" if number % 10 else tens

    def _ordinal(self, number: int) -> str:
        if number <= 10:
            return _ORDINALS.split()[number - 1]
        if number == 20:
            return "العشرين"
        ones = "الحادي" if number % 10 == 1 else _ORDINALS.split()[number % 10 - 1]
        return f"{ones} عشر" if number < 20 else f"{ones} والعشرين"
