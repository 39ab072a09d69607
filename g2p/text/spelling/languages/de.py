"""German."""

from functools import partial

import regex

from mlx_engines.g2p.text.abbreviations import GERMAN_ARTICLES, GERMAN_COUNTED
from mlx_engines.g2p.text.spelling import roman, times
from mlx_engines.g2p.text.spelling.dates import is_date, short_for
from mlx_engines.g2p.text.spelling.locale import Cues, Locale
from mlx_engines.g2p.text.spelling.patterns import END, NUMBER_START, START, YEAR, after_match, before_match, follows
from mlx_engines.g2p.text.spelling.rules import DIGIT, Match, Rule, any_of, compiled
from mlx_engines.g2p.text.spelling.speller import Speller

_CITIES = (
    "Berlin|Bonn|Bremen|Dortmund|Dresden|Düsseldorf|Frankfurt|Hamburg|Hannover|Köln|Leipzig|München|Nürnberg|Stuttgart"
)
_LOCALE = Locale(
    words="point=Komma; dot=Punkt; minus −=minus; to=bis; ratio →=zu; and last with &=und; slash=Schrägstrich; +=plus;"
    "==gleich; × *=mal; ÷=durch; <=kleiner als; >=größer als; <= ≤=kleiner oder gleich; >= ≥=größer oder gleich;"
    "!= ≠=ungleich; ±=plus minus; about ≈=ungefähr; @=at; §=Paragraf; №=Nummer; ^=hoch; power-2=zum Quadrat;"
    "√=Wurzel aus; ∛=dritte Wurzel aus; ∞=unendlich; ∑=Summe; ∫=Integral; dash=Bindestrich; underscore=Unterstrich;"
    "colon=Doppelpunkt",
    units="%=Prozent; ‰=Promille; °=Grad; °C ºC °␣C=Grad Celsius; °F=Grad Fahrenheit; K=Kelvin; km=Kilometer; m=Meter;"
    "cm=Zentimeter; mm=Millimeter; ft=Fuß; ha=Hektar; kg=Kilogramm; g=Gramm; mg=Milligramm; t=♀Tonne(n); l L=Liter;"
    "ml mL=Milliliter; cl=Zentiliter; EL=Esslöffel; TL=Teelöffel; Pck Pck.=Päckchen;"
    "Msp Msp.=♀Messerspitze(n); Stk Stk.=Stück; h Std Std.=♀Stunde(n); min Min.=♀Minute(n);"
    "s Sek Sek.=♀Sekunde(n); KB kB=Kilobyte; MB=Megabyte; GB=Gigabyte; TB=Terabyte; Mbit=Megabit;"
    "Mbps=Megabit pro Sekunde; W w=Watt; Wh=♀Wattstunde(n); V v=Volt; A=Ampere; Ah=♀Amperestunde(n); Hz=Hertz;"
    "Pa=Pascal; cal=♀Kalorie(n); dB=Dezibel; Uhr=Uhr; Mio Mio.=♀Million(en); Mrd Mrd.=♀Milliarde(n);"
    "m² qm=Quadratmeter; km²=Quadratkilometer; cm²=Quadratzentimeter; mm²=Quadratmillimeter; m³=Kubikmeter;"
    "cm³=Kubikzentimeter",
    prefixes="Kilo Mega Giga Tera Milli Mikro Nano",
    currencies="$ US$ USD=Dollar/Cent; € EUR Euro=Euro/Cent; £ GBP=Pfund/Penny|Pence; ¥ JPY=Yen; CHF=Franken/Rappen;"
    "₽=Rubel; ₺=♀Lira; ₹ INR=♀Rupie(n); ₩ KRW=Won; ₴=♀Hrywnja; ₪=Schekel; ¢=Cent",
    date="{day} {month}|{day} {month} {year}",
    time="{h} Uhr|{h} Uhr {m}|{h} Uhr {minutes} und {seconds}",
    fraction="{0} durch {1}",
    rating="{0} von {1}",
    months="Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
    weekdays="Montag Dienstag Mittwoch Donnerstag Freitag Samstag Sonntag",
    decimal=",",
    masculine="cardinal-masculine",
    feminine="cardinal-feminine",
    feminine_nouns=r"(?!Name|Junge|Kunde|Kollege|Auge|Gebäude|Käse|Kaffee|See|.*ende$)"
    r".*(?:e|ung|heit|keit|ion|schaft)|Person|Nacht|Frau|Zwiebel|Kartoffel|Stadt|Tür",
    scales="Million=Million; Millionen Mio. Mio=Millionen; Milliarde=Milliarde; Milliarden Mrd. Mrd=Milliarden;"
    "Tsd.=tausend",
    per="{} pro {}",
    abbreviations="Dr.=Doktor; Prof.=Professor; Hr.=Herr; Nr.=Nummer; z.␣B. z.B.=zum Beispiel; d.␣h. d.h.=das heißt;"
    "u.␣a. u.a.=unter anderem; z.␣T. z.T.=zum Teil; usw.=und so weiter; etc.=et cetera; bzw.=beziehungsweise;"
    "ca.=circa; ggf.=gegebenenfalls; inkl.=inklusive; exkl.=exklusive; zzgl.=zuzüglich; evtl.=eventuell;"
    "vgl.=vergleiche; bspw.=beispielsweise; bzgl.=bezüglich; sog.=sogenannte; mind.=mindestens; Str.=Straße;"
    "Jh. Jhd.=Jahrhundert; Tel.=Telefon; Abs.=Absatz; Abb.=Abbildung; Kap.=Kapitel; MwSt. MwSt=Mehrwertsteuer;"
    "§§=Paragrafen; i.␣d.␣R. i.d.R.=in der Regel; u.␣U. u.U.=unter Umständen;"
    "z.␣Zt. z.Zt.=zurzeit; v.␣a. v.a.=vor allem;"
    "o.␣Ä. o.␣ä. o.ä.=oder Ähnliches; Fa.=Firma; ehem.=ehemalige; 24/7=vierundzwanzig sieben; lt.=laut;"
    "gem.=gemäß; Tsd.=tausend; St.=Sankt; v.␣Chr. v.Chr.=vor Christus; n.␣Chr. n.Chr.=nach Christus",
    cues=Cues(
        dialling=r"wähl\w*|ruf\w*|Notruf\w*|Telefon\w*|Tel|Fax|Hotline|Handynummer|Rufnummer",
        codes=r"\w*code|PIN|TAN|Passwort|Kennwort|Geheimzahl|PLZ|Postleitzahl|Durchwahl",
        references=r"\w*nummer|Nr|Bestellung|Konto|Rechnung|Auftrag",
        fillers="ist|war|lautet|Sie|die|den|der|unter|Nummer|Nr|sofort|bitte",
        copulas="ist|lautet",
        after_code=r"(?<=\b(?:die|der) )11[02]\b",
        counted=r" \p{Lu}\p{Ll}+",
        phone=r"(?!)",
        duration=r"dauer|(?:Best|Fahr|Lauf|Spiel)zeit|Zeit von|Rekord|Runde|Lied|Video|Marathon|Länge|brauchte",
        clock="um|ab|bis|gegen|(?<!zeit |dauer |länge )von",
        ratio=r"Maßstab|Verhältnis|gewann|verlor|Sieg|Endstand",
        rating=r"Note|Punkt|Bewert|bewert|Stern|Wertung|Seite|Schritt",
        numbered="Kapitel|Band|Teil|Akt|Szene|Buch|Abschnitt|Phase|Typ|Stufe|Artikel|Anlage|Klasse",
        rulers="König|Kaiser|Papst|Zar|Alexander|Benedikt|Charles|Eduard|Ferdinand|Franz|Friedrich|Georg|Gregor|Heinrich"
        "|Johannes|Joseph|Karl|Konrad|Leo|Leopold|Ludwig|Maximilian|Napoleon|Nikolaus|Otto|Paul|Peter|Philipp|Pius"
        "|Ramses|Richard|Rudolf|Wilhelm",
        queens="Königin|Kaiserin|Elisabeth|Elizabeth|Isabella|Katharina|Margrethe|Maria",
    ),
)
_NUMBERED = {"S.": "Seite", "Art.": "Artikel", "Bd.": "Band", "max.": "maximal"}
_DOTTED = rf"{NUMBER_START}(?<n>[1-9]\d{{0,2}}|0[1-9]|1000)\."
_HAS_DOT = r"\d\."
_DATIVE = "von|mit|unter|nach|bei|zu|seit|vor"


