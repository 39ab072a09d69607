"""Whether a stop ends its sentence."""

import regex

from mlx_engines.g2p.text.abbreviations import DOTTED_NUMBERS, GERMAN_ARTICLES, GERMAN_COUNTED, abbreviations
from mlx_engines.g2p.text.characters import has_speech
from mlx_engines.g2p.text.lexicon import Lexicon
from mlx_engines.g2p.text.lists import InlineList

Verdict = bool | None  # None if only more text can tell

FIRM_STOPS = "。｡．！？।॥؟۔።։။។"  # these need no space after them
_LAST_WORD = regex.compile(r"(?:(?<previous>[\w\p{N}]+) )?[^\w ]*_*(?<word>[\p{L}\p{M}\p{N}.'’]*+)$", regex.REVERSE)
_NEXT_WORD = regex.compile(r"[^\p{L}\p{N}]{0,8}+(?<word>[\p{L}\p{N}]{0,12})(?<after>.?)", regex.DOTALL)
_DOTTED = regex.compile(r"(?:\p{L}{1,2}\.)+\p{L}")
_NEVER_LAST = frozenset({"e.g", "i.e", "E.g", "I.e", "vs", "cf", "z.B", "d.h"})
_BEFORE_ERA = ("a", "d", "n", "v")  # 44 a. C., 44 v. Chr.
_AFTER_TIME = regex.compile(r"[A-Z]{1,3}T|UTC|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Eastern|Central|Pacific")
_QUOTES = regex.compile(r"""["'”’“‘»«)]""")
_CASELESS = regex.compile(r"\p{Lo}")
_ONLY_A_TIME = r"(?:At|By|Around|About|Before|After|From|Until|Since) [\d:.]+ ?[AaPp]\.[Mm]"
_HAS_FACTORIAL = regex.compile(r"(?:(?<![\w.,:$£€#'])(?:\d\d?|[nk])|\b[nk] ?[-+] ?\w\))$")
_ROMAN = regex.compile(r"[IVX]+")
_NO_VOWEL = regex.compile(r"[B-DF-HJ-NP-TV-XZb-df-hj-np-tv-xz][b-df-hj-np-tv-xz]+")
# After these, "!" is often within a sentence: Oh! how cold it is.
_CRIES = frozenset({"Ach", "Ah", "Alas", "Ay", "Eh", "Ha", "Hark", "Hélas", "Lo", "O", "Oh", "Jeopardy", "Yahoo"})
_SAID = (
    "said asked cried shouted whispered called yelled screamed exclaimed demanded replied answered snapped muttered "
    "murmured gasped hissed barked roared repeated wondered thought says asks inquired echoed pleaded begged added"
)
# "Now?" Anna asked. With an object, as in "Anna called the dog", it is a sentence of its own.
_SPEAKER = (
    r" (?:I|(?!(?:He|She|They|We|It|You|The|No|Nobody|Everyone)\b)"
    r"(?:(?:Mrs?|Ms|Dr)\. )?\p{Lu}\p{Ll}{1,14}(?: \p{Lu}\p{Ll}{1,14})?)"
)
_SPEECH_TAG = rf"{_SPEAKER} (?:{_SAID.replace(' ', '|')})(?:[.,;]| (?:\w{{2,12}}ly|again|back|as|from|with|in)\W)"
# What is asked or exclaimed within a sentence: He asked why? and left. Good heavens! what a noise.
_WITHIN = (
    r"(?:\b(?:[Aa]sk(?:s|ed|ing)?|[Ww]onder(?:s|ed|ing)?|said|say|cried|shouted|thought)(?: \w+)?[,:]? "
    r"(?:why|how|what|who|when|where)|\b(?:[Bb]ut|[Aa]nd) (?:why|how)"
    r"|\b(?:[Aa]sked|[Ww]ondered|said|cried|shouted|thought)(?: \w+)?[,:] [^?!]{1,80}"
    r"|\b(?:[Gg]ood (?:[Hh]eavens|God|Lord|gracious)|[Dd]ear me|[Oo]h,? (?:dear|no|God)|alas|oh))$"
)
_NUMBERED_THING = r"(?i)(?:[\ds],|\b(?:account|case|flight|invoice|item|model|order|phone|room|serial|tracking)) no$"
_SHILLINGS = r"\b(?:at|than|costs?|price|paid|sum of) \d\d?s$"
_STREET = r"(?:\b\d{2,5}|\b[NSEW]\.|\bblock of) (?:[NSEW]\.? )?(?:\p{Lu}\p{Ll}+|\d+[a-z]{2}) St$"
_AFTER_COMPANY = regex.compile(r"[A-Z]{2,4}|Chief|Chair\w*|President|Executive|Vice|Pictures|Discovery|Day|Boulevard")
_GREETING = r"(?:,|\b(?:Hello|Hi|Hey|Thanks|Welcome|morning|Hola|Hallo|Bonjour|Ciao|Olá)) \w+$"


