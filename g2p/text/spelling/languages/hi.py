"""Hindi."""

from functools import partial

from mlx_engines.g2p.text.spelling import roman, times
from mlx_engines.g2p.text.spelling.locale import Cues, Locale
from mlx_engines.g2p.text.spelling.patterns import END, NUMBER_START, YEAR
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
_REGNAL = "प्रथम द्वितीय तृतीय चतुर्थ पंचम षष्ठम सप्तम अष्टम नवम दशम"
_MONTH_SPELLINGS = "फरवरी|अप्रेल|सितम्बर|अक्तूबर|नवम्बर|दिसम्बर"
_LOCALE = Locale(
    words="point=दशमलव; dot=डॉट; minus −=माइनस; to →=से; ratio=अनुपात; score=␣;"
    "and &=और; slash=बटा; +=प्लस; ==बराबर;"
    "× *=गुणा; by=बाई; ÷=भाग; <=से कम; >=से अधिक; ≠=बराबर नहीं; ±=प्लस माइनस; about ≈=लगभग; @=ऐट; №=नंबर;"
    "^=की घात; power-2=का वर्ग; power-3=का घन; √=वर्गमूल; ∛=घनमूल; π=पाई; ∞=अनंत; dash=हाइफ़न;"
    "underscore=अंडरस्कोर; web-slash=स्लैश; colon=कोलन; backslash=बैकस्लैश; tilde=टिल्ड",
    units="%=प्रतिशत; °=डिग्री; °C ºC=डिग्री सेल्सियस; °F=डिग्री फ़ारेनहाइट; K=केल्विन;"
    "मी.=मीटर; km किमी कि.मी. कि.मी=किलोमीटर; m=मीटर;"
    "cm सेमी=सेंटीमीटर; mm मिमी=मिलीमीटर; mi=मील; yd=गज़; ft=फीट; in=इंच; ha=हेक्टेयर; ac=एकड़;"
    "kg किग्रा कि.ग्रा. कि.ग्रा=किलोग्राम; g=ग्राम; mg=मिलीग्राम; t=टन; q=क्विंटल; lb=पाउंड; oz=औंस; l L=लीटर; ml mL=मिलीलीटर;"
    "gal=गैलन; qt=क्वार्ट; h hr hrs=घंटा|घंटे; min=मिनट; s sec=सेकंड; yr=वर्ष; KB=किलोबाइट; MB=मेगाबाइट;"
    "GB=गीगाबाइट; TB=टेराबाइट; W w=वाट; Wh=वाट घंटा|वाट घंटे; V v=वोल्ट; A=एम्पियर; Ah=एम्पियर घंटा; Hz=हर्ट्ज़;"
    "cg=सेंटीग्राम; dg=डेसीग्राम; cal=कैलोरी; ²=वर्ग {}; ³=घन {}",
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
        numbered="अध्याय|भाग|खंड|कक्षा|चरण|अनुसूची",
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
            Rule(
                rf"(?<=(?<!\w)(?:{_RULERS}) (?:\p{{Devanagari}}+ ){{0,2}})(?:I[VX]|VI{{0,3}}|I{{1,3}}|X){roman.ENDS}",
                lambda m: _REGNAL.split()[roman.value(m[0]) - 1],
                " [IVX]",
            )
        ]

    def early_rules(self) -> list[Rule]:
        return [
            Rule(rf"{_ORDINAL}(?<end>वाँ|वां|वीं|वें)", lambda m: self.cardinal(int(m["n"])) + m["end"]),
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
            Rule(r"(?<=(?<![\d-])\d{1,4})[-–](?=\d{1,4} (?:ईसा|ईस्वी|\ufffc{5}))", "से", r"\d ई"),
            Rule(rf"{_ORDINAL}(?:st|nd|rd|th){END}", self._borrowed_ordinal, DIGIT, "st|nd|rd|th"),
            Rule(
                rf"{NUMBER_START}(?<a>{YEAR})[-–](?<b>{YEAR}|\d\d)(?![.,-]?\d)",
                lambda m: f"{self.year(m['a'])} से {self.year(m['b'])}",
            ),
        ]

    def bare(self, text: str, before: str, after: str) -> str:
        is_quantity = self.is_counted(after) or compiled(" से (?:अधिक|ज़्यादा|ज्यादा|कम)").match(after)
        is_named = compiled(rf"(?r)(?:सन्?|वर्ष|साल|{any_of(self.months)}|{_MONTH_SPELLINGS}),? $").search(before)
        is_bracketed = before.endswith("(") and after.startswith(")")
        is_dated = (
            is_named or is_bracketed or (compiled(r" (?:में|तक|से|क[ाीे]|ई\.|ईस्वी)(?!\w)").match(after) and not is_quantity)
        )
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

    def _borrowed_ordinal(self, match: Match) -> str:
        number = int(match["n"])
        return _BORROWED_ORDINALS.split()[number - 1] if number <= 10 else self.cardinal(number) + "वें"
