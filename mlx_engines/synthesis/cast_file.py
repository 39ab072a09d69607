"""A cast, from a dict or from a file as people type it."""

import configparser
import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.direction.cues import name_key
from mlx_engines.g2p.text.textfile import read_text

Entry = dict[str, Any]

_MOST_CHARS = 1_000_000
_MOST_MEMBERS = 500
_NAME = re.compile(r"[^\[\]<>:：*]{1,60}")
_PATHS = ("model", "voice_sample", "emotion_sample", "lexicon")
_QUOTED = re.compile(r"""["“„'‘](.*)["”“'’],?""", re.DOTALL)
_TOP = "\0"  # the section of the lines before any other
_EXAMPLE = "write NAME = voice, or [NAME] and then lines such as model = kokoro"


def read_cast(source: object) -> dict[str, Entry]:
    """Each member's options, by `name_key`. Paths in a file are relative to its folder."""
    if isinstance(source, Mapping):
        return _members(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a cast cannot be a {type(source).__name__}; give a file's path or a dict")
    path, text = Path(source), ""
    for fragment in read_text(path):
        text += fragment
        if len(text) > _MOST_CHARS:
            raise InputError(f"{path} has over {_MOST_CHARS:,} characters, which is too long for a cast")
    try:
        members = _members(_parsed(re.sub(r"\r\n?", "\n", text).replace("\xa0", " "), path.suffix.lower()))
    except (InputError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read the cast {path}: {' '.join(str(error).split()):.300}") from error
    for entry in members.values():
        entry |= {name: _beside(entry[name], path.parent, name != "model") for name in _PATHS if name in entry}
    return members


def files_of(cast: object) -> Iterator[object]:
    """All that a cast's members may read. A pipe can be read only once, so it is left alone."""
    if isinstance(cast, Mapping) or (isinstance(cast, str | os.PathLike) and Path(cast).is_file()):
        for value in (entry[name] for entry in read_cast(cast).values() for name in _PATHS if name in entry):
            yield from value if isinstance(value, list | tuple) else [value]


def _parsed(text: str, suffix: str) -> object:
    if suffix == ".json" or text.lstrip().startswith("{"):
        return json.loads(text, object_pairs_hook=_once_each)
    if suffix == ".toml":
        return tomllib.loads(text)
    return _yaml(text) if suffix in (".yaml", ".yml") else _plain(text)


def _yaml(text: str) -> object:
    import yaml

    class Loader(yaml.BaseLoader):  # it leaves every value as text, so that NO stays a name
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            return _once_each((str(key), value) for key, value in self.construct_pairs(node, deep))

    try:
        return yaml.load(text, Loader)
    except yaml.YAMLError as error:
        raise ValueError(str(error).replace('in "<unicode string>", ', "at ")) from error


def _plain(text: str) -> object:
    parser = configparser.ConfigParser(
        delimiters=("=", ":", "："), inline_comment_prefixes=("#",), default_section="", interpolation=None
    )
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    lines = [line.strip() for line in text.split("\n")]  # an indented line would go on the one before
    try:
        parser.read_string("\n".join([f"[{_TOP}]", *lines]))
    except configparser.ParsingError as error:
        number = error.errors[0][0] - 1
        raise ValueError(f"line {number} is {lines[number - 1]!r:.60}; {_EXAMPLE}") from error
    except (configparser.DuplicateOptionError, configparser.DuplicateSectionError) as error:
        twice = getattr(error, "option", error.section)
        raise ValueError(f"line {(error.lineno or 1) - 1} gives {twice!r:.60} again; keep one") from error
    sections = {name: {key: _unquoted(own) for key, own in parser.items(name)} for name in parser.sections()}
    return _once_each([*sections.pop(_TOP).items(), *sections.items()])


def _unquoted(text: str) -> str:
    quoted = _QUOTED.fullmatch(text.strip())
    return quoted[1] if quoted else text.strip()


def _once_each(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"{key!r:.60} is given twice; keep one")
        found[key] = value
    return found


def _members(cast: object) -> dict[str, Entry]:
    if not isinstance(cast, Mapping) or not 0 < len(cast) <= _MOST_MEMBERS:
        raise InputError(f"a cast gives from 1 to {_MOST_MEMBERS} names a voice each; {_EXAMPLE}")
    return _once_each((_name(name), _entry(name, entry)) for name, entry in cast.items())


def _name(written: object) -> str:
    name = name_key(_unquoted(str(written)).removeprefix("- ")).strip("*_[]: ")
    if not _NAME.fullmatch(name):
        raise InputError(f"{written!r:.70} cannot be a name in a cast; keep within 60 characters, with none of []<>:*")
    return name


def _entry(name: object, entry: object) -> Entry:
    if isinstance(entry, str | int) and entry != "":
        return {"voice": entry}
    if not isinstance(entry, Mapping):
        raise InputError(f"{name!r:.60} needs a voice or a table of options, not {entry!r:.60}; {_EXAMPLE}")
    options = _options(entry)
    nested = options.pop("options") if isinstance(options.get("options"), Mapping) else {}
    return _once_each([*options.items(), *_options(nested).items()])


def _options(given: Mapping[Any, Any]) -> Entry:
    named = ((re.sub(r"[- ]", "_", str(key).strip().lower()), value) for key, value in given.items())
    return _once_each((key, value) for key, value in named if value is not None)


def _beside(value: Any, folder: Path, is_path: bool) -> Any:
    """A model may be a name from the catalog instead."""
    if isinstance(value, list):
        return [_beside(own, folder, is_path) if isinstance(own, str) else own for own in value]
    if not isinstance(value, str):
        return value
    path = Path.home() / value[2:] if value.startswith("~/") else folder / value
    return str(path.absolute()) if is_path or path.exists() else value
