"""Our ids against NeMo's, live. With --data, also on the real dictionaries and against other ports' published ids."""

import json
import random
import unicodedata

import numpy as np
import pytest

from mlx_engines.g2p.models.magpie import describe
from tests.models.magpie.twin_text import text_config
from tests.support.environments import NEMO
from tests.support.parity import check_committed
from tests.unit.g2p.magpie.cases import LANGUAGES, PAIRS, SENTENCES, build

pytestmark = pytest.mark.reference

# Options that the releases may hold in other forms than the twin's: (tokenizer, its options, its G2P's options).
VARIANTS = [
    [
        ("english_phoneme", {"pad_with_space": True}, {"ignore_ambiguous_words": True, "use_stresses": False}),
        ("spanish_phoneme", {"locale_specific_punct": False}, {"grapheme_case": "lower", "grapheme_prefix": "#"}),
        ("german_phoneme", {"apostrophe": False}, {"ignore_ambiguous_words": True}),
        ("mandarin_phoneme", {}, {"word_segmenter": None, "phoneme_prefix": "#", "ascii_letter_case": "lower"}),
        ("japanese_phoneme", {"apostrophe": True, "pad_with_space": False}, {"ascii_letter_prefix": "#"}),
        ("portuguese_Brazilian_phoneme", {"locale_specific_punct": None}, {}),
        ("hindi_phoneme", {}, {"use_chars": False, "phoneme_probability": None}),
        ("arabic_MSA_chartokenizer", {"charset_version": 2}, {}),
    ],
    [
        ("english_phoneme", {"non_default_punct_list": [".", "…"]}, {"grapheme_case": "mixed", "heteronyms": None}),
        ("mandarin_phoneme", {}, {"phoneme_case": "upper", "ascii_letter_prefix": "@", "tone_prefix": None}),
        ("japanese_phoneme", {}, {"ascii_letter_case": "mixed"}),
        ("hindi_phoneme", {}, {"grapheme_prefix": "#", "use_chars": False}),
        ("arabic_MSA_chartokenizer", {"chars": "ابتمر", "add_blank_at": None}, {}),
    ],
]


def sentences(release):
    return [(language, text) for language in LANGUAGES[release] for text in SENTENCES[language]]


def scrambled(release):
    """Scraps of sentences, glued together with marks and with scraps of other languages."""
    chance = random.Random(release)
    everything = [text for texts in SENTENCES.values() for text in texts]

    def scrap(language):
        if chance.random() < 0.3:
            return chance.choice([*" -'’|s1.\t\u0301\u200d#", "'s", "--", "  "])
        text = chance.choice(SENTENCES[language] if chance.random() < 0.85 else everything)
        start = chance.randrange(len(text))
        text = text[start : start + chance.randint(1, 14)]
        return chance.choice([text, text, text, text.upper(), unicodedata.normalize("NFD", text)])

    return [
        (language, "".join(scrap(language) for _ in range(chance.randint(2, 8))))
        for language in LANGUAGES[release]
        for _ in range(300)
    ]


def every_han():
    han = "".join(map(chr, [*range(0x3400, 0x4DC0), *range(0x4E00, 0xA000), *range(0x20000, 0x2A6E0)]))
    return [("zh", "好" + han[start : start + 200]) for start in range(0, len(han), 200)]


@pytest.fixture(scope="module")
def runs(tmp_path_factory, data_dir):
    """By name: (config, members, cases, NeMo's result), from one process, as importing NeMo is slow."""
    jobs = {}
    for release in LANGUAGES:
        jobs[release] = (*text_config(release, None), sentences(release))
        jobs[f"{release} scrambled"] = (*text_config(release, data_dir), scrambled(release))
        if data_dir:
            jobs[f"{release} real"] = (*text_config(release, data_dir), sentences(release))
    jobs["every Han character"] = (*text_config("v2602", data_dir), every_han())
    for index, changes in enumerate(VARIANTS):
        config, members = text_config("v2607", None)
        for name, options, g2p in changes:
            config["text_tokenizers"][name].update(options)
            config["text_tokenizers"][name].get("g2p", {}).update(g2p)
        jobs[f"options {index}"] = (config, members, sentences("v2607"))
    config, members = text_config("v2602", None)
    jobs["newer Hindi"] = (config | {"nemo_version": "3.0.0"}, members, sentences("v2602"))

    root, requests = tmp_path_factory.mktemp("magpie-tokens"), []
    for index, (config, members, cases) in enumerate(jobs.values()):
        (folder := root / str(index)).mkdir()
        for name, content in members.items():
            (folder / name).write_bytes(content)
        requests.append({"config": config, "folder": str(folder), "cases": cases})
    (root / "jobs.json").write_text(json.dumps(requests))
    NEMO.run("tests.models.magpie.reference_tokens", root / "jobs.json", root / "results.json")
    results = json.loads((root / "results.json").read_text())
    return {name: (*job, result) for (name, job), result in zip(jobs.items(), results, strict=True)}


