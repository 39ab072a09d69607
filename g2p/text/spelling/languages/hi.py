"""Hindi."""

from functools import partial

from mlx_engines.g2p.text.spelling import roman, times
from mlx_engines.g2p.text.spelling.locale import Cues, Locale, table
from mlx_engines.g2p.text.spelling.patterns import END, NUMBER_START, YEAR, after_match, follows
from mlx_engines.g2p.text.spelling.rules import DIGIT, Match, Rule, any_of, compiled
from mlx_engines.g2p.text.spelling.speller import Speller

# A postal code follows one of these.
_PLACES = (
    "प्रदेश|महाराष्ट्र|गुजरात|राजस्थान|बिहार|झारखंड|पंजाब|हरियाणा|कर्नाटक|केरल|तमिलनाडु|तेलंगाना|बंगाल|ओडिशा|असम|"
    "उत्तराखंड|छत्तीसगढ़|गोवा|त्रिपुरा|मणिपुर|मेघालय|सिक्किम|दिल्ली|मुंबई|कोलकाता|चेन्नई|बेंगलुरु|पुणे|जयपुर|लखनऊ"
)
_ADDRESS = "रोड|स्ट्रीट|मार्ग|नगर|गली|सेक्टर|कॉलोनी|फ्लोर|फ़्लोर|एवेन्यू|टाउन|अपार्टमेंट|पता"
_POSTPOSITIONS = "का|की|के|को|में|से|ने|पर"  # of a sentence, which an address is not
_RULERS = "पोप|राजा|रानी|महाराजा|महारानी|सम्राट|सुल्तान|किंग|क्वीन|चंद्रगुप्त|एलिज़ाबेथ|एलिजाबेथ|हेनरी|चार्ल्स|जॉर्ज|एडवर्ड|लुई"
_LETTER = r"[\u0900-\u0963]"  # Devanagari, without its stops and digits
_NUMBERED = (
    "अध्याय|भाग|खंड|कक्षा|चरण|अनुसूची|अनुच्छेद|धारा|वर्ष|वर्ग|श्रेणी|समूह|स्तर|प्रकार|संस्करण|तालिका|ग्रेड|ब्लॉक|टाइप|फेज|फेज़|"
    "क्लास|स्टेज|लेवल|टियर|ग्रुप|पार्ट|पेपर|मार्क|मॉडल|सीज़न|सीजन|डिवीजन|डिवीज़न|बाउल|अग्नि|पृथ्वी|सैटर्न|अपोलो"
)
_NO_NAMES = f"{_POSTPOSITIONS}|और|या|तथा|एवं|कि|है|हैं|था|थे|थी|एक|यह|वह|इस|यदि|तो|जो|लिए|जहां|जहाँ|अक्षर|विटामिन|बिंदु|आयतन"
# A hyphen before the number of an isotope or a mission is no minus, even if a space has slipped in.
_LABELLED = f"ऑक्सीजन|कार्बन|हाइड्रोजन|हीलियम|नाइट्रोजन|यूरेनियम|प्लूटोनियम|आयोडीन|कोबाल्ट|कोविड|चंद्रयान|मिग|टॉप|{_NUMBERED}"
_COMPASS = {"N": "उत्तर", "S": "दक्षिण", "E": "पूर्व", "W": "पश्चिम"}
_REGNAL = "प्रथम द्वितीय तृतीय चतुर्थ पंचम षष्ठम सप्तम अष्टम नवम दशम"
_MONTH_SPELLINGS = "फरवरी|अप्रेल|सितम्बर|अक्तूबर|नवम्बर|दिसम्बर"
_LOCALE = Locale(
    words="point=दशमलव; dot=डॉट; minus −=माइनस; to →=से; ratio=अनुपात; score=␣;"
    "and &=और; slash=बटा; +=प्लस; ==बराबर;"
    "× *=गुणा; by=बाई; ÷=भाग; <=से कम; >=से अधिक; ≠=बराबर नहीं; ±=प्लस माइनस; about ≈=लगभग; @=ऐट; №=नंबर;"
    "^=की घात; power-2=का वर्ग; power-3=का घन; √=वर्गमूल; ∛=घनमूल; π=पाई; ∞=अनंत;"
    "⊂ ⊆=उपसमुच्चय; ≤=से कम या बराबर; ≥=से अधिक या बराबर; dash=हाइफ़न;"
    "underscore=अंडरस्कोर; web-slash=स्लैश; colon=कोलन; backslash=बैकस्लैश; tilde=टिल्ड",
    units="%=प्रतिशत; °=डिग्री; °C ºC=डिग्री सेल्सियस; °F=डिग्री फ़ारेनहाइट; K=केल्विन;"
    "मी. मी=मीटर; km किमी कि.मी. कि.मी=किलोमीटर; m=मीटर;"
    "cm सेमी=सेंटीमीटर; mm मिमी=मिलीमीटर; mi=मील; yd=गज़; ft=फीट; in=इंच; ha=हेक्टेयर; ac=एकड़;"
    "kg किग्रा कि.ग्रा. कि.ग्रा=किलोग्राम; g=ग्राम; mg=मिलीग्राम; t=टन; q=क्विंटल; lb=पाउंड; oz=औंस; l L=लीटर; ml mL=मिलीलीटर;"
    "gal=गैलन; qt=क्वार्ट; h hr hrs=घंटा|घंटे; min=मिनट; s sec=सेकंड; yr=वर्ष; KB=किलोबाइट; MB=मेगाबाइट;"
    "GB=गीगाबाइट; TB=टेराबाइट; W w=वाट; Wh=वाट घंटा|वाट घंटे; V v=वोल्ट; A=एम्पियर; Ah=एम्पियर घंटा; Hz=हर्ट्ज़;"
    "cg=सेंटीग्राम; dg=डेसीग्राम; cal=कैलोरी; mph=मील प्रति घंटा; ²=वर्ग {}; ³=घन {}",
    prefixes="किलो मेगा गीगा टेरा मिली माइक्रो नैनो",
    currencies="₹ ₨ Rs Rs. INR रु. रु=रुपया|रुपये/पैसा|पैसे; $ US$ USD=डॉलर/सेंट; € EUR=यूरो/सेंट; £ GBP=पाउंड/पेंस;"
    "¥ JPY=येन; ₩ KRW=वॉन; ₺=लीरा; ₽=रूबल; ৳=टका/पैसा|पैसे; ₦=नाइरा/कोबो",
    date="{day} {month}|{day} {month} {year}",
    time="{h} बजे|{h} बजकर {m} मिनट|{h} बजकर {m} मिनट {seconds}",
    fraction="{0} बटा {1}",
    rating="{1} में से {0}",
    months="जनवरी फ़रवरी मार्च अप्रैल मई जून जुलाई अगस्त सितंबर अक्टूबर नवंबर दिसंबर",
    scales="हज़ार=हज़ार; हजार=हजार; लाख=लाख; करोड़=करोड़; अरब=अरब; खरब=खरब; मिलियन mn M=मिलियन; बिलियन bn B=बिलियन;"
    "ट्रिलियन=ट्रिलियन",
    per="{} प्रति {}",
    abbreviations="डॉ.=डॉक्टर; प्रो.=प्रोफ़ेसर; इं.=इंजीनियर; कु.=कुमारी; पं.=पंडित; स्व.=स्वर्गीय; नं.=नंबर;ई.पू. ई.␣पू.=ईसा पूर्व",
    cues=Cues(
        dialling="कॉल|डायल|फ़ोन नंबर|फोन नंबर|मोबाइल नंबर|हेल्पलाइन",
        codes="पिन|पिनकोड|कोड|ओटीपी|OTP|PIN|पासवर्ड|पीएनआर|PNR",
        references=f"नंबर|खाता|ऑर्डर|आधार|{_PLACES}",
        fillers="है|नंबर|कोड|करो|करें|संख्या",
        after_code=r"[\d -]+ (?:(?:पर|पे|को) (?:तुरंत )?(?:कॉल|फ़ोन|फोन|संपर्क)|डायल)",
        counted=r" (?:लोग|रुप|वोट|छात्र|किलो|मीटर|साल|वर्ष|दिन|बार|टन|घर|लाख|करोड़)",
        phone=r"[6-9]\d{9}",
        duration="अवधि|लंब|पूरी की|रिकॉर्ड|दौड़",
        clock="सुबह|दोपहर|शाम|रात|के|को",
        rating="रेटिंग|अंक|स्टार|स्कोर",
        date="दिनांक|तारीख",
        numbered=_NUMBERED,
    ),
)
_BORROWED_ORDINALS = "फ़र्स्ट सेकंड थर्ड फ़ोर्थ फ़िफ्थ सिक्स्थ सेवंथ एट्थ नाइंथ टेंथ"
_ORDINAL = rf"{NUMBER_START}(?<n>[1-9]\d{{0,5}})"


