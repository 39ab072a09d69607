import pytest

from mlx_engines.errors import CheckpointError
from tests.models.magpie.twin_text import text_config
from tests.unit.g2p.magpie.cases import build, tokenizer


def changed(path, value, release="v2602"):
    config, members = text_config(release, None)
    *parents, key = path.split(".")
    node = config["text_tokenizers"] if parents else config
    for parent in parents:
        node = node[parent]
    node[key] = value
    return config, members


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("text_tokenizers", None, "no text_tokenizers"),
        ("text_tokenizers", {}, "no known language"),
        ("text_tokenizers", {"english_phoneme": 3}, "not a mapping"),
        ("legacy_text_conditioning", True, "legacy_text_conditioning"),
        ("language_to_tokenizer_mapping", ["en"], "not a mapping"),
        ("english_phoneme._target_", "nemo.EnglishCharsTokenizer", "EnglishCharsTokenizer"),
        ("english_phoneme.add_blank_at", "last", "add_blank_at='last'"),
        ("english_phoneme.fixed_vocab", ["a"], "fixed_vocab"),
        ("english_phoneme.new_option", None, "new_option"),
        ("english_phoneme.g2p._target_", "nemo.EnglishG2p", "EnglishG2p"),
        ("english_phoneme.g2p.locale", "fr-FR", "fr-FR"),
        ("english_phoneme.g2p.grapheme_case", ["upper"], "grapheme_case"),
        ("english_phoneme.g2p.phoneme_dict", None, "phoneme_dict"),
        ("english_phoneme.g2p.heteronyms", 7, "heteronyms"),
        ("mandarin_phoneme.g2p.word_segmenter", "pkuseg", "pkuseg"),
        ("japanese_phoneme.g2p.phoneme_dict", "nemo:x", "phoneme_dict"),
        ("hindi_chartokenizer.charset_version", 3, "charset_version=3"),
        ("french_chartokenizer.pretrained_model", "google-t5/t5-small", "t5-small"),
    ],
)
def test_a_config_that_would_change_ids_is_refused(path, value, cause):
    with pytest.raises(CheckpointError, match=cause):
        build(*changed(path, value))


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("english_phoneme.add_blank_at", None),
        ("english_phoneme.sep", "/"),
        ("english_phoneme.g2p.phoneme_probability", 0.5),
        ("hindi_chartokenizer.charset_version", 1),
        ("french_chartokenizer.pretrained_model", "byt5"),
        ("language_to_tokenizer_mapping", {"en": "english_phoneme", "hi": ["absent"]}),
    ],
)
def test_options_that_leave_ids_alone_are_accepted(path, value):
    ours, usual = build(*changed(path, value)), tokenizer("v2602")
    for language in ("en", "hi", "fr"):
        assert ours.encode(["the cat, घर"], language) == usual.encode(["the cat, घर"], language)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("es_ES", b"HOLA \xff", "not UTF-8"),
        ("es_ES", b"HOLA\n", "'HOLA' has no pronunciation"),
        ("es_ES", b"", "no entries"),
        ("heteronyms", b"\xff", "not UTF-8"),
        ("ipa_dict", b"BA p a\n", "no pronunciation"),
    ],
)
def test_a_damaged_dictionary_is_refused(name, content, cause):
    config, members = text_config("v2602", None)
    with pytest.raises(CheckpointError, match=f"{name}.*{cause}"):
        build(config, {key: content if name in key else value for key, value in members.items()})
