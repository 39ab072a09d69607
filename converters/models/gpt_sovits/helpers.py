"""The optional models of the front end: G2PW and NLTK's tagger. A voice speaks without them, if less well."""

import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from mlx_engines.converters.conversion import Conversion
from mlx_engines.converters.models.gpt_sovits.g2pw import COMPONENT, convert_g2pw
from mlx_engines.errors import BundleError, CheckpointError, SpeechWarning
from mlx_engines.g2p.models.gpt_sovits.characters import MOST_CHARACTERS, BertCharacters
from mlx_engines.g2p.models.gpt_sovits.english_tags import read_tagger
from mlx_engines.g2p.models.gpt_sovits.resources import TAGGER_NAME


def add_helpers(files: Mapping[str, Path], out: Conversion) -> None:
    """One that cannot be used is left out with a warning, like one that could not be downloaded."""
    if "g2pw" in files:
        try:
            _add_g2pw(files["g2pw"], files["bert_tokenizer"], out)
        except (CheckpointError, BundleError) as error:
            out.drop(COMPONENT)
            _warn(str(error), "Mandarin", files["g2pw"])
    if "tagger" in files:
        content = files["tagger"].read_bytes()
        try:
            read_tagger(content)
        except BundleError as error:
            _warn(str(error), "English", files["tagger"])
        else:
            out.writer.add_file(TAGGER_NAME, content)


def _add_g2pw(path: Path, tokenizer: Path, out: Conversion) -> None:
    contents = sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
    out.shared(COMPONENT, contents, partial(convert_g2pw, path, out))
    # These would otherwise fail only when the bundle is loaded, or on a long clause.
    tokens, positions = (out.writer.shape(f"{COMPONENT}.bert.{table}.weight")[0] for table in ("tokens", "positions"))
    if tokens < BertCharacters(tokenizer.read_bytes()).size or positions < MOST_CHARACTERS + 2:
        raise CheckpointError(f"{path} has fewer tokens or positions than BERT")


def _warn(cause: str, language: str, path: Path) -> None:
    message = f"{cause.partition('; ')[0]}; some {language} words will be read less well unless you replace {path}"
    warnings.warn(f"{message} and convert the model again", SpeechWarning, stacklevel=2)
