"""What is not a number: abbreviations, dashes, stammers, shouting and check marks."""

import unicodedata
from functools import partial

from mlx_engines.g2p.text.phrases import phrases
from mlx_engines.g2p.text.spelling.locale import table
from mlx_engines.g2p.text.spelling.patterns import END, LETTER, START, after_match, before_match
from mlx_engines.g2p.text.spelling.rules import TAKEN, Match, Rule, any_of, compiled
from mlx_engines.g2p.text.spelling.speller import Speller

HAS_CAPITALS = r"\p{Lu}{2}"
CAPITALS = rf"{START}\p{{Lu}}(?:\p{{Lu}}|'(?=\p{{Lu}}))++{END}"
_YES, _NO = "✅✔✓☑🗸", "❌✖✗✘❎☒🚫"
_CONSONANTS = "(?i:[b-df-hj-np-tv-zñçбвгджзклмнпрстфхцчшщ]{1,3})"
_VOWELS = "aeiouyаеёиоуыэюяіє"
# A letter that names a kind is no stammer.
_LETTER_NAMES = (
    r"(?i)b-(?:ball|boy|band)|c-(?:cl|corp|cell)|d-day|f-factor|g-gauge|m-mode|r-rat|s-(?:s[eh][ar]|spline)|t-t[eo][sp]"
)
_ENGLISH_ONSETS = table("c[eiy]=s; ch=ch; sh=sh; th=th; ph=f; kn=n; wr=r; who(?!a)=h; wh=w; q=kw")
_HUSH = {"en": "shush", "de": "still", "es": "chist", "fr": "chut", "it": "silenzio", "pt": "psiu"}
# Short words that show a run of capitals to be a sentence, and not names.
_EVERYDAY = {
    "de": "AUF AUS DAS DEM DEN DER DIE DU EIN ER ES ICH IHR IST JA MIT NEIN NICHT NIE SIE UND WAR WAS WIR ZU",
    "es": "AL CON DE DEL EL EN ES LA LAS LO LOS ME MI NO POR QUE QUÉ SE SÍ TE UN UNA YA YO",
    "fr": "AU CE DE DES DU EN EST ET IL JE LA LE LES NE NON OUI PAS QUE QUI TU UN UNE",
    "it": "CHE CON DI IL IO LA LE LO MA MI NO NON PER SI SÌ TU UN UNA",
    "pt": "COM DA DE DO ELA ELE EM EU NÃO NO OS POR QUE SE SIM UM UMA",
}


def abbreviation_rules(speller: Speller) -> list[Rule]:
    forms = table(speller.locale.abbreviations)
    if speller.language != "en":  # where too many are also words
        varied = {key: words for key, words in forms.items() if len(key) > 2 and "." in key and not key.isupper()}
        for key, words in varied.items():
            forms = {key[0].swapcase() + key[1:]: words} | forms
    pattern = rf"{START}(?<![/.{TAKEN}]){any_of(forms)}(?:(?<=\.)|{END})"
    return [Rule(pattern, lambda m: forms[m[0]], lambda text: any(form in text for form in forms))]


def rules(language: str) -> list[Rule]:
    said = phrases(language)
    mark = f"[{_YES}{_NO}]"
    found = [
        # Between words, some engines take a dash for a mere hyphen unless it has spaces around it.
        Rule(
            rf"(?<={LETTER}|[{TAKEN},.:;!?\"')])(?:(?:—+|-{{2,3}})(?=[\"'(]?(?:{LETTER}|{TAKEN}))| -{{1,3}} (?=\S))",
            lambda m: " — " if m[0][0] == " " or before_match(m)[-1] not in "\"'" or _closes(m) else "— ",
            "—|--| - ",
        ),
        Rule(r"(?<=[\p{L},])-{2,3}(?![\w-])", "—", "--"),
        Rule(rf"(?<=[\w{TAKEN}]) [•|] (?=[\w{TAKEN}])", ", ", " [•|] "),
        Rule(
            rf"(?<=^|[,:：，?] ?){mark}(?=,|\.?$| \()(?<!^{mark}(?![,]))",
            lambda m: said.yes if m[0] in _YES else said.no,
            mark,
        ),
        Rule(
            rf"(?<![\w'-])(?<onset>{_CONSONANTS}|(?i:[aou]))-(?:(?i:(?P=onset))-)*(?=(?<word>(?i:(?P=onset))\p{{L}}+))",
            partial(_stammer, language),
            r"(?i)\b(\p{L}{1,3})-\1",
        ),
    ]
    if language in _HUSH:
        found.append(
            Rule(
                rf"{START}(?i:s+h{{2,}}|sc+h+(?=!)|sh(?=[!,])){END}", partial(in_case, _HUSH[language]), "(?i)sc?h[h!,]"
            )
        )
    if language in _EVERYDAY:
        found.append(Rule(CAPITALS, partial(_shouted, _EVERYDAY[language].split()), HAS_CAPITALS))
    return found


def in_case(word: str, match: Match) -> str:
    return word.capitalize() if match[0][0].isupper() else word


def capitals_around(match: Match) -> tuple[list[str], list[str]]:
    """The words in capitals that run up to the match, and on from it."""
    before = compiled(rf"(?r)(?<![\p{{L}}'])(?:(\p{{Lu}}[\p{{Lu}}']*)[ ,;:!?.\"—{TAKEN}-]+)*$").search(
        before_match(match)
    )
    after = compiled(rf"(?:[ ,;:!?.\"—{TAKEN}-]+(\p{{Lu}}[\p{{Lu}}']*+)(?!\p{{L}}))*").match(after_match(match))
    return before.captures(1)[::-1] if before else [], after.captures(1) if after else []


def in_lower_case(match: Match) -> str:
    starts_sentence = not compiled(rf"[\w{TAKEN}]").search(before_match(match))
    return match[0].capitalize() if starts_sentence or match[0].startswith("I'") else match[0].lower()


def has_vowel(word: str) -> bool:
    return any(letter in _VOWELS for letter in unicodedata.normalize("NFD", word.lower()))


def _shouted(everyday: list[str], match: Match) -> str | None:
    before, after = capitals_around(match)
    is_sentence = (before or after) and any(word in everyday for word in (*before, match[0], *after))
    return in_lower_case(match) if is_sentence and has_vowel(match[0]) else None


def _closes(match: Match) -> bool:
    """Whether the quotation mark before a dash ends a quotation."""
    return bool(before_match(match)[-2:-1].strip())


def _stammer(language: str, match: Match) -> str | None:
    """Each broken start becomes a syllable, which no engine spells."""
    onset, word = match["onset"].lower(), match["word"].lower()
    if compiled(_LETTER_NAMES).match(match.string, match.start()) or not has_vowel(word):
        return None
    if language != "en":
        vowel = next(index for index, letter in enumerate(word) if has_vowel(letter))
        syllable = word[: vowel + 1]
    elif onset in "aou":
        syllable = "uh"
    else:
        sounds = _ENGLISH_ONSETS | {"c": "k" + onset[1:]}
        syllable = next((sound for start, sound in sounds.items() if compiled(start).match(word)), onset) + "uh"
    return in_case(f"{syllable}-" * match[0].count("-"), match)
