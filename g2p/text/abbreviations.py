"""Words after which a full stop may not end the sentence, by language. All are written without their last stop."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Abbreviations:
    leading: frozenset[str]  # stand before a name, so a capital after them proves nothing: Dr. Oak
    trailing: frozenset[str]  # end the sentence if a capital follows: etc. In lower case, for any case
    numbering: frozenset[str]  # are abbreviations only before a number: No. 5
    openers: frozenset[str]  # words that start sentences and are not names
    measures: frozenset[str]  # are like `leading` after a number: 2 Tbsp. Dijon. In lower case, for any case


# Languages that write an ordinal, or a date's fields, as a number and a stop.
DOTTED_NUMBERS = frozenset(
    {"cs", "da", "de", "et", "fi", "hr", "hu", "is", "ko", "lv", "nb", "no", "pl", "sk", "sl", "sr", "tr"}
)

# What a German ordinal is known by when no article comes before it: a month, or a noun that is often numbered.
GERMAN_COUNTED = (
    r"(?i:Jan(?:uar)?|Feb(?:r|ruar)?|Mär|März|Mrz|Apr(?:il)?|Mai|Juni?|Juli?|Aug(?:ust)?|Sept?|September|Okt(?:ober)?"
    r"|Nov(?:ember)?|Dez(?:ember)?)|Advent|Akt|Auflage|Bundesliga|Etage|Geburtstag|Jahrestag|Jahrhunderts?|Jh|Jubiläum"
    r"|Kapitel|Klasse|Liga|Mal|Minute|OG|Platz|Preis|Quartal|Runde|Semester|Spieltag|Stock|Weltkriegs?"
)
# The words that mark "3." as an ordinal, and the ending that each gives it.
_WEAK = "der die das jede jeder jedes diese dieses ihre seine meine deine unsere eine ins ans aufs"
_OBLIQUE = (
    "am beim dem den des im vom zum zur ihrem seinem meinem ihren seinen meinen ihrer seiner meiner jeden jedem "
    "einen einem einer"
)
_STRONG = dict.fromkeys(["ein", "mein", "dein", "sein", "ihr", "unser"], "r")
GERMAN_ARTICLES = dict.fromkeys(_WEAK.split(), "") | dict.fromkeys(_OBLIQUE.split(), "n") | _STRONG

_TABLE = {
    "": ("Dr Mr Mrs Ms Prof St vs", "etc", "Rs", "", ""),
    "en": (
        "Adm Capt Cmdr Col Cpl Fr Ft Gen Gov Hon Lt Maj Messrs Mt Mx Pres Rep Rev Sen Sgt DR MR MRS dr mr mrs cf v viz "
        "Asst Atty Brig Det Insp Mme Mlle Msgr Pvt Supt PROF prof Wm Geo Thos Chas",
        "apt assn assoc ave blvd bldg bros co corp ct dept esq inc jr ln ltd ph.d rd sr st univ al approx appt avg "
        "est excl incl ft govt hr hrs hwy lb lbs mi min mins misc oz sec secs sq tbsp tsp yd yr yrs wk wks mo mos esp "
        "natl intl mgr acct attn ibid resp temp qty eds cit viz mfg pkg attys twp assy incr decr abbr "
        "ariz calif colo conn fla neb nev okla tenn wis wyo minn mich mont kan hosp lic "
        "jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thur thurs fri",
        "No Nos Art Ch Chap Eq Fig Figs Ref Sat Sun Tel Vol Vols Ext Ste Rm Op Max ca ch chap eq ext fig figs max nos "
        "para pg pp ref tel vol vols NO op Sec Pt fl",
        "A After All Also An And As At But For He Her His How However I If In It Its My No Now On Our She So That The "
        "Their Then There These They This Those We What When Where Who Why Yes Yet You Your "
        "Although Because Before Both Even Everyone Here Later Meanwhile Most Nobody Once Since Some Still Today While "
        "Add Bake Did Do Does Is Mix Please Serve Stir",
        "c doz env gal lb lg lge med oz pkg pkgs pt qt sm t tbs tbsp tsp",
    ),
    "de": (
        "Fr Hr Hrn bzw ca evtl ggf inkl sog vgl zzgl z d u v n Mio Mrd Ca Dipl Ing bspw bzgl exkl geb "
        "gem max mind lt Fa med jur phil rer nat ehem",
        "jh jhd str usw chr std min sek tsd jan feb febr mär mrz apr jun jul aug sep sept okt nov dez",
        "Abb Abs Art Bd Kap Nr Tel Mo Di Mi Do Sa",
        "Aber Am Auch Da Danach Dann Das Der Die Doch Ein Eine Er Es Ich Im In Nach Sie So Und Was Wie Wir",
        "el tl pck msp",
    ),
    "es": (
        "Av Avda Dra Dña Ing Lic Sr Sra Sras Sres Srta Sta Sto EE ej sr sra srta dr dra "
        "Profa Gral Excmo Mtro Mtra Arq Pdte",
        "al col uu ud uds vd aprox cía dpto mill hab ene feb abr jun jul ago sep sept oct nov "
        "dic lun mié jue vie vier sáb dom",
        "art ca cap núm pág págs pp tel Art Cap Núm Pág Tel ext mar may vol",
        "El Es La Los Pero Y",
        "cda cdas cdta cdtas",
    ),
    "fr": (
        "MM Me Mgr Mlle Mme Pr Ste av bd cf ex",
        "apr env hab arr janv févr fév avr juil juill oct nov déc lun ven sam dim",
        "art chap tél vol Tél Art sept mar mer pp th",
        "Elle Il Ils Je La Le Les Mais Nous",
        "cuil cuill",
    ),
    "it": (
        "Avv Dott Ing Sig Sigg avv dott ing prof sig es Arch On on arch sen rag geom cfr v Lgs lgs D.Lgs d.lgs",
        "al ecc gen feb apr mag giu lug ott nov dic lun mer gio ven sab dom",
        "art cap pag pagg tel Tel Art mar ago set sett vol sec pp",
        "Il Io La Lei Lui Ma Poi",
        "",
    ),
    "pt": (
        "Av Dra Eng Exma Exmo Profa Sr Sra Srta Sta ex sr sra dr dra",
        "ltda aprox jan fev abr jun jul ago nov seg qua qui sáb",
        "art cap pág tel Tel Art séc apto mar mai set out dez vol",
        "Ela Ele Eu Mas O Os",
        "col xíc",
    ),
    "nl": ("bijv dhr dr drs ir mevr mr prof", "enz ca", "blz nr", "De Het Hij Ik Zij", ""),
    "cs": ("např tzv tj doc Ing ing mgr Mgr prof sv ul", "atd apod mil mld tis hod", "str tel", "Ale Je To", ""),
    "da": ("f.eks bl.a dvs hr ca", "osv mio mia kr", "kl nr", "Det Han Hun Jeg", ""),
    "nb": ("f.eks bl.a dvs ca", "osv mill kr", "kl nr", "Det Han Hun Jeg", ""),
    "sv": ("t.ex bl.a dvs ca", "osv", "kl nr", "Det Han Hon Jag", ""),
    "uk": ("ім проф вул див напр", "тис млн млрд грн рр", "рис стор тел", "Ми Але Він Вона Це", ""),
    "pl": (
        "dr prof ul al mgr inż np tzw św m.in tj ks gen",
        "itd itp tys godz zł",
        "nr str tel ok",
        "Ale Nie On Ona To",
        "",
    ),
    "ru": ("им проф ул см напр акад", "гг др руб тыс млн млрд коп", "рис стр тел", "Мы Но Он Она Это", ""),
    "tr": ("Av Doç Sn", "vb cad sok", "No Tel", "Ama Ben Bu O", ""),
    "vi": ("BS GS PGS TP TS ThS Tp", "v.v", "", "", ""),
    # Scripts without capitals list their initials.
    "hi": (
        "डॉ प्रो पं इं कु स्व कि.मी कि.ग्रा मी ए बी सी डी ई एफ एफ़ एच जे के एल एम एन ओ पी क्यू आर एस टी वी यू डब्ल्यू एक्स वाई जेड ज़ेड पू",
        "रु",
        "",
        "",
        "",
    ),
    "ar": ("د أ ب ت ج ر ف ك ل", "", "", "", ""),
}


def abbreviations(language: str) -> Abbreviations:
    """For a bare language code, such as "en"."""
    own = _TABLE.get(language, ("",) * 5)
    return Abbreviations(*(frozenset(f"{a} {b}".split()) for a, b in zip(_TABLE[""], own, strict=True)))
