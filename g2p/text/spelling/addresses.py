"""Web, mail and network addresses, paths and file names."""

from functools import partial

import regex

from mlx_engines.g2p.text.spelling.patterns import END, NUMBER_END
from mlx_engines.g2p.text.spelling.rules import DIGIT, TAKEN, Match, Rule
from mlx_engines.g2p.text.spelling.speller import Speller

_DOMAINS = "ai|app|au|br|ca|cn|co|com|de|dev|edu|eu|fr|gov|info|io|jp|kr|mx|net|org|pt|ru|tv|tw|uk|vn"
_EXTENSIONS = "csv|docx?|exe|gif|html?|jpe?g|js|json|md|mp[34]|pdf|png|pptx?|py|txt|wav|xlsx?|xml|ya?ml|zip"
_ADDRESS_END = r"(?<![.,;:!?')\]])"
_ADDRESS = (
    rf"(?<![A-Za-z\d.+_-]|\S@)(?:(?:https?://|www\.)[!#-;=?-~]+{_ADDRESS_END}"
    rf"|[A-Za-z\d._+-]++(?:[!&][A-Za-z\d._+-]++){{0,3}}@[A-Za-z\d_-]+(?:\.[A-Za-z\d-]+)+(?:/[A-Za-z\d/-]++)?"
    rf"|(?:[A-Za-z\d-]++\.)+(?:{_DOMAINS}|(?<=[a-z]{{2}}\.)(?:es|hk|in|it|me|us)){END}(?:/[!#-;=?-~]*{_ADDRESS_END})?)"
)
_NAME = r"[A-Za-z_.][\w.-]{0,40}"
# A path is known by its root, so that and/or and /phonemes/ are none.
_PATH_START = r"(?<![^\s(\"'=])"
_ROOT = rf"{_PATH_START}(?:(?:~|\.\.?)(?=/{_NAME})|(?=/{_NAME}/{_NAME}))"
_DRIVE = r"(?<!\w)[A-Za-z]"
_MARKS = {".": "dot", "/": "slash", "-": "dash", "_": "underscore", ":": "colon"}


def rules(speller: Speller) -> list[Rule]:
    dot, slash = speller.words["dot"], speller.words.get("web-slash") or speller.words["slash"]
    return [
        Rule(_ADDRESS, partial(_address, speller), r"\w\.[A-Za-z]|://|www\.|@"),
        Rule(rf"(?<={_ROOT}(?:/{_NAME}){{0,12}})/(?={_NAME})", slash, r"/[A-Za-z_.]"),
        Rule(rf"{_PATH_START}(?:~|\.\.?)(?={TAKEN}[A-Za-z_.])", partial(_folder, speller), r"[~.]/"),
        Rule(
            rf"(?<={_DRIVE}:(?:\\[\w .()-]{{1,40}}){{0,12}})\\(?=\w)",
            lambda _: speller.words.get("backslash"),
            r":\\",
        ),
        Rule(rf"(?<={_DRIVE}):(?={TAKEN}\w)", lambda _: speller.words.get("colon"), r":\\"),
        Rule(rf"(?<=\w)\.(?=(?i:{_EXTENSIONS}){END})", dot, r"\w\.[A-Za-z]"),
        Rule(
            rf"(?<![\d.])\d{{1,3}}(?:\.\d{{1,3}}){{3}}{NUMBER_END}", partial(_network, speller), DIGIT, r"\.\d+\.\d+\."
        ),
    ]


def _address(speller: Speller, match: Match) -> str:
    address = regex.sub(r"^https?://|/$", "", match[0])
    words = []
    for token in regex.findall(r"[A-Za-z]+|\d+|.", address):
        if token.isdigit():
            words.append(speller.integer(token) if len(token) < 3 else speller.digits(token))
        elif token.isalpha():
            words.append("w w w" if token == "www" else token)
        else:  # a mark with no name is a pause
            name = _MARKS.get(token, token)
            words.append(speller.words.get(f"web-{name}") or speller.words.get(name, ","))
    return " ".join(words).replace(" ,", ",")


def _folder(speller: Speller, match: Match) -> str | None:
    return speller.words.get("tilde") if match[0] == "~" else " ".join([speller.words["dot"]] * len(match[0]))


def _network(speller: Speller, match: Match) -> str | None:
    groups = match[0].split(".")
    is_number = speller.parse(match[0]) and not match[0].startswith(("192.168.", "255.255."))
    if is_number or max(map(int, groups)) > 255:
        return None
    return f"{speller.space}{speller.words['dot']}{speller.space}".join(map(speller.digits, groups))
