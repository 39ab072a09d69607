"""Spanish."""

import unicodedata

import regex

from mlx_engines.g2p.text.spelling import roman
from mlx_engines.g2p.text.spelling.languages.romance import Romance
from mlx_engines.g2p.text.spelling.locale import Cues, Locale
from mlx_engines.g2p.text.spelling.patterns import END, START, after_match, is_near
from mlx_engines.g2p.text.spelling.rules import DIGIT, Match, Rule, compiled

_LOCALE = Locale(
    words="point=coma; dot=punto; minus −=menos; to ratio →=a; and last &=y; slash=barra; +=más; ==igual a; × *=por;"
    "÷=entre; <=menor que; >=mayor que; <= ≤=menor o igual que; >= ≥=mayor o igual que; != ≠=distinto de;"
    "±=más o menos; about ≈=aproximadamente; @=arroba; №=número; §=sección; ^=elevado a; power-2=al cuadrado;"
    "power-3=al cubo; √=raíz cuadrada de; ∛=raíz cúbica de; ∞=infinito; ∑=suma de; ∫=integral de; with=con; of=de;"
    "dash=guion; underscore=guion bajo; colon=dos puntos; page=página; times=veces;"
    "backslash=barra invertida; tilde=virgulilla",
    units="%=por ciento; ‰=por mil; °=grado(s); °C ºC °␣C °␣c º␣C=grado(s) Celsius; °F ºF °␣F=grado(s) Fahrenheit;"
    "K °K °␣K °␣k=kelvin;"
    "km=kilómetro(s); m=metro(s); cm=centímetro(s); mm=milímetro(s); μm=micrómetro(s); nm=nanómetro(s);"
    "ft=pie(s); mph=♀milla(s) por hora; kg=kilogramo(s); g gr=gramo(s); mg=miligramo(s); t=♀tonelada(s);"
    "lb=♀libra(s); oz=♀onza(s); l L=litro(s); ml mL=mililitro(s); cl=centilitro(s); h hs hrs=♀hora(s);"
    "min=minuto(s); s seg=segundo(s); KB kB=kilobyte(s); MB=megabyte(s); GB=gigabyte(s); TB=terabyte(s);"
    "Mbps=megabit(s) por segundo; W w=vatio(s); Wh=vatio(s) hora; V v=voltio(s); A=amperio(s); Ah=amperio(s) hora;"
    "Hz=hercio(s); Pa=pascal(es); cal=♀caloría(s); dB=decibelio(s); rpm=♀revolución por minuto|revoluciones por minuto;"
    "cda cdas=♀cucharada(s); cdta cdtas=♀cucharadita(s); ²={} cuadrado(s); ³={} cúbico(s)",
    prefixes="kilo mega giga tera mili micro nano",
    currencies="$ US$ USD=dólar|dólares/centavo(s); € EUR=euro(s)/céntimo(s); £ GBP=♀libra(s)/penique(s);"
    "¥ JPY=yen|yenes; CNY=yuan|yuanes; MXN MX$ Mex$ mex$ ARS COP CLP ₱=peso(s)/centavo(s); CHF=franco(s) suizo(s);"
    "ptas=♀peseta(s); GTQ=quetzal|quetzales; HNL=lempira(s); NIO=córdoba(s); PAB=balboa(s);"
    "R$ BRL=real|reales/centavo(s); S/ PEN=sol|soles/céntimo(s); ₽=rublo(s); ₺=♀lira(s); ₹ INR Rs rs=♀rupia(s);"
    "₩ KRW=won|wones; ¢=centavo(s); kr=♀corona(s); BOB=boliviano(s); CRC=colón|colones; PYG=guaraní|guaraníes;"
    "UYU DOP=peso(s)/centavo(s); VES=bolívar|bolívares; CAD=dólar canadiense|dólares canadienses;"
    "AUD=dólar australiano|dólares australianos; HKD=dólar de Hong Kong|dólares de Hong Kong;"
    "TTD=dólar de Trinidad y Tobago|dólares de Trinidad y Tobago",
    date="{day} de {month}|{day} de {month} de {year}",
    time="{h}|{h} y {m}|{hours} {minutes} y {seconds}",
    fraction="{0} sobre {1}",
    rating="{0} sobre {1}",
    months="enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    weekdays="lunes martes miércoles jueves viernes sábado domingo",
    decimal=",",
    masculine="cardinal-masculine",
    feminine="cardinal-feminine",
    feminine_nouns=r"(?!(?:día|mapa|planeta|idioma|problema|programa|sistema|tema|clima|poema)s?$)"
    r".*(?:as?|[cs]i[oó]n(?:es)?|dad(?:es)?)|vez|veces|(?:mujer|flor|ley)(?:es)?"
    r"|(?:noche|parte|calle|clase|foto|mano|moto|especie|llave|torre|frase|fuente)s?",
    not_nouns="ó a al ahora antes como con de del desde después e el en entre es era "
    "está fue hasta la las los más menos "
    "no o para pero por que se si sin sobre son tras u un una y ya",
    scales="mil=mil; millón=millón; millones M=millones; mil␣millones=mil millones; billones=billones",
    of="de ",
    per="{} por {}",
    abbreviations="Sr.=señor; Sra.=señora; Srta.=señorita; Sres.=señores; Dr.=doctor; Dra.=doctora; Dña.=doña;"
    "Prof.=profesor; Lic.=licenciado; Ing.=ingeniero; Ud. Vd.=usted; Uds.=ustedes; etc.=etcétera;"
    "p.␣ej.=por ejemplo; EE.␣UU. EE.UU. EE.UU E.E.U.U. E.E.UU. E.E.UU EEUU=Estados Unidos;"
    "n.º n.° nº n° núm.=número; pág.=página; págs.=páginas;"
    "aprox.=aproximadamente; tel.=teléfono; ext.=extensión; art.=artículo; cap.=capítulo; Av. Avda.=avenida;"
    "24/7=veinticuatro siete; ca.=circa; Dª D.ª=doña;"
    "Gral.=general; Cía.=compañía; mill.=millones; Sto.=santo; Arq.=arquitecto; Profa.=profesora;"
    "C/=calle; dpto.=departamento; Sta.=santa; a.␣C. a.C. a.␣c.=antes de Cristo; d.␣C. d.C. d.␣c.=después de Cristo",
    cues=Cues(
        dialling=r"llam\w+|marc\w+|marqu\w+|teléfono|tel|tfno|fax|whatsapp|(?:móvil|celular)(?=:| es \d{6})",
        codes=r"código|clave|contraseña|PIN|NIP|C\.?P|DNI|extensión|ext|termina(?:da|do)? en",
        references=r"número|n\.?º|pedido|cuenta|factura|reserva|referencia|pasaporte|tarjeta|expediente|folio",
        fillers="es|era|al|el|postal|de|acceso|seguridad|verificación|número|nº|secreto|emergencias|nuevo",
        copulas="es|era",
        counted=r" (?:\p{Ll}+s|de \p{Ll}+s)\b",
        phone=r"[6-9]\d{8}|\d{10}",
        duration=r"dur[aó](?!nte)|tard[óa]\b|tiempo|récord|vuelta|canción|vídeo|video|maratón|carrera",
        clock="las?",
        ratio=r"escala|proporción",
        rating=r"nota|punt[ou]|calific|valora|estrella|reseña|le (?:doy|di)|sac[óoé]|página|paso",
        date="el|del|al|día|hasta|desde|fecha",
        numbered=r"siglos?|s\.|capítulo|tomo|volumen|parte|acto|escena|libro|título|fase|tipo|nivel|artículo|año"
        r"|siglos [IVX]+ (?:y|al?)",
        rulers="rey|papa|emperador|zar|Alejandro|Alfonso|Benedicto|Carlos|Clemente|Eduardo|Enrique|Federico|Felipe"
        "|Fernando|Francisco|Gregorio|Guillermo|Jaime|Jorge|José|Juan|León|Luis|Moctezuma|Napoleón|Nicolás|Pablo|Pedro"
        "|Pío|Ramsés|Ricardo|Sancho|Urbano",
        queens="reina|Ana|Catalina|Cleopatra|Isabel|Juana|Margarita|María",
    ),
)
_HEAT = "temperatura|calor|calenta|frío|clima|máxima|mínima|debajo de|encima de|nevera"