class Stop:
    """A run of stops, with the closing marks after it and the text on each side."""

    def __init__(self, before: str, stops: str, closers: str, rest: str, final: bool) -> None:
        self.before, self.stops, self.closers, self.rest, self.final = before, stops, closers, rest, final
        following, last = _NEXT_WORD.match(rest), _LAST_WORD.search(before[-40:])
        assert following and last
        self.word, self.previous = last["word"], last["previous"] or ""
        self.upcoming, self.after_upcoming = following["word"], following["after"]
        self.goes_on = self.upcoming[:1].islower() or self.upcoming[:1].isdigit()

    def at_next_letter(self, verdict: bool) -> Verdict:
        return verdict if self.upcoming or self.after_upcoming or self.final else None

    def at_next_word(self, verdict: bool) -> Verdict:
        return verdict if self.after_upcoming or self.final else None

    def by_case(self) -> Verdict:
        """It ends, unless a small letter or a digit follows."""
        return self.at_next_letter(not self.goes_on)

    def by_letter(self) -> Verdict:
        """For a stop that nearly always ends its sentence, and so does not wait beyond the end of its line."""
        if self.rest.startswith(("\n", " .")):
            return self.rest[0] == "\n"
        return self.at_next_letter(not self.upcoming[:1].islower())

    def may_go_on(self) -> bool:
        """Whether it is worth waiting for the next letter. At an ordinary stop, speech must start at once."""
        before = self.before
        if ")" in self.closers or before.rfind("(") > before.rfind(")"):
            return True
        if _QUOTES.search(self.closers) or before.rfind("“") > before.rfind("”"):
            is_open = self.stops != "." and not self.closers
            return is_open or bool(regex.search(r"""\w[,:]? ["'“‘«„]""", before))  # or within the sentence
        if self.stops == ".":
            return bool(_NO_VOWEL.fullmatch(self.word))
        # Speech that a dash or an open quotation mark began, or that is set into the sentence: dijo ¡ya! y se fue.
        is_speech = before[:1] in ("—", "–", "―") or (not self.closers and before.count('"') % 2)
        if is_speech or regex.search(r"\w [¿¡][^?!]*$", before[-80:]) or regex.search(_WITHIN, before[-100:]):
            return True
        if self.closers in ("*", "_") or self.word in _CRIES:
            return True
        if not (self.previous and self.word[:1].isupper()) or regex.search(_GREETING, before[-40:]):
            return False
        # A title or a brand: at Yahoo! in May; saw Who Framed Roger Rabbit? twice.
        return "!" in self.stops or (self.previous[0].isupper() and not before.startswith(self.previous))


