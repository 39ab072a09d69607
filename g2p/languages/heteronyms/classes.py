"""A rough class for any English word, from short lists and from its ending."""

import re

_LISTED = {
    "article": "the a an my your his its our their every whose another no thy",
    "this": "this each",
    "these": "these those",
    "quantity": "some any many both all several few much various such other own same enough",
    "number": "two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty hundred thousand",
    "preposition": """of in on at by for with from into about after before without over under through than as between
    among against during despite per via upon within across toward towards near onto like including behind beyond
    around along beneath beside above below inside outside throughout""",
    "subject": "i we they",
    "singular": "he she nobody everyone everybody someone somebody anyone",
    "object": "me him us them itself himself herself themselves myself yourself ourselves",
    "relative": "who which",
    "modal": """will would can could shall should may might must do does did don't doesn't didn't won't can't cannot
    couldn't wouldn't shouldn't mustn't please let's gonna gotta""",
    "have": "have has had having haven't hasn't hadn't",
    "be": """is are was were am be been being isn't aren't wasn't weren't it's that's there's what's he's she's i'm
    seem seems seemed become becomes became remain remains remained stay stays stayed feel feels felt look looks looked
    get gets got getting""",
    "adverb": """not never always often also just still already ever even now then sometimes seldom soon again once
    further thus therefore however rather instead ago yet later almost perhaps""",
    "degree": "so too very quite more most less pretty fairly extremely",
    "and": "and or nor but",
    "clause": "if when because while although though unless until since whether whereas where how why what whenever",
    "particle": "up down out off back away together apart",
    "adjective": """new old good bad great big small large little high low long short first last second third next
    main major minor best better worst full free fresh strong weak heavy light deep wide real true false public private
    common general early late recent current modern human single whole entire poor rich sharp slight huge tiny vast
    cold warm hot dry wet hard soft rough quick slow fast easy simple clear dark bright red white black green blue
    young former prime key top only daily likely lovely friendly deadly elderly lonely ugly holy weekly monthly yearly
    frequent constant steady proper excessive future open chief fine nice strange""",
    "verb": """make makes made take takes took taken give gives gave given keep keeps kept find finds found put go goes
    went gone come comes came see saw seen bring brought buy bought sell sold hold held show shown need needs want wants
    cause causes include includes contain contains provide provides require requires prevent reduce avoid play plays
    break broke broken won lost sent built drew threw caught began begun left paid met heard known wrote written""",
    "plural": "people children men women police others staff cattle data media folk mice",
    "noun": """news series species business process thing king ring spring string morning evening building ceiling
    speed seed bed family supply assembly fly italy july ally music traffic animal hospital capital metal signal table
    cable""",
    **{word: word for word in ("to", "that", "it", "you", "her", "one")},
}
_CLASSES = {word: name for name, words in _LISTED.items() for word in words.split()}
_ENDINGS = re.compile(
    r"""(?P<modal>.+'(?:ll|d)) | (?P<have>.+'ve) | (?P<be>.+'re) | (?P<article>.+(?:'s|s')) | (?P<number>\d.*)
    | (?P<adverb>..+ly) | (?P<past>..+ed) | (?P<gerund>...+ing)
    | (?P<adjective>...+(?:al|ic|ous|ive|ful|less|[ai]ble|ary|ish|ian|ese|iest|lar))
    | (?P<plural>.+[^sui]s) | (?P<noun>\w.*) | (?P<hyphen>-) | (?P<comma>,) | (?P<stop>.*)""",
    re.VERBOSE | re.DOTALL,
)


def class_of(word: str) -> str:
    """`word` is in lower case, or is a punctuation mark."""
    if word in _CLASSES:
        return _CLASSES[word]
    ending = _ENDINGS.fullmatch(word)
    assert ending and ending.lastgroup
    return ending.lastgroup
