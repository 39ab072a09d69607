"""Italian."""

import regex

from mlx_engines.g2p.text.spelling import roman
from mlx_engines.g2p.text.spelling.languages.romance import Romance
from mlx_engines.g2p.text.spelling.locale import Cues, Locale
from mlx_engines.g2p.text.spelling.patterns import END, START, YEAR
from mlx_engines.g2p.text.spelling.rules import DIGIT, Match, Rule

_LOCALE = Locale(
    words="point=virgola; dot=punto; minus −=meno; to ratio →=a; and last with &=e; slash=barra; +=più; ==uguale a;"
    "× *=per; ÷=diviso; <=minore di; >=maggiore di; <= ≤=minore o uguale a; >= ≥=maggiore o uguale a;"
    "!= ≠=diverso da; ±=più o meno; about ≈=circa; @=chiocciola; №=numero; §=paragrafo; ^=elevato a;"
    "power-2=al quadrato; power-3=al cubo; √=radice quadrata di; ∛=radice cubica di; ∞=infinito; ∑=somma di;"
    "∫=integrale di; dash=trattino; underscore=trattino basso; colon=due punti; page=pagina; times=volte;"
    "factorial=fattoriale; backslash=barra rovesciata; tilde=tilde",
    units="%=per cento; ‰=per mille; °=grado|gradi; °C ºC °␣C=grado Celsius|gradi Celsius; K=kelvin;"
    "°F=grado Fahrenheit|gradi Fahrenheit; km=chilometro|chilometri; m=metro|metri; cm=centimetro|centimetri;"
    "mm=millimetro|millimetri; mq=metro quadrato|metri quadrati; kg=chilogrammo|chilogrammi; g gr=grammo|grammi;"
    "mg=milligrammo|milligrammi; t=♀tonnellata|tonnellate; l L=litro|litri; ml mL=millilitro|millilitri;"
    "cl=centilitro|centilitri; h=♀ora|ore; min=minuto|minuti; s sec=secondo|secondi; KB kB=kilobyte; MB=megabyte;"
    "GB=gigabyte; TB=terabyte; Mbps=megabit al secondo; W w=watt; Wh=wattora; V v=volt; A=ampere; Ah=amperora;"
    "Hz=hertz; Pa=pascal; cal=♀caloria|calorie; dB=decibel; km/h=chilometro orario|chilometri orari;"
    "²={} quadrato|{} quadrati; ³={} cubo|{} cubi",
    prefixes="chilo mega giga tera milli micro nano",
    currencies="$ US$ USD=dollaro|dollari/centesimo|centesimi; € EUR euro=euro/centesimo|centesimi;"
    "£ GBP=♀sterlina|sterline/penny|pence; ¥ JPY=yen; CHF=franco|franchi/centesimo|centesimi;"
    "₽=rublo|rubli/copeco|copechi; ₺=♀lira|lire; ₹ INR=♀rupia|rupie; ₩ KRW=won; R$=real",
    date="{day} {month}|{day} {month} {year}",
    time="{h}|{h} e {m}|{h} e {minutes} e {seconds}",
    fraction="{0} su {1}",
    rating="{0} su {1}",
    months="gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    weekdays="lunedì martedì mercoledì giovedì venerdì sabato domenica",
    decimal=",",
    masculine="cardinal-masculine",
    feminine="cardinal-feminine",
    feminine_nouns=r"(?!milione|problema|programma|sistema|tema).*(?:a|ione|tà)|notte",
    not_nouns="a al alle che come con da dalle del della delle di e è era il in la le meno nelle o oppure per più "
    "prima se su "
    "non ha hanno si ma ci ne lo i gli un una ed ad nel nella sul sulla dal dalla dei degli ai agli alla tra fra sono "
    "può fu viene contro dopo",
    scales="mila=mila; milione=milione; milioni mln=milioni; miliardo=miliardo; miliardi mld=miliardi",
    of="di ",
    per="{} al {}",
    abbreviations="Sig.ra=signora; Sig.na=signorina; Sig.=signor; Dott.ssa=dottoressa; Dott. Dr.=dottor;"
    "Prof.ssa=professoressa; Prof.=professor; Avv.=avvocato; Ing.=ingegner; ecc.=eccetera; ad␣es.=ad esempio;"
    "p.zza P.zza=piazza; q.b.=quanto basta; Sen.=senatore; Arch.=architetto; mln=milioni; mld=miliardi;"
    "pag.=pagina; n° n.=numero; tel.=telefono; art.=articolo; cap.=capitolo; ca.=circa; a.C.=avanti Cristo;"
    "d.C.=dopo Cristo; cfr.=confronta; c.d.=cosiddetto; pagg.=pagine; artt.=articoli; vol.=volume; vs vs.=contro;"
    "D.Lgs. d.lgs.=decreto legislativo; al␣kg=al chilo; al␣km=al chilometro;"
    "al␣mq=al metro quadrato; il␣mq=il metro quadrato; p.es.=per esempio; c.so=corso; v.le=viale; ab.=abitanti",
    cues=Cues(
        dialling=r"chiam\w+|compo\w+|telefono|tel|fax|(?:cellulare|cell)(?=[:.])",
        codes=r"codice|PIN|password|CAP|interno|termina con",
        references=r"numero|n°|ordine|conto|fattura|prenotazione|pratica|passaporto|carta",
        fillers="è|era|il|al|allo|lo|postale|di|accesso|sicurezza|verifica|numero|n°|segreto|subito",
        copulas="è|era",
        counted=r" (?:\p{Ll}{3,}[ie]|euro|di \p{Ll}{3,})\b",
        phone=r"3\d{9}",
        duration=r"dur[aò](?!nte)|tempo|record|giro|canzone|video|maratona|gara",
        clock="le|alle|dalle|ore",
        ratio=r"scala|rapporto",
        rating=r"vot[oi]|punt[ei]|valuta|stell[ae]|recension|pagina|passo",
        date="il|dal|al|del|entro",
        numbered=r"capitolo|tomo|volume|parte|atto|scena|libro|titolo|fase|tipo|livello|articolo|canto|secolo",
        rulers="re|papa|imperatore|Alessandro|Benedetto|Bonifacio|Carlo|Clemente|Cosimo|Edoardo|Emanuele|Enrico"
        "|Federico|Ferdinando|Filippo|Francesco|Giorgio|Giovanni|Giulio|Gregorio|Guglielmo|Innocenzo|Leone|Luigi"
        "|Napoleone|Nicola|Paolo|Pietro|Pio|Ramses|Riccardo|Sisto|Umberto|Urbano"
        "|faraone|sultano|zar|duca|principe|Alfonso|Amedeo|Antioco|Ciro|Corrado|Costantino|Dario|Giacomo|Giuseppe"
        "|Giustiniano|Ivan|Leopoldo|Lodovico|Ludovico|Maometto|Massimiliano|Ottone|Ruggero|Serse|Teodosio|Tolomeo",
        queens="regina|Caterina|Elisabetta|Giovanna|Isabella|Maria",
    ),
)


