"""The comparison reports each kind of break, and no addition."""

import pytest

from tests.contract.released import stored
from tests.contract.released.compatibility import breaks
from tests.contract.released.python_api import describe_signature

RELEASED = stored.surface()
_SPEECH = "POST /v1/audio/speech > application/json"


def changed(section, name, changes):
    """The breaks when one entry is changed or added, or with None removed."""
    entries = dict(RELEASED[section])
    if changes is None:
        del entries[name]
    else:
        entries[name] = entries.get(name, {}) | changes
    return breaks(RELEASED, {section: entries})


def signature_breaks(old, new):
    released = RELEASED | {"signatures": {"f": describe_signature(old)}}
    return breaks(released, {"signatures": {"f": describe_signature(new)}})


@pytest.mark.parametrize(
    ("section", "name", "changes", "cause"),
    [
        ("names", "narrate", None, "is gone"),
        ("exceptions", "InputError", {"bases": ["SpeechError", "Exception", "BaseException"]}, "its bases changed"),
        ("attributes", "load().voices", None, "is gone"),
        ("attributes", "load().path", {"type": "str"}, "its type changed"),
        ("attributes", "bench().load", {"field": False}, "its field changed"),
        ("attributes", "AudioWriter()", {"protocols": []}, "its protocols changed"),
        ("engines", "fish", {"clones": False}, "its clones changed"),
        ("engine options", "qwen3-tts top_k", {"high": 100}, "has a narrower range"),
        ("engine options", "qwen3-tts temperature", {"low": 0.1}, "has a narrower range"),
        ("engine options", "qwen3-tts temperature", {"type": "int"}, "its type changed"),
        ("engine options", "magpie-coreml compute_units", {"choices": ["all"]}, "has fewer choices"),
        ("commands", "speech voices", {"runs_alone": False}, "its runs_alone changed"),
        ("parameters", "speech speak > --speaker", None, "is gone"),
        ("parameters", "speech speak > --play", {"values": 1}, "its values changed"),
        ("parameters", "speech speak > --format", {"choices": ["wav"]}, "has fewer choices"),
        ("parameters", "speech speak > argument 1", {"required": True}, "is now required"),
        ("parameters", "speech speak > --new", {"required": True}, "is new and required"),
        ("parameters", "speech serve > --port", {"default": 8080}, "its default changed"),
        ("routes", "GET /v1/models", None, "is gone"),
        ("request fields", f"{_SPEECH} voice", {"types": ["str", "null"]}, "its types changed"),
        ("request fields", f"{_SPEECH} input", {"high": 100}, "has a narrower range"),
        ("request fields", f"{_SPEECH} new", {"required": True}, "is new and required"),
    ],
)
def test_a_planted_break_is_named(section, name, changes, cause):
    (found,) = changed(section, name, changes)
    assert found.startswith(f"{section}: {name}: {cause}")


@pytest.mark.parametrize(
    ("section", "name", "changes"),
    [
        ("names", "finetune", {"type": "function"}),
        ("engines", "piper", {"clones": True}),
        ("engine options", "qwen3-tts top_k", {"type": "float", "high": 10_000}),
        ("parameters", "speech speak > --quantize", {"choices": ["int2", "int4", "int8", "fp16", "fp32"]}),
        ("parameters", "speech speak > --new", {"required": False}),
        ("parameters", "speech new > argument 1", {"required": True}),
        ("request fields", f"{_SPEECH} input", {"required": False, "default": ""}),
    ],
)
def test_an_addition_is_no_break(section, name, changes):
    assert changed(section, name, changes) == []


@pytest.mark.parametrize(
    ("new", "causes"),
    [
        (lambda a, b=1, *, c=2, **options: 0, []),
        (lambda a=0, b=1, c=2, *, d=3, **renamed: 0, []),
        (lambda x, b=1, *, c=2, **options: 0, ["a is gone", "x is new and required"]),
        (lambda a, d=0, b=1, *, c=2, **options: 0, ["b is no longer argument 2"]),
        (lambda a, *, b=1, c=2, **options: 0, ["b is no longer argument 2"]),
        (lambda a, /, b=1, *, c=2, **options: 0, ["a is no longer a keyword"]),
        (lambda a, b=1, *, c=3, **options: 0, ["the default of c changed from 2 to 3"]),
        (lambda a, b=1, *, c, **options: 0, ["the default of c changed from 2 to none at all"]),
        (lambda a, b=1, *, c=2, seed=None: 0, ["no longer takes every one of its options"]),
    ],
)
def test_signatures(new, causes):
    found = signature_breaks(lambda a, b=1, *, c=2, **options: 0, new)
    assert found == [f"signatures: f: {cause}" for cause in causes]


def test_options_may_become_keywords_if_all_are_named():
    names = {name.split()[-1] for name in (*RELEASED["common options"], *RELEASED["engine options"])}
    named = [{"name": name, "kind": "keyword_only", "default": "None"} for name in names]
    text, _ = RELEASED["signatures"]["load().stream"]
    assert breaks(RELEASED, {"signatures": RELEASED["signatures"] | {"load().stream": [text, *named]}}) == []