class Hindi(Speller):
    locale = _LOCALE
    common_fractions = "1/2=आधा; 1/3=एक तिहाई; 2/3=दो तिहाई; 1/4=एक चौथाई; 3/4=तीन चौथाई"
    pads_clock = False
    after_time = "(?: बजे)?"

    def first_rules(self) -> list[Rule]:
        return [
            # Wikipedia's page numbers, left after a stop once their citation's mark has gone.
            Rule(r"^(?:: ?\d++(?:[-–,]\d++)*+)++(?= |$)", "", "^:"),
            Rule(
                rf"(?<=(?<!\w)[A-Z]{{2,5}}){YEAR}(?= (?:में|और|के|से|तक)(?!\w))", lambda m: self.year(m[0]), r"[A-Z]\d{4}"
            ),
            Rule(
                rf"{NUMBER_START}[1-9]\d{{0,2}} \d{{3}}(?= (?:मिलियन|बिलियन|करोड़))",
                lambda m: self.number(m[0]),
                r"\d \d{3}",
            ),
            Rule(r"(?<=\d )(?:sq\.? ?(?<unit>km|mi|ft|m))(?!\w)", lambda m: f"वर्ग {self.units[m['unit']]}", "sq"),
            Rule(
                rf"(?<=(?<!\w)(?<word>{_LETTER}{{1,20}})[ -]){roman.SMALL}{roman.ENDS}(?![-–/][IVX]| [A-Za-z])",
                self._roman,
                "[ -][IVX]",
            ),
            # A zero is typed for the sign of abbreviation: डॉ०
            Rule(r"(?<!\w)(?<short>डॉ|प्रो|पं|स्व|कु|नं|ई)[0॰](?![.,]?\d)(?<bc> ?पू[0॰])?", self._shortened, "[0॰]"),
            Rule(
                rf"{NUMBER_START}(?<a>\d{{1,6}}) -(?<b>\d{{1,6}})(?= {_LETTER}|\))",
                lambda m: (
                    f"{self._year_or_count(m['a'])} से {self._year_or_count(m['b'])}"
                    if int(m["a"]) < int(m["b"])
                    else None
                ),
                r"\d -\d",
            ),
            Rule(rf"(?<!\w)(?<year>{YEAR})(?<=0)s(?!\w)", lambda m: f"{self.year(m['year'])} के दशक", "0s"),
            Rule(r"(?<=\d ?)(?:किमी|कि\.मी\.)[2²](?![.,]?\d)", "वर्ग किलोमीटर", r"मी\.?[2²]"),
            Rule(r"(?<=(?<!\w)(?:वर्ग|घन|प्रति) )किमी(?!\w)", "किलोमीटर", "किमी"),
            Rule(r"(?<=\d ?)° (?<scale>[CF])(?!\w)", lambda m: self.units["°" + m["scale"]], "° [CF]"),
            Rule(r"(?<=\d )(?:BCE?|ई\. ?पू(?!\w|\.))(?!\w)", "ईसा पूर्व", "BC|पू"),
            Rule(r"(?<=\d )(?:AD|CE|ई\.(?! ?पू))(?!\w)", "ईस्वी", r"AD|CE|ई\."),
            Rule(r"(?<=(?<![\d.,])\d\d?(?:व[ीेा][ंँ]?)?) ?[-–] ?(?=\d\d? ?व[ीेा][ंँ])", "से", r"\d ?व"),
            Rule(rf"(?<=(?<!\w)(?:{_LABELLED}) )-(?=\d{{1,3}}(?![.,]?\d| ?°| डिग्री))", "", r" -\d"),
            Rule(r"(?<=\d ?(?:किमी|किलोमीटर|मील|मीटर|मी)) ?/ ?(?=घंट|सेकंड|सेकेंड|मिनट|लीटर)", "प्रति", "/"),
            Rule(r"(?<=\d ?°) ?(?<side>[NSEW])(?!\w)", lambda m: _COMPASS[m["side"]], "°"),
            Rule(r"(?<=\d )·(?= \d)", "गुणा", "·"),
            Rule(r"(?<!\w)ca?\.(?= ?\d{3})", "लगभग", r"ca?\."),
            Rule(r"(?<=(?<![\w.])[A-Z])\.(?=\d)", "डॉट", r"[A-Z]\.\d"),
            Rule(r"(?<=(?<!\w)प्रति )(?:kWh|kg|km)(?![\w/])", lambda m: self.inflect(self.units[m[0]], False), "प्रति k"),
            # The time left in a game.
            Rule(
                rf"{NUMBER_START}(?<!:)(?<m>\d\d?):(?<s>[0-5]\d)(?: मिनट)?"
                r"(?= (?:का )?(?:समय )?(?:शेष|बाकी|बच[ाे]|रहते)(?!\w))",
                lambda m: f"{self.cardinal(int(m['m']))} मिनट {self.cardinal(int(m['s']))} सेकंड",
                r"\d:\d",
            ),
        ]

    def early_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"{_ORDINAL} ?(?<end>वाँ|वां|वीं|वें|वी(?= (?:सदी|शताब्दी))){END}",
                lambda m: self.cardinal(int(m["n"])) + (m["end"] if m["end"] != "वी" else "वीं"),
            ),
            Rule(rf"{_ORDINAL}(?:ला|रा|था|ठा){END}", lambda m: self.cardinal(int(m["n"]), "ordinal-masculine")),
            Rule(rf"{_ORDINAL}(?:ली|री|थी|ठी){END}", lambda m: self.cardinal(int(m["n"]), "ordinal-feminine")),
            Rule(rf"{_ORDINAL}(?:ले|रे|थे|ठे){END}", lambda m: self.cardinal(int(m["n"]), "ordinal-masculine")[:-1] + "े"),
            Rule(r"(?<=:(?!00)\d\d )बजे(?! (?:से|तक|क[ाीे]|पर|हैं?|थे)(?!\w))", "पर"),
            Rule(
                rf"{NUMBER_START}(?<h>[01]?\d|2[0-3])\.(?<m>[0-5]\d)(?: बजे|(?=(?:[-–]| से )[\d.:]{{1,5}} बजे))",
                partial(times.clock, self),
                r"\d\.\d\d",
                "बजे",
            ),
            Rule(r"(?<=\ufffc)[-–](?=\ufffc|\d\d? बजे)", "से", r"\d\.\d\d[-–]", "बजे"),
            # A postal code ends an address.
            Rule(
                rf"(?<=(?<!\w)(?:{_ADDRESS})(?!\w)(?:(?! (?:{_POSTPOSITIONS}) )[^।₹]){{0,60}},? (?:[-–] )?"
                rf"|(?:{_PLACES}) ?[-–] ?)"
                r"[1-9]\d{4,5}(?<!000)(?=[।.]?$|, | है)",
                lambda m: self.digits(m[0]),
                r"\d{5}",
            ),
            Rule(r"(?<=(?<![\d-])\d{1,4})[-–](?=\d{1,4} (?:ईसा|ईस्वी|\ufffc{2}))", "से", r"\d (?:ई|BC|AD|CE)"),
            Rule(rf"{_ORDINAL}(?:st|nd|rd|th){END}", self._borrowed_ordinal, DIGIT, "st|nd|rd|th"),
            Rule(
                rf"{NUMBER_START}(?<a>{YEAR})[-–](?<b>{YEAR}|\d\d)(?![.,-]?\d)",
                lambda m: f"{self.year(m['a'])} से {self.year(m['b'].lstrip('0') or m['b'])}",
            ),
        ]

    def bare(self, text: str, before: str, after: str) -> str:
        is_quantity = self.is_counted(after) or compiled(" से (?:अधिक|ज़्यादा|ज्यादा|कम)").match(after)
        is_named = compiled(rf"(?r)(?:सन्?|वर्ष|साल|{any_of(self.months)}|{_MONTH_SPELLINGS}),? $").search(before)
        is_bracketed = before.endswith("(") and after.startswith(")")
        is_listed = compiled(rf"(?:,|,? और|,? या) {YEAR}(?!\d)").match(after)
        is_governed = compiled(r" (?:में|तक|से|क[ाीे]|ई\.|ईस्वी|\ufffc{2,3})(?!\w)").match(after) and not is_quantity
        # Within a sentence, hundreds are the safe reading: a quantity may be said so too.
        is_within = before.endswith(" ") and compiled(f",? {_LETTER}").match(after) and not is_quantity
        is_dated = is_named or is_bracketed or is_listed or is_governed or is_within
        return self.year(text) if is_dated and compiled(YEAR).fullmatch(text) else super().bare(text, before, after)

    def year(self, text: str) -> str:
        if not 1100 <= int(text) < 2000:
            return self.integer(text)
        hundreds, rest = divmod(int(text), 100)
        return self.join(self.cardinal(hundreds), "सौ", self.cardinal(rest) if rest else "")

    def fraction(self, top: int, bottom: int, whole: str, after: str) -> str:
        if whole and (top, bottom) == (1, 2):
            return {"1": "डेढ़", "2": "ढाई"}.get(whole) or f"साढ़े {self.integer(whole)}"
        return super().fraction(top, bottom, whole, after)

    def _roman(self, match: Match) -> str | None:
        """With no capitals to show a name, any word is taken for one unless it is known to be something else."""
        number, word = roman.value(match[0]), match["word"]
        if compiled(_NUMBERED).fullmatch(word):
            return self.cardinal(number)
        if compiled(_NO_NAMES).fullmatch(word):
            return self.cardinal(number) if follows(r"[IVX\ufffc]+,? (?:और|या|से|तथा)", match) else None
        is_ruler = follows(_RULERS, match, rf"(?:{_LETTER}+ ){{0,2}}")
        if not is_ruler and (match[0] in ("X", "XX", "XXX") or compiled(" आकार| अक्षर").match(after_match(match))):
            return None
        if number <= 10:
            return _REGNAL.split()[number - 1]
        return self.cardinal(number) + ("वें" if is_ruler else "")

    def _year_or_count(self, text: str) -> str:
        return self.year(text) if compiled(YEAR).fullmatch(text) else self.integer(text)

    def _shortened(self, match: Match) -> str:
        if match["bc"]:
            return "ईसा पूर्व"
        if match["short"] == "ई":
            return "ईस्वी"
        return table(self.locale.abbreviations).get(match["short"] + ".", match["short"])

    def _borrowed_ordinal(self, match: Match) -> str:
        number = int(match["n"])
        return _BORROWED_ORDINALS.split()[number - 1] if number <= 10 else self.cardinal(number) + "वें"