class Italian(Romance):
    locale = _LOCALE
    ordinal_marks = "º .º o=masculine; ª .ª a=feminine"
    first_of_month = "primo"
    articles = ("il|al|del|nel|dal|sul|un|l'|dell'|nell'|all'", "la|alla|della|nella|dalla")
    last_ordinal_ruler = 39
    common_fractions = "1/2=mezzo"

    def first_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"\b[Ss]ec\. (?<n>{roman.SMALL}){END}",
                lambda m: "secolo " + self.ordinal(roman.value(m["n"]), "masculine"),
                r"ec\. [IVX]",
            ),
            Rule(
                rf"{START}{roman.SMALL}(?=(?:(?: e(?: il)? |[-–]){roman.SMALL})? (?:secol[oi]|millennio|sec\.))"
                r"(?<!\bI(?= secoli))",
                lambda m: self.ordinal(roman.value(m[0]), "masculine"),
                r"[IVX] (?:sec|mill)",
            ),
            Rule(
                rf"(?<=\b(?i:titolo|capo|libro|canto|atto|secolo) ){roman.SMALL}{roman.ENDS}(?<!\bI(?= \p{{Lu}}))",
                lambda m: self.ordinal(roman.value(m[0]), "masculine"),
                r"[oO] [IVX]",
            ),
            Rule(r"(?<=\p{Ll} )N\.(?= \d)", "numero", r"N\. \d"),
            # A law is cited by its number and year: l. 241/1990.
            Rule(rf"\b[Ll]\.(?= (?:n\. )?\d+/{YEAR})", "legge", DIGIT, r"\d/\d{4}"),
            Rule(rf"(?<=(?i:\ufffc|legge|decreto|lgs\.|\bn\.) \d+)/(?={YEAR}{END})", "del", DIGIT, r"\d/\d{4}"),
            Rule(r"\bL\. (?<n>\d{1,3}(?:\.\d{3})+)(?![,.]?\d)", lambda m: self.count(m["n"], "♀lira|lire"), r"L\. \d"),
            Rule(rf"{START}(?<n>[1-9]\d{{1,2}})-?(?<end>esim[oaie]|enn[ei]){END}", self._suffixed, r"\d-?e[sn]"),
            *super().first_rules(),
        ]

    def late_rules(self) -> list[Rule]:
        # With no "da" before it, a range has no "a": due tre giorni.
        loose = Rule(r"(?<=(?<!(?i:\bda\w*) |[\d.,])\d\d?)[-–](?=\d\d? \p{Ll}{3,}[ie]\b)", " ", DIGIT, r"\d[-–]\d")
        titles = Rule(r"(?<=\b[Ll]'|\bdell'|^|, )[Oo]n\.(?= \p{Lu})", "onorevole", r"n\. ")
        years = Rule(rf"(?<=(?<!(?i:\bda\w*) |[\d.,]){YEAR})[-–](?={YEAR}{END})", " ", DIGIT, r"\d{4}[-–]")
        return [loose, years, titles, *super().late_rules()]

    def cardinal(self, number: int, style: str = "") -> str:
        # Only 1 agrees with its noun; a last "tre" is stressed.
        words = super().cardinal(number, "" if number != 1 and style.startswith("cardinal") else style)
        return regex.sub(r"(?<=\w)tre\b", "tré", words.replace("trémila", "tremila"))

    def style_before(self, after: str) -> str:
        style = super().style_before(after)
        return "" if style == self.locale.masculine and regex.match(" (?:s[^aeiou]|z|gn|ps)", after) else style  # uno

    def _suffixed(self, match: Match) -> str:
        """45esimo, 53enne."""
        words = self.cardinal(int(match["n"])).replace("é", "e")
        return (words if words.endswith(("tre", "sei")) else words[:-1]) + match["end"]

    def denominator(self, bottom: int) -> str | None:
        one = self.ordinal(bottom, "masculine")
        return f"{one}|{one[:-1]}i"
