"""What is silent in an LLM's reply or a note, and the choice for code blocks."""

import tracemalloc

import pytest

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.frontend import FrontEnd
from tests.unit.g2p.test_frontend import segments, spoken

CODE = "Run it:\n\n```sh\nmake\n\nls. <think>\n```\nDone."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<think>\nHm.\n\n# So.\n</think>\n\nYes.", ["Yes."]),
        ("Well. <Reasoning>Two. Three.</reasoning> Yes.", ["Well.", "Yes."]),
        ("A <think> tag. It stays.", ["A think tag.", "It stays."]),
        ("Type `<think>` or `</think>` here", ["Type think or think here"]),
        ("---\r\ntitle: Tea. A note\r\ntags:\r\n  - hot\r\n---\r\nBoil it.", ["Boil it."]),
        ("+++\ndraft = true\n+++\nBoil it.", ["Boil it."]),
        ("---\nNote: it is hot.\nSo wait a while.\n\n---\nGo.", ["Note: it is hot.", "So wait a while.", "Go."]),
        ("Go.\n\n---\nkey: value\n---\n", ["Go.", "key: value"]),
        ("One <!-- a.\n\nb. --> two.\n<!--\n\nc\n-->\nThree", ["One two.", "Three"]),
        ("Pay ~~ten. Or more~~ <del>nine</del> five.", ["Pay five."]),
        ("So~~much\n\nfun~~ here", ["Somuch", "fun here"]),
        ("<s>Hello.</s>", ["Hello."]),
        (
            "It rains[1][2]. It pours [3, 4]. It ends.[5] So 【4:0†a.pdf】 [[6]](http://a.io).",
            ["It rains.", "It pours.", "It ends.", "So."],
        ),
        ("See [2] for x[1] in [1, 5].", ["See [two] for x[one] in [one, five]."]),
        (f"A ![cat](data:image/png;base64,{'iVBO/+w0' * 500}==) sat.", ["A cat sat."]),
        (f"A [cat](http://a.io/{'x(y).z?' * 500} 'It. Sat') sat.", ["A cat sat."]),
        (f'A <img alt="B. C" src="data:image/png;base64,{"AAAA" * 500}"> cat.', ["A cat."]),
        (f"Go.\n\n[a]: <data:image/png;base64,{'AAAA' * 500}>\n", ["Go."]),
        ("$$\nx\n+ 1\n$$", ["x plus one"]),
    ],
    ids=lambda value: f"{value!s:.30}",
)
def test_what_is_silent(text, expected):
    assert spoken(text) == expected
    assert segments(list(text)) == segments(text)


def test_spans_count_the_hidden_text():
    text = "---\na: b\n---\n<think>No.</think>Try ~~red~~ green[1]."
    (segment,) = segments(text)
    assert [text[slice(*word.span)] for word in segment.words] == ["Try", "green[1]."]


def test_text_lost_to_an_unclosed_block_is_reported():
    first, lost = segments("Yes.\n<think>\nBut no.")
    assert (first.parts, lost.parts, lost.unspoken) == (("Yes.",), (), ("the text after an unclosed <think>",))


@pytest.mark.parametrize(("start", "end"), [("<think>", "</think>"), ("![](http://a.io/", ")")])
def test_hidden_text_is_not_held(start, end):
    text = f"{start}{'ab' * 10_000}{end}Go."
    assert spoken(text) == ["Go."]  # and compiles the rules
    tracemalloc.start()
    try:
        spoken(text)
        assert tracemalloc.get_traced_memory()[1] < 200_000
    finally:
        tracemalloc.stop()


def test_nothing_is_hidden_without_normalising():
    assert spoken("<think>a</think> ~~b~~", normalize=False) == ["<think>a</think> ~~b~~"]


def test_code_blocks():
    assert spoken(CODE) == ["Run it:", "make", "ls. think", "Done."]
    assert spoken(CODE, code_blocks="skip") == ["Run it:", "Done."]
    assert spoken(CODE, code_blocks="skip", normalize=False) == ["Run it:", "Done."]
    assert spoken(CODE, "fr", code_blocks="announce") == ["Run it:", "Bloc de code.", "Done."]
    assert CODE[slice(*segments(CODE, code_blocks="announce")[1].span)] == "```sh"
    with pytest.raises(InputError, match="code_blocks must be one of read, skip, announce, not 'mute'"):
        FrontEnd("en", max_chars=9, code_blocks="mute")
