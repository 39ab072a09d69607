"""French."""

from mlx_engines.g2p.text.spelling import roman
from mlx_engines.g2p.text.spelling.languages.romance import Romance
from mlx_engines.g2p.text.spelling.locale import Cues, Locale
from mlx_engines.g2p.text.spelling.patterns import END, START
from mlx_engines.g2p.text.spelling.rules import Match, Rule

_LOCALE = Locale(
    words="point=virgule; dot=point; minus −=moins; to ratio=à; →=vers; and last with &=et; slash=slash; +=plus;"
    "==égale; × *=fois; by=par; ÷=divisé par; <=inférieur à; >=supérieur à; <= ≤=inférieur ou égal à;"
    ">= ≥=supérieur ou égal à; != ≠=différent de; ±=plus ou moins; about ≈=environ; @=arobase; №=numéro;"
    "§=paragraphe; ^=puissance; power-2=au carré; power-3=au cube; √=racine carrée de; ∛=racine cubique de;"
    "∞=l'infini; ∑=somme de; ∫=intégrale de; dash=tiret; underscore=tiret bas; colon=deux-points; per-j=jour;"
    "page=page; times=fois",
    units="%=pour cent; ‰=pour mille; °=degré(s); °C ºC °␣C=degré(s) Celsius; °F=degré(s) Fahrenheit; K=kelvin(s);"
    "km=kilomètre(s); km/h=kilomètre(s)-heure; m=mètre(s); cm=centimètre(s); mm=millimètre(s); ha=hectare(s);"
    "kg=kilogramme(s); g=gramme(s); mg=milligramme(s); t=♀tonne(s); l L=litre(s); ml mL=millilitre(s);"
    "cl cL=centilitre(s); dl=décilitre(s); h=♀heure(s); min mn=♀minute(s); s sec=♀seconde(s); Ko ko=kilooctet(s);"
    "Mo=mégaoctet(s); Go=gigaoctet(s); To=téraoctet(s); MB=mégabyte(s); GB=gigabyte(s);"
    "Mbps=mégabit(s) par seconde; W w=watt(s); Wh=wattheure(s); V v=volt(s); A=ampère(s); Ah=ampère(s)-heure(s);"
    "Hz=hertz; Pa=pascal(s); cal=♀calorie(s); dB=décibel(s); c.␣à␣s. c.␣à␣soupe cuil.␣à␣soupe càs=♀cuillère(s) à soupe;"
    "c.␣à␣c. c.␣à␣café cuil.␣à␣café càc=♀cuillère(s) à café; ²={} carré(s); ³={} cube(s)",
    prefixes="kilo méga giga téra milli micro nano",
    currencies="$ US$ USD=dollar(s)/cent(s); € EUR euro euros=euro(s)/centime(s); £ GBP=♀livre(s)/penny|pence;"
    "¥ JPY=yen(s); CHF=franc(s)/centime(s); ₽=rouble(s); ₺=♀livre(s) turque(s); ₹ INR=♀roupie(s);"
    "₩ KRW=won(s); R$=réal|réaux",
    date="{day} {month}|{day} {month} {year}",
    time="{hours}|{hours} {m}|{hours} {minutes} et {seconds}",
    fraction="{0} sur {1}",
    rating="{0} sur {1}",
    months="janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    weekdays="lundi mardi mercredi jeudi vendredi samedi dimanche",
    decimal=",",
    masculine="cardinal-masculine",
    feminine="cardinal-feminine",
    feminine_nouns=r"(?:page|image|plage|lettre|fenêtre|rencontre|montre|table|crème|nuit|foi|voi|noi|maison|saison|main"
    r"|(?!(?:été|côté|comité|traité|musée|lycée|trophée|incendie|critère|caractère|frère|père|homme|livre|verre|groupe"
    r"|membre|nombre|exemple|compte|poste|site|texte|dimanche|pouce|cube|jaune|zeste|sucre|monde|mile|mille|titre|service"
    r"|élève|adulte|arbre|véhicule|domicile|risque|disque|signe|type|chiffre|modèle|module)s?$"
    r"|.*(?:age|isme|ège|ème|[bc]le|phone|tre|gramme|are|aire|ôme|ile)s?$).*(?:[st]ion|té|e))[sx]?",
    not_nouns="alors après dans depuis dès des les mais moins pas plus puis sans sous très vers",
    scales="million=million; millions M=millions; milliard=milliard; milliards Md Mds=milliards; k=mille",
    of="de ",
    per="{} par {}",
    abbreviations="M.=monsieur; MM.=messieurs; Mme Mme.=madame; Mmes=mesdames; Mlle Mlle.=mademoiselle;"
    "Mlles=mesdemoiselles; Dr Dr.=docteur; Pr Pr.=professeur; Mgr=monseigneur; St=saint; Ste=sainte; etc.=et cetera;"
    "p.␣ex.=par exemple; c.-à-d.=c'est-à-dire; n° N° nº=numéro; env.=environ; tél.=téléphone; art.=article;"
    "24h/24=vingt-quatre heures sur vingt-quatre; 7j/7=sept jours sur sept; arr.=arrondissement;"
    "Cie=compagnie; hab.=habitants; cf.=voir; th.=thermostat; chap.=chapitre; bd bd.=boulevard;"
    "av.␣J.-C.=avant Jésus-Christ; apr.␣J.-C.=après Jésus-Christ",
    cues=Cues(
        dialling=r"téléphone|tél|fax",  # an emergency number is a quantity here: le quinze, le cent douze
        codes=r"code(?! postal)|PIN|mot de passe|digicode|se terminant par",
        references=r"numéro|n°|commande|compte|facture|réservation|référence|dossier|passeport|carte",
        fillers="est|était|le|de|d'accès|secret|sécurité|vérification|confirmation|numéro|n°",
        copulas="est|était",
        counted=r" (?:\p{Ll}+[sx]|d(?:e |')\p{Ll}+s)\b",
        phone=r"(?!)",
        duration=r"dur[eé]|temps|record|chrono|chanson|vidéo|marathon|course",
        clock="à|vers",
        ratio=r"échelle|ratio\b",
        rating=r"not[eé]|eu\b|étoile|avis|score|obtenu|moyenne|page|étape",
        date="le|du|au",
        numbered=r"chapitre|tome|volume|partie|acte|scène|livre|titre|phase|type|niveau|article|an",
        rulers="roi|pape|empereur|Albert|Alexandre|Benoît|Charles|Édouard|François|Frédéric|Georges?|Guillaume|Henri"
        "|Jean|Léon|Léopold|Louis|Mohammed|Napoléon|Nicolas|Paul|Philippe|Pie|Pierre|Ramsès|Richard",
        queens="reine|Catherine|Élisabeth|Elizabeth|Isabelle|Marie",
    ),
)


