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
# A longer word is known by its spelling. These are too short for that.
_SHORT_WORDS = (
    "ACT ADD AGE AGO AH AID AIM AIR ALE ANN APP ARM ART ASH ASK ATE AYE BAD BAG BAN BAR BED BET BIG BIT BOX BOY BUS "
    "BUY BYE CAR CAT CRY CUT DAD DAY DIE DIG DOG DRY DUE EAR EAT EGG END EVE EW EYE FAR FAT FEE FEW FIT FIX FLY FOE "
    "FUN GAS GOD GOT GUN GUY HA HEY HI HIT HOT ICE ILL IN INK INN ITS JOB JOE JOY KEY "
    "KID LAW LAY LEE LEG LIE LOT LOW MAD "
    "MAN MAY ME MEN MOM NEW NOR ODD OH OIL OLD OR OW OWE OWN PAY PIE PRO PUT RAN RAW RED "
    "RUN SAD SAW SAY SEA SEE SET SHY "
    "SIR SIT SIX SKY SON SPY SUN TAX TEA TEN TIE TIP TOP TOY TRY TWO UGH UH UM USE VIA WAR WAY WET WIN WON WOW YET ZOO"
)
_ONSET = "(?:[BCFGP][LR]?|[DT][RW]?|[CSTWP]H|[ST]HR|S[CKLMNPTW]|S[CPT]R|SPL|SCH|S?QU|KN|WR|[HJKLMNRSVWYZ])"
_VOWEL = "(?:[AEO][AIUWY]|EE|OO|I[AEO]|U[AEI]|[AEIOUY])"
_CODA = (
    "(?:[LR]?[BCDFGKLMNPT]|[RSXZ]|[LNRT]?CH|[LNR]?TH|R?SH|CK|N[CDGKT]|M[BNP]|[CFPX]T|[NR]?ST|S[KMP]|GHT?|GN|FF|SS|ZZ)"
)
# Syllables that English could have, and no last A, I, O or U: DRINK and HUGE, but not ESPN or UCLA.
_SPELLED_AS_WORD = (
    rf"(?=.{{4,14}}$){_ONSET}?{_VOWEL}(?:(?:{_CODA}S?{_ONSET}?|{_ONSET}){_VOWEL}){{0,4}}{_CODA}?S?(?<![AIOU])"
)
_TAKES_US = (
    "LET GIVE GAVE TELL TOLD HELP SHOW JOIN CALL SAVE LEAVE LEFT MAKE MADE TAKE FOLLOW CONTACT TO FOR WITH OF IS"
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
    "GOP NIH NCAA IAEA POW HOA "
    "IOT IOU IPO IQ IRA ISS IV LED NYU OTP PA POV ROI SAT SEO SOP SOS UAE UAV UPS UX WHO"
)
_ALSO_WORDS = ("DOE", "LED", "SAT", "SOP", "UPS", "WHO")
# Every engine spells these while they stay in capitals.
_INITIALS = (
    "AAA ABC AC AI AMD API ASAP ATM BBC CEO CIA CIO CPU DNA EST EU FBI FDA GPU HIV ID "
    "IMO IP IRS ISP LA NYSE OCD OEM OK "
    "OS UFO UI UK UN URL USA USB UTC UV VIP"
)
# eSpeak tries to say these, though they are no words: "ap" for AP. Those shaped like RAG or PAC are often said so.
_NO_WORD = rf"(?!(?:AM|ERA|GUI|ECO|ISO|OPS|US|IT|[IVXLCDM]+)$)(?:[AEIOU][A-Z]{{1,2}}|(?=.{{2,3}}$){_ONSET}[AEIOU]+)"
_SOUNDS = {
    "h+m+": "hmm",
    "m+-?h+m+": "um-hum",
    "m{3,20}|mm(?=[.,!?…]|$)(?<=^\\W?mm)": "hmm",
    "ps+h+": "pish",
    "s{2,}h": "shush",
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
                rf"{START}(?!HM|MMM?\b|PSST|SSH\b|ssh\b)(?i:{sound}){END}",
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
    is_shouted = bool(before or after) and _is_prose([*before, word, *after])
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
    if word == "US" and after and before[0] not in _TAKES_US.split() and after[0] not in _EVERYDAY.split():
        return None  # AS US PRICES RISE
    if word == "IT" and (follows("the|an|our|your", match) or after[:1] in (["DEPARTMENT"], ["SUPPORT"], ["SERVICES"])):
        return None
    if word in _EVERYDAY.split() or word in _SHORT_WORDS.split():
        is_state = len(word) == 2 and not is_shouted and compiled(r"(?r)\p{Lu}\p{Ll}+, $").search(before_match(match))
        return None if is_state else prose.in_lower_case(match)
    if is_shouted and (len(word) != 3 or any(other in _EVERYDAY.split() for other in (*before, *after))):
        return prose.in_lower_case(match)
    return in_letters(word) if compiled(_NO_WORD).fullmatch(word) else None


def _is_prose(run: list[str]) -> bool:
    """Unlike a list of acronyms, of which one may happen to look like a word."""
    return any(word in _EVERYDAY.split() for word in run) or 2 * sum(map(_is_plain_word, run)) > len(run)


def _is_plain_word(word: str) -> bool:
    """One that no acronym is likely to be."""
    if word in _SAID_AS_WORDS or word in _INITIALS.split() or word in _SAID_AS_LETTERS.split():
        return False
    has_ending = len(word) > 4 and compiled(r"\w*[AEIOU]\w*(?:ED|ING|LY|S|ION|ER|E)").fullmatch(word)
    return (
        word in _EVERYDAY.split()
        or word in _SHORT_WORDS.split()
        or bool(has_ending or compiled(_SPELLED_AS_WORD).fullmatch(word))
    )