class German(Speller):
    locale = _LOCALE
    common_fractions = "1/2=ein halb"
    after_time = rf"(?: Uhr\b| ?h{END})?"

    def first_rules(self) -> list[Rule]:
        article = rf"(?<=\b(?i:{any_of(GERMAN_ARTICLES)}) )"
        return [
            Rule(rf"{START}(?<![.,])(?<d>\d\d?)\.(?<m>\d\d?)\.(?!\d)", self._day_and_month, DIGIT, r"\.\d\d?\."),
            Rule(rf"{_DOTTED}(?= ?[-–/] ?\d\d?\.| (?:bis|und|oder) (?:zum )?\d\d?\.)", self._ordinal, DIGIT, _HAS_DOT),
            Rule(r"(?<=\ufffc) ?[-–] ?(?=\d\d?\.)", "bis", DIGIT, _HAS_DOT),
            Rule(rf"{_DOTTED}(?= ?(?:{GERMAN_COUNTED}){END})", self._ordinal, DIGIT, _HAS_DOT),
            Rule(rf"{article}{_DOTTED}(?= [\w\ufffc])", self._ordinal, DIGIT, _HAS_DOT),
            Rule(rf"(?<=\b(?:wurden?|als) ){_DOTTED}(?= \p{{Ll}})", self._ordinal, DIGIT, _HAS_DOT),
            Rule(rf"(?<=\b(?:am|zum|vom) ){_DOTTED}$", self._ordinal, DIGIT, _HAS_DOT),
            Rule(rf"{article}(?<n>{roman.SMALL})\.(?= \w)", self._ordinal, roman.HAS_NUMERAL),
            Rule(
                rf"(?<=\ufffc ?)\p{{L}}{{3,5}}{END}\.?|{START}\p{{L}}{{3,4}}\.(?= {YEAR})",
                self._short_month,
                DIGIT,
                r"\.",
            ),
            Rule(
                rf"(?<=\d\p{{L}}?, |D-)\d{{5}}(?= \p{{Lu}})|(?<!\d[.,]?)\d{{5}}(?= (?:{_CITIES})\b)",
                lambda m: self.digits(m[0]),
                DIGIT,
                r"\d{5}",
            ),
            Rule(rf"{START}{any_of(_NUMBERED)}(?= ?\d)", lambda m: _NUMBERED[m[0]], DIGIT, r"\. ?\d"),
            Rule(r"(?<!\p{L})(\p{L}{3,40})str\.", lambda m: m[1] + "straße", r"str\."),
        ]

    def early_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"{START}{NUMBER_START}1 (?<n>Mio|Mrd)\b\.?(?! ?(?:{self.currency_pattern}))",
                lambda m: self.count("1", self.units[m["n"]]),
                DIGIT,
                "1 M",
            ),
            Rule(rf"(?<=\b{YEAR})/(?=(?:20)?\d\d{END})", " ", DIGIT, r"\d{4}/"),
            Rule(
                rf"{NUMBER_START}(?<n>\d{{1,3}}) ?%-?(?<end>ig\w{{0,2}})",
                lambda m: self.integer(m["n"]) + "prozent" + m["end"],
                DIGIT,
                "%-?ig",
            ),
            Rule(rf"{START}(?<h>[01]?\d|2[0-4])\.(?<m>[0-5]\d) Uhr\b", partial(times.clock, self), DIGIT, "Uhr"),
            Rule(
                rf"{NUMBER_START}(?<n>(?:1[1-9]|20)\d0|\d0)(?<end>ern?)",
                lambda m: self.year(m["n"]) + m["end"],
                DIGIT,
                "0er",
            ),
            Rule(
                rf"{START}{NUMBER_START}(?<n>\d{{1,4}})(?:x|-mal){END}(?! ?\d)(?! +[-+=−])",
                self._times,
                DIGIT,
                r"\dx|-mal",
            ),
        ]

    def day(self, day: int, before: str) -> str:
        words = before.lower().replace("\ufffc", " ").split()
        word = "".join(words[-1:])
        ending = "n" if word in ("bis", "und", "ab", "oder") else GERMAN_ARTICLES.get(word, "r")
        # After a preposition, "der" is a dative: in der dritten Klasse.
        if word == "der" and "".join(words[-2:-1]) in ("in", "an", "auf", "aus", *_DATIVE.split("|")):
            ending = "n"
        return self.cardinal(day, "ordinal").removeprefix("ein" if day in (100, 1000) else "") + ending

    def regnal(self, number: int, match: Match, *, is_ruler: bool, is_queen: bool) -> str:
        if not is_ruler and not (match["dot"] and after_match(match)):
            return self.cardinal(number) + (match["dot"] or "")
        name, ordinal = r"(?: \p{Lu}\p{L}+){1,3}", self.cardinal(number, "ordinal").capitalize()
        if compiled(rf"(?r)\b(?i:{_DATIVE}){name} $").search(before_match(match)):
            return f"{'der' if is_queen else 'dem'} {ordinal}n"
        return f"{'die' if is_queen else 'der'} {ordinal}"

    def denominator(self, bottom: int) -> str | None:
        return self.cardinal(bottom, "ordinal").removeprefix("ein" if bottom in (100, 1000) else "").capitalize() + "l"

    def fraction(self, top: int, bottom: int, whole: str, after: str) -> str:
        if (top, bottom) != (1, 2):
            return super().fraction(top, bottom, whole, after)
        if whole:
            return self.integer(whole, self.locale.masculine) + "einhalb"
        style = self.style_before(after.replace("♀", ""))
        return "eine halbe" if "♀" in after or style == self.locale.feminine else "ein halber" if style else "ein halb"

    def year(self, text: str) -> str:
        return self.integer(text, "numbering-year")

    def hour(self, hour: int) -> str:
        return self.cardinal(hour, self.locale.masculine)

    def style_before(self, after: str) -> str:
        if not (noun := regex.match(r" (\p{Lu}\p{Ll}+)", after)):
            return ""
        return self.locale.feminine if regex.fullmatch(self.locale.feminine_nouns, noun[1]) else self.locale.masculine

    def bare(self, text: str, before: str, after: str) -> str:
        is_dated = compiled(r"(?ri)(?:\b(?:jahre?|seit|anno)|\ufffc) $").search(before)
        if regex.fullmatch(YEAR, text) and (is_dated or not self.style_before(after)):
            return self.year(text)
        if text != "1":
            return self.number(text, self.style_before(after) and self.locale.masculine)
        words = super().bare(text, before, after)
        is_dative = words != "eins" and compiled(rf"(?ri)\b(?:{_DATIVE}|in|an|auf) $").search(before)
        return {"ein": "einem", "eine": "einer"}[words] if is_dative else words

    def _ordinal(self, match: Match) -> str:
        number = int(match["n"]) if match["n"].isdigit() else roman.value(match["n"])
        before, noun = before_match(match), self.style_before(after_match(match))
        if before.endswith("\ufffc"):  # the end of a range
            before = "bis"
        elif regex.match(r" ?[-–]| bis", after_match(match)):
            before = "vom"
        elif noun == self.locale.feminine and not follows("|".join(GERMAN_ARTICLES), match):
            before = "die"
        return self.day(number, before)

    def _day_and_month(self, match: Match) -> str | None:
        day, month = int(match["d"]), int(match["m"])
        is_dated = after_match(match) or follows("am|bis|vom|zum|ab|den|dem|der", match)
        return self.date("", month, day, before_match(match)) if is_dated and is_date(month, day) else None

    def _short_month(self, match: Match) -> str | None:
        word = match[0].rstrip(".").lower()
        place = short_for("mär" if word == "mrz" else word, self.months)
        return None if place is None or word == self.months[place].lower() else self.months[place]

    def _times(self, match: Match) -> str:
        return self.integer(match["n"], self.locale.masculine) + "mal"
