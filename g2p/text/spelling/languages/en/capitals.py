"""English words in capitals, which may be shouted, spelled, or said as a word; and sounds that have no vowel."""

from functools import partial

from mlx_engines.g2p.text.spelling import prose
from mlx_engines.g2p.text.spelling.locale import table
from mlx_engines.g2p.text.spelling.patterns import END, START, after_match, before_match, follows
from mlx_engines.g2p.text.spelling.rules import Match, Rule, compiled

# In capitals, these are still only words.
_EVERYDAY = (
    "ALL AN AND ANY ARE AS AT BE BEEN BUT BY CAN CAN'T COME DID DO DOES DON'T FOR FROM GET GO HAD HAS HAVE HE HELP HER "
    "HERE HIM HIS HOW I'LL I'M IF IS IT'S LET MUST MY NEVER NO NOT NOW OF OFF ON ONE ONLY OUR OUT SHE SO STOP THAT THE "
    "THEM THEY THIS TO TOO UP VERY WAS WE WERE WHAT WHEN WHY WILL WITH WON'T YES YOU YOUR"
)
_SAID_AS_WORDS = table(
    "RAM=ram; ROM=rom; PIN=pin; SIM=sim; LAN=lan; GIF=gif; ZIP=zip; DOS=doss; BIOS=bios; RAID=raid; AIDS=aids;"
    "SARS=sars; SWAT=swat; CAD=cad; VRAM=V ram; DRAM=D ram; JPEG=jay peg; MPEG=em peg; OLED=oh led; CAPTCHA=captcha;"
    "NASA=Nasa; NATO=Nato; FIFA=Fifa; OPEC=Opec; UNESCO=Unesco; UNICEF=Unicef; NASDAQ=Nasdaq; NASCAR=Nascar;"
    "ASCII=Ascii; CUDA=Cuda; IKEA=Ikea; OSHA=Osha; FEMA=Feema"
)
# Said as letters, though they look like words.
_SAID_AS_LETTERS = (
    "AARP ACLU ADA AKA AMA ASL AWS CLI COO DEA DOE DUI EKG EMT ENT EOD EPA EPS ER ESA ETA ETF EV FAQ ICU IDE IMF IOC "
    "IOT IOU IPO IQ IRA ISS IV LED NYU OTP PA POV ROI SAT SEO SOP SOS UAE UAV UPS UX WHO"
)
_ALSO_WORDS = ("DOE", "LED", "SAT", "SOP", "UPS", "WHO")
# Every engine spells these while they stay in capitals.
_INITIALS = "AI API ATM BBC CEO CIA CPU DNA EU FBI FDA GPU HIV ID IRS OK UFO UK UN URL USA USB VIP"
_SOUNDS = {
    "h+m+": "hmm",
    "m+-?h+m+": "um-hum",
    "m{3,}": "hmm",
    "h+m+p+[hf]+": "humph",
    "br{2,}": "burr",
    "gr{2,}": "gurr",
    "ps{2,}t": "psst",
    "pf{2,}t?": "puh",
}


def rules() -> list[Rule]:
    return [
        *(
            Rule(
                rf"{START}(?!HM|MMM\b|PSST)(?i:{sound}){END}",
                partial(prose.in_case, word),
                r"(?i)\b[b-df-hj-np-tv-z]{2,}\b",
            )
            for sound, word in _SOUNDS.items()
        ),
        Rule(prose.CAPITALS, _capitals, prose.HAS_CAPITALS),
        Rule(rf"{START}(?<word>[A-Z]{{2,4}})s{END}", _plural, prose.HAS_CAPITALS),
    ]


def in_letters(word: str) -> str:
    """Before another letter, "A" would be read as the article."""
    return ("." if "A" in word[:-1] else " ").join(word)


def _plural(match: Match) -> str | None:
    word = match["word"]
    if word in _SAID_AS_LETTERS.split():
        return f"{in_letters(word)}'s"
    return f"{_SAID_AS_WORDS[word]}s" if word in _SAID_AS_WORDS else None


def _capitals(match: Match) -> str | None:
    word = match[0]
    before, after = prose.capitals_around(match)
    is_shouted = bool(before or after) and any(map(_is_plain_word, (*before, word, *after)))
    after_article = follows("the", match)
    if word in _SAID_AS_LETTERS.split():
        asks = word == "WHO" and match.string.rstrip("\"'!").endswith("?") and not before_match(match).strip("\"' ")
        is_word = word in _ALSO_WORDS and (is_shouted or asks) and not after_article
        return prose.in_lower_case(match) if is_word else in_letters(word)
    if word in _SAID_AS_WORDS:
        return _SAID_AS_WORDS[word]
    if (word in ("AD", "BCE") and compiled(r"(?r)\ufffc $").search(before_match(match))) or (
        word == "AD" and after_match(match).startswith(" \ufffc")
    ):
        return in_letters(word)
    is_in_a_name = before_match(match).endswith("\ufffc") or after_match(match).startswith("\ufffc")  # AT&T, NO2
    if is_in_a_name or word in _INITIALS.split() or not prose.has_vowel(word):
        return None
    if word == "US" and (after_article or follows("in|a", match) or not before):
        return None
    if word == "IT" and (follows("the|an|our|your", match) or after[:1] in (["DEPARTMENT"], ["SUPPORT"], ["SERVICES"])):
        return None
    if len(word) == 3 and not any(other in _EVERYDAY.split() for other in (*before, word, *after)):
        return None  # among long words alone, it may be an acronym
    is_stressed = word in _EVERYDAY.split() and not (len(word) == 2 and before_match(match).endswith((", ", "\ufffc")))
    return prose.in_lower_case(match) if is_shouted or is_stressed else None


def _is_plain_word(word: str) -> bool:
    """One that no acronym is likely to be."""
    is_long = len(word) > 4 and word not in _SAID_AS_WORDS
    return word in _EVERYDAY.split() or (
        is_long and bool(compiled(r"\w*[AEIOU]\w*(?:ED|ING|LY|S|ION|ER|E)").fullmatch(word))
    )