def test_nemo_still_gives_the_committed_ids(runs, regenerate):
    fresh = {f"{release}-{language}": [] for release, language in PAIRS}
    for release in LANGUAGES:
        *_, cases, result = runs[release]
        for (language, _), ids in zip(cases, result["ids"], strict=True):
            fresh[f"{release}-{language}"] += ids
    check_committed("magpie_tokens", {key: np.array(ids, np.uint16) for key, ids in fresh.items()}, regenerate)


def symbol_tables(config, members):
    entries = describe(config, lambda reference: members[reference.removeprefix("nemo:")])["tokenizers"]
    return {entry["name"]: entry.get("symbols") and [*entry["symbols"], "<pad>", "<oov>"] for entry in entries}


def test_symbol_tables_equal_nemos(runs):
    for name, (config, members, _, result) in runs.items():
        assert symbol_tables(config, members) == {k: table["tokens"] for k, table in result["tables"].items()}, name
        assert build(config, members).size == result["size"], name


def has_speech(ids, text, tables):
    """Whether NeMo's ids hold a letter or a number. Where they do not, we give no ids."""
    if ids is None:
        return False
    table = max((table for table in tables.values() if table["offset"] <= ids[0]), key=lambda table: table["offset"])
    if len(ids) > 1 and table["tokens"]:
        text = "".join(table["tokens"][index - table["offset"]] for index in ids[:-1])
    return len(ids) > 1 and any(unicodedata.category(c) in ("Lu", "Ll", "Lt", "Lo", "Nd", "Nl", "No") for c in text)


def test_ids_equal_nemos(runs):
    wrong = []
    for name, (config, members, cases, result) in runs.items():
        ours, silent = build(config, members), 0
        for (language, text), ids in zip(cases, result["ids"], strict=True):
            expected = ids if has_speech(ids, text, result["tables"]) else []
            silent += not expected
            if list(ours.encode([text], language).ids) != expected:
                wrong.append((name, language, text))
        print(f"{name}: {len(cases)} cases, {silent} with nothing to say")
        assert silent < len(cases) / 20, name
    assert wrong == []


@pytest.fixture
def published(data_dir):
    if not data_dir:
        pytest.skip("needs --data")
    return data_dir / "magpie"


@pytest.mark.parametrize("release", LANGUAGES)
def test_ids_equal_those_that_other_ports_publish(release, published):
    ours = build(*text_config(release, published.parent))
    dictionaries = {"en": "ipa_cmudict*", "de": "de_nv*.dict", "pt-BR": "pt_br*", "hi": "hindi_phoneme*"}
    cases = [json.loads(line) for line in (published / f"token-ids-{release}.jsonl").read_text("utf-8").splitlines()]
    usable = [
        c for c in cases if c["status"] == "reproduced" or any(published.glob(f"dicts/{dictionaries[c['lang']]}"))
    ]
    print(f"{release}: {len(usable)} of {len(cases)} cases have their dictionary")
    assert usable
    for case in usable:
        assert list(ours.encode([case["text"]], case["lang"]).ids) == case["ids"], case["text"]


def test_small_and_real_dictionaries_give_the_released_tables(published):
    released = json.loads((published / "vocab-v2602-rebuilt.json").read_text("utf-8"))
    for data in (None, published.parent):
        tables = symbol_tables(*text_config("v2602", data))
        assert list(tables.items()) == [(name, table["tokens"]) for name, table in released.items()]