class Judge:
    def __init__(self, language: str, lexicon: Lexicon | None) -> None:
        self._language, self._lexicon = language, lexicon
        self._words = abbreviations(language)

    def ends(self, stop: Stop, inline_list: InlineList) -> Verdict:
        if self._lexicon:
            tails = self._lexicon.continuations(stop.before + stop.stops)
            ahead = (stop.closers + stop.rest).replace("\n", " ").lower()
            if any(tail and ahead.startswith(tail) for tail in tails):
                return False
            if not stop.final and any(tail.startswith(ahead) for tail in tails):
                return None
            if "" in tails and not stop.by_case():
                return stop.by_case()
        if stop.stops[-1] in FIRM_STOPS:
            return True
        if stop.stops != ".":
            return self._at_other_marks(stop)
        if stop.rest[0] == " " and inline_list.is_marker(stop.before):
            return False
        if stop.rest[0] == " " and inline_list.may_be_next(stop.before):  # as the next letter will show
            return stop.by_letter()
        if not stop.word:
            return self._after_no_word(stop)
        if stop.word.replace(".", "").isdigit():
            return self._after_number(stop)
        if self._language in DOTTED_NUMBERS and _ROMAN.fullmatch(stop.word):  # Ludwig XIV. baute, der II. Weltkrieg
            if self._language == "de" and stop.previous.lower() in GERMAN_ARTICLES:
                return self._by_opener(stop)
            if self._language in ("hu", "tr") and stop.word != stop.before:  # before a ruler's name
                return self._by_opener(stop)
            if len(stop.word) > 1:
                return stop.word != stop.before and stop.by_case()
        return self._after_word(stop)

    def _by_opener(self, stop: Stop) -> Verdict:
        """Where a capital proves nothing, it ends only before a word that is no name."""
        return stop.at_next_word(stop.upcoming in self._words.openers and stop.after_upcoming != ".")

    def _at_other_marks(self, stop: Stop) -> Verdict:
        is_ellipsis = stop.stops[-1] in ".…"
        if is_ellipsis and stop.before.endswith(("[", "(")):  # words left out of a quotation
            return False
        if stop.stops == "!" and not stop.closers and _HAS_FACTORIAL.search(stop.before[-8:]):
            following = stop.rest.lstrip(" ")[:1]
            if not following:
                return stop.final or None
            return not (following.islower() or following in "=×*/+÷")
        if is_ellipsis and not stop.closers and _CASELESS.match(stop.upcoming):  # nothing shows a new sentence
            return False
        if self._language == "en" and not is_ellipsis and stop.closers[-1:] in ('"', "”", "'", "’"):
            tag = regex.match(_SPEECH_TAG, stop.rest.replace("\n", " "), partial=True)
            if tag and not (tag.partial and stop.final):
                return None if tag.partial else False
        if is_ellipsis or _QUOTES.search(stop.closers):  # "Now?" she asked
            return stop.at_next_letter(not stop.upcoming[:1].islower())
        return stop.by_letter() if stop.may_go_on() else True

    def _after_no_word(self, stop: Stop) -> Verdict:
        if stop.before.endswith(("N°", "n°")):
            return stop.by_case()
        if stop.closers and stop.may_go_on():
            return stop.by_letter()
        if not (stop.before.endswith(" ") and has_speech(stop.before)):
            return True
        if stop.rest.startswith(" ."):  # a spaced ellipsis
            return False
        if self._language == "en" and stop.upcoming[:1] == "I" and regex.search(r"\w \. \. $", stop.before[-8:]):
            return stop.at_next_word(stop.upcoming != "I")  # its capital shows nothing
        return stop.by_case()

    def _after_number(self, stop: Stop) -> Verdict:
        if self._language not in DOTTED_NUMBERS or (self._language == "de" and len(stop.word.split(".")[-1]) > 3):
            return stop.by_letter() if stop.may_go_on() else True
        if self._language != "de":
            return stop.by_case()
        if stop.previous.lower() in GERMAN_ARTICLES:
            return self._by_opener(stop)
        return stop.at_next_word(not stop.goes_on and not regex.fullmatch(GERMAN_COUNTED, stop.upcoming))

    def _after_word(self, stop: Stop) -> Verdict:
        word, words, after_number = stop.word, self._words, stop.previous[-1:].isnumeric()
        if self._language in ("fr", "it"):  # l'art. 21
            word = regex.split("['’]", word)[-1]
        if self._language == "hi" and set(word.split(".")) <= words.leading | {"आई", "जी"} and word not in ("आई", "जी"):
            return self._by_opener(stop)  # initials and eras: यू.एस., ई.पू. Those two alone are everyday words.
        if word in _NEVER_LAST:
            return False
        if self._language == "de" and regex.search(r"\b[uv]\. a$", stop.before[-6:]):
            return self._by_opener(stop)
        if after_number and word in _BEFORE_ERA and (not stop.upcoming or "Chr".startswith(stop.upcoming)):
            return stop.at_next_word(stop.upcoming not in ("C", "Chr"))
        if after_number and word in ("A", "P") and "M".startswith(stop.upcoming):  # 9 P. M.
            return stop.at_next_word(stop.upcoming + stop.after_upcoming != "M.")
        if word == "no" and regex.search(_NUMBERED_THING, stop.before[-20:]):
            return stop.by_case()
        if word in words.numbering:
            if word not in ("No", "NO", "Sat", "Sun", "Max", "Art") and _ROMAN.fullmatch(stop.upcoming):  # Vol. II
                return stop.at_next_word(stop.upcoming == "I" and stop.after_upcoming in " '’")
            return (word == stop.before == "No" and stop.rest[0] == "\n") or stop.by_case()
        if word.lower() in ("a.m", "p.m"):
            if regex.fullmatch(_ONLY_A_TIME, stop.before):
                return self._by_opener(stop)
            return stop.at_next_word(not stop.goes_on and not _AFTER_TIME.fullmatch(stop.upcoming))
        if after_number and word.lower() in words.measures and word != "C":  # 2 Tbsp. Dijon mustard
            return self._by_opener(stop)
        if word in ("Bros", "Co", "Corp", "Inc", "Jr", "Ltd"):  # Acme Inc. CEO Ann Lee
            return stop.at_next_word(not stop.goes_on and not _AFTER_COMPANY.fullmatch(stop.upcoming))
        if self._language == "en" and regex.search(r"(?:£\d+,? \d+s|\ds\. \d+d|\d-in)$", stop.before[-16:]):
            return stop.by_case()  # £3 5s. 6d. for a 9-in. pie
        if self._language == "en" and regex.search(_SHILLINGS, stop.before[-16:]):
            return stop.at_next_word(not regex.fullmatch(r"\d\d?d", stop.upcoming))
        if word == "St" and regex.search(_STREET, stop.before[-60:]):
            return stop.by_case()
        if word == "c" and regex.fullmatch(r"\d+(?:st|nd|rd|th)", stop.previous):
            return self._by_opener(stop)
        is_trailing = word.lower() in words.trailing or (self._language == "de" and word.endswith("str"))
        if (is_trailing and word not in words.leading) or (after_number and word == "in"):
            return stop.by_case()
        if word == "I" and stop.previous.islower():
            return True
        is_leading = word in words.leading or (
            word == stop.before and self._language != "en" and word.lower() in words.leading
        )
        if is_leading or _DOTTED.fullmatch(word) or (len(word) == 1 and word.isupper()):
            is_unit = len(word) == 1 and (after_number or stop.before[-2:-1] == "°")
            return stop.by_case() if is_unit or _QUOTES.search(stop.closers) else self._by_opener(stop)
        if len(word) == 1 and word.islower():
            if self._language != "en" and (len(stop.upcoming) == 1 or _ROMAN.fullmatch(stop.upcoming)):  # e. V., s. XIX
                is_part = stop.after_upcoming == "." or (word == "s" and _ROMAN.fullmatch(stop.upcoming))
                return stop.at_next_word(not (is_part or stop.goes_on))
            return stop.by_case()
        if not stop.closers and regex.search(r"\(\p{Ll}{2,5}$", stop.before[-6:]):  # a reference: (fol. 12)
            return stop.by_case()
        return stop.by_letter() if stop.may_go_on() else True
