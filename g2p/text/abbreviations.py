"""Words after which a full stop may not end the sentence, by language. All are written without their last stop."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Abbreviations:
    leading: frozenset[str]  # stand before a name, so a capital after them proves nothing: Dr. Oak
    trailing: frozenset[str]  # end the sentence if a capital follows: etc.
    numbering: frozenset[str]  # are abbreviations only before a number: No. 5
    openers: frozenset[str]  # words that start sentences and are not names


# Languages that write an ordinal, or a date's fields, as a number and a stop.
DOTTED_NUMBERS = frozenset(
    {"cs", "da", "de", "et", "fi", "hr", "hu", "is", "ko", "lv", "nb", "no", "pl", "sk", "sl", "sr", "tr"}
)

GERMAN_MONTHS = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"
# The words that mark "3." as an ordinal, and the ending that each gives it.
GERMAN_ARTICLES = dict.fromkeys(["der", "die", "das", "jede", "ihre", "seine", "meine"], "") | dict.fromkeys(
    [
        "am",
        "beim",
        "dem",
        "den",
        "des",
        "im",
        "vom",
        "zum",
        "zur",
        "ihrem",
        "seinem",
        "meinem",
        "ihren",
        "seinen",
        "jeden",
    ],
    "n",
)

_TABLE = {
    "": ("Dr Mr Mrs Ms Prof St vs", "etc", "", ""),
    "en": (
        "Adm Capt Cmdr Col Cpl Fr Ft Gen Gov Hon Lt Maj Messrs Mt Mx Pres Rep Rev Sen Sgt DR MR MRS dr mr mrs cf v viz",
        "Apt Assn Ave Blvd Bros Co Corp Dept Esq Inc Jr Ln Ltd Ph.D Rd Sr Univ a.m p.m A.M P.M al approx Approx dept "
        "est ft govt hr hrs lb lbs mi min mins misc oz sec sq tbsp tsp yd yr yrs "
        "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Mon Tue Tues Wed Thu Thur Thurs Fri",
        "No Nos Art Ch Eq Fig Figs Sec Sat Sun Tel Vol ca ch eq ext fig pp tel vol",
        "A After All Also An And As At But For He Her His How However I If In It Its My No Now On Our She So That The "
        "Their Then There These They This Those We What When Where Who Why Yes Yet You Your",
    ),
    "de": (
        "Fr Hr Hrn bzw ca evtl ggf inkl sog vgl zzgl z d u Mio Mrd",
        "Jh Str usw Jan Feb Aug Sept Okt Nov Dez",
        "Abb Abs Art Bd Kap Nr Tel",
        "Aber Das Dann Der Die Ein Eine Er Es Ich Sie Und Wir",
    ),
    "es": (
        "Av Avda Dra Dña Ing Lic Sr Sra Sras Sres Srta Sta EE ej",
        "UU Ud Uds Vd aprox",
        "art cap núm pág tel",
        "El Es La Los Pero Y",
    ),
    "fr": (
        "MM Me Mgr Mlle Mme Pr Ste av bd cf ex",
        "apr env",
        "art chap tél vol",
        "Elle Il Ils Je La Le Les Mais Nous",
    ),
    "it": ("Avv Dott Ing Sig Sigg avv dott ing prof sig es", "ecc", "art cap pag tel", "Il Io La Lei Lui Ma Poi"),
    "pt": ("Av Dra Eng Profa Sr Sra Srta Sta ex", "Ltda aprox", "art cap pág tel", "Ela Ele Eu Mas O Os"),
    "nl": ("bijv dhr dr drs ir mevr mr prof", "enz", "blz nr", "De Het Hij Ik Zij"),
    "ru": ("им проф ул см", "гг др руб тыс", "рис стр", "Мы Но Он Она Это"),
    "vi": ("BS GS PGS TP TS ThS Tp", "v.v", "", ""),
    "hi": ("डॉ प्रो पं", "रु", "", ""),
    "ar": ("د أ", "", "", ""),
}


def abbreviations(language: str) -> Abbreviations:
    """For a bare language code, such as "en"."""
    own = _TABLE.get(language, ("", "", "", ""))
    return Abbreviations(*(frozenset(f"{a} {b}".split()) for a, b in zip(_TABLE[""], own, strict=True)))