class French(Romance):
    locale = _LOCALE
    ordinal_marks = (
        "er e ème eme ième è nd=masculine; re ère ere nde=feminine; ers es èmes=masculine-plural; res=feminine-plural"
    )
    first_of_month = "premier"
    last_ordinal_ruler = 1
    common_fractions = "1/2=un demi"

    def first_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"{START}(?<n>{roman.SMALL}|(?=[ivx]{{2}}\w+ (?:siècle|arr))(?i:{roman.SMALL}))"
                rf"(?<mark>(?<=\bI)(?:er|re|ère)|(?<!\bI)(?:e|ème|eme|è)){END}",
                lambda m: self.ordinal(roman.value(m["n"]), "feminine" if m["mark"].endswith("re") else "masculine"),
                r"\b(?:[IVX]+|[ivx]{2,})[eèr]",
            ),
            Rule(r"\bMe(?= \p{Lu}\p{Ll})", "maître", "Me "),
            Rule(r"\b[Vv]ol\.(?= \d)", "volume", r"ol\. \d"),
            Rule(r"\bav\.(?= (?:d[eu]s? |\p{Lu}\p{Ll}))", "avenue", r"av\. "),
            *super().first_rules(),
        ]

    def ordinal(self, number: int, kind: str, match: Match | None = None) -> str:
        return super().ordinal(number, kind).removeprefix("un " if number >= 10**6 else "")

    def postcode(self, text: str) -> str:
        """The department, then the rest."""
        rest = self.integer(text[2:]) if text[2] != "0" else f"{self.cardinal(0)} {self.integer(text[3:])}"
        return f"{self.integer(text[:2])} {rest}"

    def dialled(self, text: str) -> str:
        pairs = [text[i : i + 2] for i in range(0, len(text), 2)]
        return self.digits(text) if len(text) % 2 else ", ".join(map(self.integer, pairs))

    def denominator(self, bottom: int) -> str | None:
        return {3: "tiers", 4: "quart(s)"}.get(bottom) or self.ordinal(bottom, "masculine") + "(s)"

    def fraction(self, top: int, bottom: int, whole: str, after: str) -> str:
        words = super().fraction(top, bottom, whole, after)
        if (top, bottom) != (1, 2):
            return words
        is_feminine = after.startswith(" ♀") or self.style_before(after) == self.locale.feminine
        return words.replace("un demi", "demi" if whole else "une demi" if is_feminine else "un demi")

    def is_plural(self, amount: str) -> bool:
        return (self.parse(amount) or (amount,))[0] not in ("", "0", "1")

    def minute(self, minute: int) -> str:
        return self.cardinal(minute, self.locale.feminine)
