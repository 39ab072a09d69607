"""Parts of speech, which choose between the readings of a homograph such as "record"."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable
from typing import Annotated

import msgspec

from mlx_engines.errors import BundleError, DependencyError
from mlx_engines.g2p.models.gpt_sovits.resources import TAGGER_NAME

_Tagger = tuple[dict[str, dict[str, float]], dict[str, str], Annotated[list[str], msgspec.Meta(min_length=1)]]
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, ValueError, msgspec.ValidationError)

_AFTER = {
    "VB": """to will would can could shall should may might must do does did don't doesn't didn't won't can't cannot
    couldn't wouldn't shouldn't not never please let's i'll you'll he'll she'll we'll they'll""",
    "VBP": "i you we they who",
    "VBD": "he she it",
    "VBN": "have has had i've you've we've they've been already",
    "JJ": "is are was were am be so too very quite more most",
}
_TAG_AFTER = {word: tag for tag, words in _AFTER.items() for word in words.split()}
_OBJECTS = "the a an my your his her its our their this these those me him us them it"


def guess_tags(tokens: list[str]) -> list[str]:
    """From the word before, or for a command from the word after. Anything else is a noun."""
    words = [".", *(token.lower() for token in tokens), "."]
    return [
        _TAG_AFTER.get(before, "VB" if before in (".", ",", "!", "?", "and") and after in _OBJECTS.split() else "NN")
        for before, after in zip(words, words[2:], strict=False)
    ]


def load_tagger(archive: bytes) -> Callable[[list[str]], list[str]]:
    """NLTK's averaged perceptron, from the JSON files in a zip of NLTK's data folder."""
    try:
        from nltk.tag.perceptron import PerceptronTagger
    except ImportError as error:
        raise DependencyError.missing_extra("English", "en") from error
    tagger = PerceptronTagger(load=False)
    tagger.model.weights, tagger.tagdict, classes = read_tagger(archive)
    tagger.classes = tagger.model.classes = set(classes)
    return lambda tokens: [tag for _, tag in tagger.tag(tokens)]


def read_tagger(archive: bytes) -> _Tagger:
    """The perceptron's weights, its table of words with one tag, and its tags. It needs no NLTK."""
    try:
        tagger: _Tagger = msgspec.convert(_parameters(zipfile.ZipFile(io.BytesIO(archive))), _Tagger)
    except _DAMAGED as error:
        raise BundleError(f"{TAGGER_NAME} holds no English tagger; download it and convert the model again") from error
    return tagger


def _parameters(archive: zipfile.ZipFile) -> list[object]:
    files = {name.rpartition("/")[2]: name for name in archive.namelist()}
    stem = "averaged_perceptron_tagger_eng"
    if f"{stem}.weights.json" not in files:  # NLTK may keep a model as the zip that it downloaded
        archive = zipfile.ZipFile(io.BytesIO(archive.read(files[f"{stem}.zip"])))
        files = {name.rpartition("/")[2]: name for name in archive.namelist()}
    return [json.loads(archive.read(files[f"{stem}.{part}.json"])) for part in ("weights", "tagdict", "classes")]
