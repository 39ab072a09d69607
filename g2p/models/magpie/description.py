"""A checkpoint's tokenizer config, checked and reduced to the plain data that a bundle keeps."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from mlx_engines.errors import CheckpointError
from mlx_engines.g2p.models.magpie import alphabets, ipa, mandarin
from mlx_engines.g2p.models.magpie.reading import CASES, Read, read_lines

# The tokenizer of each language in a config that has no mapping of its own.
_USUAL_NAMES = {
    "en": ["english_phoneme", "english"],
    "es": ["spanish_phoneme", "spanish"],
    "de": ["german_phoneme", "german"],
    "fr": ["french_chartokenizer", "french"],
    "it": ["italian_phoneme", "italian"],
    "vi": ["vietnamese_phoneme", "vietnamese"],
    "hi": ["hindi_chartokenizer", "hindi"],
    "zh": ["mandarin_phoneme", "mandarin", "chinese"],
    "ja": ["japanese_phoneme", "japanese"],
}
_IPA_LOCALES = ("en-US", "es-ES", "de-DE", "pt-BR", "hi-IN", None)
# Options that are fine at these values, which are NeMo's defaults. Any other unread option is refused.
_NEUTRAL = {"space": " ", "oov": "<oov>"} | dict.fromkeys(
    ["add_blank_at", "apply_to_oov_word", "fixed_vocab", "silence", "word_tokenize_func"]
)
_IRRELEVANT = ("sep", "mapping_file")


def _unsupported(what: str) -> CheckpointError:
    return CheckpointError(f"this Magpie checkpoint's {what}, which is not supported; use release v2602 or v2607")


class _Options:
    """One config entry. Options are taken out as they are read, so that what is left over can be refused."""

    def __init__(self, name: str, entry: object) -> None:
        if not isinstance(entry, Mapping):
            raise _unsupported(f"tokenizer {name!r} is not a mapping")
        self.name, self._left = name, dict(entry)
        self.target = str(self._left.pop("_target_", None)).rpartition(".")[2]

    def refuse(self, key: object, value: object) -> CheckpointError:
        return _unsupported(f"tokenizer {self.name!r} has {key}={value!r:.80}")

    def take(self, key: str, default: Any = None) -> Any:
        return self._left.pop(key, default)

    def choice(self, key: str, default: Any, allowed: Collection[Any]) -> Any:
        if (value := self.take(key, default)) not in list(allowed):
            raise self.refuse(key, value)
        return value

    def flag(self, key: str, default: bool) -> bool:
        return bool(self.choice(key, default, (True, False, None)))

    def version(self, key: str, legacy: bool) -> int:
        return self.choice(key, None, (1, 2, None)) or (1 if legacy else 2)

    def text(self, key: str, default: str = "") -> str:
        if not isinstance(value := self.take(key, default), str | None):
            raise self.refuse(key, value)
        return value or ""

    def strings(self, key: str, split: Callable[[str], list[str]] = list) -> list[str] | None:
        value = self.take(key)
        if isinstance(value, str):
            return split(value)
        if value is None or (isinstance(value, list) and all(isinstance(item, str) and item for item in value)):
            return value
        raise self.refuse(key, value)

    def dictionaries(self) -> list[str]:
        if not (references := self.strings("phoneme_dict", lambda reference: [reference])):
            raise self.refuse("phoneme_dict", references)
        return references

    def g2p(self, target: str) -> "_Options":
        inner = _Options(f"{self.name}.g2p", self.take("g2p"))
        if inner.target != target:
            raise inner.refuse("_target_", inner.target)
        return inner

    def marks(self, usual: Collection[str], apostrophe: bool = True) -> list[str]:
        """The apostrophe, then the punctuation."""
        chosen = self.strings("non_default_punct_list")
        listed = list(usual) if chosen is None else chosen
        return (["'"] if self.flag("apostrophe", apostrophe) else []) + (listed if self.flag("punct", True) else [])

    def finish(self) -> None:
        for key, value in self._left.items():
            if key not in _IRRELEVANT and (key not in _NEUTRAL or _NEUTRAL[key] != value):
                raise self.refuse(key, value)


def _ipa(options: _Options, legacy: bool, read: Read) -> dict[str, Any]:
    g2p = options.g2p("IpaG2p")
    locale = options.choice("locale", "en-US", _IPA_LOCALES)
    local_marks = options.choice("locale_specific_punct", None, (True, False, None))
    if local_marks is None:
        local_marks = not (legacy and locale == "pt-BR")
    heteronyms = g2p.text("heteronyms")
    # Training left some words as letters, at random; the probability itself plays no part here.
    trained_on_letters = g2p.take("phoneme_probability") is not None
    entry = {
        "kind": "ipa",
        "dictionaries": g2p.dictionaries(),
        "heteronyms": [heteronyms] if heteronyms else [],
        "locale": g2p.choice("locale", "en-US", _IPA_LOCALES),
        "strip_accents": locale == "en-US",
        "case": g2p.choice("grapheme_case", "upper", CASES),
        "prefix": g2p.text("grapheme_prefix"),
        "letters": g2p.flag("use_chars", False) or trained_on_letters,
        "stresses": g2p.flag("use_stresses", True),
        "skip_ambiguous": g2p.flag("ignore_ambiguous_words", True),
    }
    g2p.finish()
    for reference in entry["heteronyms"]:
        read_lines(read, reference)  # so that a damaged list stops the conversion, not the first sentence
    marks = options.marks(alphabets.punctuation(locale if local_marks else None), apostrophe=False)
    return entry | {"symbols": [*sorted({*ipa.inventory(entry, read), *marks}), " "]}


def _mandarin(options: _Options, legacy: bool, read: Read) -> dict[str, Any]:
    g2p = options.g2p("ChineseG2p")
    entry = {
        "kind": "mandarin",
        "dictionaries": g2p.dictionaries(),
        "split_words": g2p.choice("word_segmenter", None, ("jieba", None)) is not None,
        "phoneme_case": g2p.choice("phoneme_case", "upper", CASES),
        "phoneme_prefix": g2p.text("phoneme_prefix", "#"),
        "tone_prefix": g2p.text("tone_prefix", "#"),
        "case": g2p.choice("ascii_letter_case", "lower", CASES),
        "prefix": g2p.text("ascii_letter_prefix"),
    }
    g2p.finish()
    if len(entry["dictionaries"]) > 1:
        raise g2p.refuse("phoneme_dict", entry["dictionaries"])
    sounds = sorted({sound for sounds in mandarin.read_syllables(entry, read).values() for sound in sounds})
    tones = [entry["tone_prefix"] + tone for tone in mandarin.TONES]
    letters = [entry["prefix"] + letter for letter in alphabets.LATIN[entry["case"]]]
    return entry | {"symbols": [" ", *sounds, *tones, *letters, *options.marks(alphabets.MANDARIN_PUNCTUATION)]}


def _japanese(options: _Options, legacy: bool, read: Read) -> dict[str, Any]:
    g2p = options.g2p("JapaneseKatakanaAccentG2p")
    case = g2p.choice("ascii_letter_case", "lower", CASES)
    g2p.text("ascii_letter_prefix")  # NeMo takes it and does not use it
    g2p.finish()
    symbols = [*" 01", *alphabets.KATAKANA, *alphabets.LATIN[case], *options.marks(alphabets.punctuation("ja-JP"))]
    return {"kind": "japanese", "case": case, "symbols": symbols}


def _characters(options: _Options, letters: str, locale: str | None) -> dict[str, Any]:
    chosen = options.strings("chars")
    marks = options.marks(alphabets.punctuation(locale))
    return {"kind": "characters", "symbols": [" ", *(letters if chosen is None else chosen), *marks]}


def _hindi(options: _Options, legacy: bool, read: Read) -> dict[str, Any]:
    locale = "hi-IN" if options.version("punct_version", legacy) == 2 else None
    return _characters(options, alphabets.HINDI[options.version("charset_version", legacy)], locale)


def _arabic(options: _Options, legacy: bool, read: Read) -> dict[str, Any]:
    return _characters(options, alphabets.ARABIC[options.version("charset_version", legacy)], "ar-MSA")


_CLASSES = {
    "IPATokenizer": _ipa,
    "ChinesePhonemesTokenizer": _mandarin,
    "JapanesePhonemeTokenizer": _japanese,
    "HindiCharsTokenizer": _hindi,
    "ArabicCharsTokenizer": _arabic,
}


def _tokenizer(options: _Options, legacy: bool, read: Read) -> dict[str, Any]:
    if options.target == "AutoTokenizer":  # NeMo reads no other option of this one
        model = options.text("pretrained_model")
        if not re.fullmatch(r"(.*/)?byt5(-\w+)?/?", model):
            raise options.refuse("pretrained_model", model)
        return {"name": options.name, "kind": "bytes"}
    if options.target not in _CLASSES:
        raise options.refuse("_target_", options.target)
    entry = _CLASSES[options.target](options, legacy, read)
    entry |= {"name": options.name, "pad": options.flag("pad_with_space", False)}
    options.finish()
    return entry


def _languages(mapping: object, names: Collection[str]) -> dict[str, str]:
    if not isinstance(mapping, Mapping):
        raise _unsupported("language_to_tokenizer_mapping is not a mapping")
    languages = {}
    for tag, candidates in [*_USUAL_NAMES.items(), *mapping.items()]:
        found = [name for name in (candidates if isinstance(candidates, list) else [candidates]) if name in names]
        if found:
            languages["ar" if tag == "ar-MSA" else str(tag)] = found[0]  # plain "ar" is the tag of Standard Arabic
    if not languages:
        raise _unsupported("tokenizers belong to no known language")
    return languages


def describe(config: Mapping[str, Any], read: Read) -> dict[str, Any]:
    """JSON-ready data for `MagpieTokenizer`, whose `read` must serve the references listed under "files".

    `config` is model_config.yaml with its keys in the file's order, which sets the ids.
    """
    entries = config.get("text_tokenizers")
    if not isinstance(entries, Mapping):
        raise _unsupported("config has no text_tokenizers")
    if config.get("legacy_text_conditioning"):
        raise _unsupported("config sets legacy_text_conditioning")
    # NeMo 2.8 changed some defaults, and gives an older checkpoint the ones that it was trained with.
    release = re.match(r"v?(\d+)\.(\d+)", str(config.get("nemo_version")))
    legacy = release is not None and (int(release[1]), int(release[2])) < (2, 8)
    tokenizers = [_tokenizer(_Options(str(name), entry), legacy, read) for name, entry in entries.items()]
    files = {name for entry in tokenizers for key in ("dictionaries", "heteronyms") for name in entry.get(key, [])}
    return {
        "tokenizers": tokenizers,
        "languages": _languages(config.get("language_to_tokenizer_mapping") or {}, [t["name"] for t in tokenizers]),
        "files": sorted(files),
    }