class Spanish(Romance):
    locale = _LOCALE
    ordinal_marks = (
        "º .º o ro ero do to mo vo no=masculine; ª .ª a ra era da ta ma va na=feminine; er .er=masculine-adjective;"
        "ros dos tos=masculine-plural; ras das tas=feminine-plural"
    )
    first_of_month = "primero"
    articles = ("el|del|al|un", "la|una")
    common_fractions = "1/2=medio"
    after_time = rf"(?: ?(?:h|hs|hrs){END})?"

    def __init__(self, language: str, region: str) -> None:
        super().__init__(language, region)
        if self.decimal == ".":
            self.words["point"] = self.words["dot"]
        if region in ("AR", "CL", "CO", "MX", "UY"):
            self.currencies["$"] = self.currencies["MXN"]

    def first_rules(self) -> list[Rule]:
        clock = r"(?<h>1[0-2]|0?[1-9])(?:[:.](?<m>[0-5]\d))?"
        return [
            Rule(
                rf"{START}(?<!\d[.,:]){clock} ?(?i:(?<half>[ap])(?:\. ?m\.?|m)){END}", self._twelve_hour, DIGIT, "[mM]"
            ),
            Rule(rf"\b[Ss]\.(?= ?{roman.SMALL}{END})", "siglo", r"\b[Ss]\. ?[IVX]"),
            Rule(r"(?<=^|\b(?:de|por|con|a|y|que) |, )D\.(?= \p{Lu}\p{Ll})", "don", r"D\. "),
            # With a space it may be a flat's floor and door: 2º C.
            Rule(
                rf"{START}(?<![-−])(?<n>{self.number_pattern}) ?º C{END}",
                self._degrees,
                "º C",
            ),
            *super().first_rules(),
        ]

    def cardinal(self, number: int, style: str = "") -> str:
        words = super().cardinal(number, style)
        return (
            regex.sub(r"ientos(?=.* mil\b)(?!.* millones)", "ientas", words) if style == self.locale.feminine else words
        )

    def ordinal(self, number: int, kind: str, match: Match | None = None) -> str:
        before_noun = match and kind == "masculine" and compiled(r" (\p{L}+)").match(after_match(match))
        if before_noun and before_noun[1] not in self.locale.not_nouns.split():
            kind = "masculine-adjective"  # tercer piso
        return super().ordinal(number, kind)

    def denominator(self, bottom: int) -> str | None:
        if bottom == 3:
            return "tercio(s)"
        if bottom <= 10 or bottom in range(100, 1001, 100) or bottom in range(2000, 10001, 1000):
            return self.ordinal(bottom, "masculine").replace(" ", "") + "(s)"
        if bottom > 100:
            return None
        stem = unicodedata.normalize("NFD", self.cardinal(bottom)).replace("\u0301", "").replace(" y ", "i")
        return stem.removesuffix("a").replace("iuno", "iun") + "avo(s)"

    def _degrees(self, match: Match) -> str | None:
        is_floor = match["n"].isdigit() and int(match["n"]) <= 12 and not is_near(_HEAT, match)
        return None if is_floor else self.count(match["n"], self.units["°C"])

    def _twelve_hour(self, match: Match) -> str:
        hour = int(match["h"])
        if match["half"] in "aA":
            part = "de la noche" if hour == 12 else "de la mañana"
        else:
            part = "del mediodía" if hour == 12 else "de la tarde" if hour < 8 else "de la noche"
        return f"{self.time(hour, int(match['m'] or 0))} {part}"
