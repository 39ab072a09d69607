"""How a text tells IndexTTS a pronunciation: pinyin with its tone, as in `XING2`, or `<word|its sounds>`."""

_INITIALS = "[zcs]h|[bpmfdtnlgkhjqxrzcsyw]"
_FINALS = "[iu]?a(?:ng?)?|u?ai|i?ao|e(?:i|ng?)?|i(?:[eu]|o?ng|n)?|o(?:u|ng)|u[io]|[uüv](?:e|a?n)?"
# Unlike upstream's pattern, it leaves out syllables that Mandarin lacks, such as the CO of CO2.
_LONG = f"(?:{_INITIALS})(?:{_FINALS})|[bpmfwy]o|a(?:[io]|ng?)|e[inr]|ou"
SYLLABLE = f"(?i:{_LONG}|[aeo])[1-5]"
# Away from Chinese, A4 and O2 are what they seem.
_VOWEL = r"(?i:(?<=(?:\p{Han}|[a-zü][1-5]) ?)[aeo][1-5]|[aeo][1-5](?= ?(?:\p{Han}|" + SYLLABLE + ")))"
PINYIN = rf"(?<!\p{{Latin}})(?:(?i:{_LONG})[1-5]|{_VOWEL})(?![.,]?\d)"
ANNOTATION = r"<([^|<>\n]{1,40})\|([^|<>\n]{1,200})>"
PATTERN = f"{ANNOTATION}|{PINYIN}"
