"""What a text may hold besides words: sounds, and pronunciations in ARPAbet or pinyin."""

_SOUNDS = (
    "laughter",
    "sigh",
    "confirmation-en",
    "dissatisfaction-hnn",
    *(f"question-{sound}" for sound in ("en", "ah", "oh", "ei", "yi")),
    *(f"surprise-{sound}" for sound in ("ah", "oh", "wa", "yo")),
)
SOUNDS = tuple(f"[{name}]" for name in _SOUNDS)
SOUND = rf"\[(?:{'|'.join(_SOUNDS)})\]"

_PHONE = r"(?:(?:A[AEHOWY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]?|[CDHSTZ]H|JH|NG|[BDFGKLMNPRSTVWYZ])"
ARPABET = rf"{_PHONE}(?: {_PHONE})*"

_INITIAL = r"(?:[ZCS]H|[BPMFDTNLGKHJQXRZCSYW])"
_FINAL = r"(?:[IU]?AN?G?|U?[AE]I|I?AO|I?ONG|OU|[IUV]?E|ENG?|IN?G?|IU|U[ION]?|VA?N|V)"
SYLLABLE = rf"(?:{_INITIAL}{_FINAL}|[BPMFLWY]O|A[IO]|[AE]NG?|E[IR]|OU|[AEO])[1-5]"
# Only beside a Han character, and never of one letter: otherwise DE2 or A4 is a name whose digit is to be read.
_PINYIN = rf"(?<![A-Za-z])(?![AEO]\d)(?:{SYLLABLE} ?)*{SYLLABLE}(?![\d])"
_IN_CHINESE = rf"(?<=\p{{Han}}[ ，、]?){_PINYIN}|{_PINYIN}(?=[ ，、]?\p{{Han}})"

# For the front end, which must leave them as they are. Before a parenthesis, brackets are a Markdown link.
PATTERN = rf"(?:{SOUND}|\[{ARPABET}\])(?!\()|{_IN_CHINESE}"
