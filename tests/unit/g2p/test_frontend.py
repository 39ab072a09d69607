import random
import textwrap
import tracemalloc
from dataclasses import replace
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.g2p.text.lexicon import Lexicon
from mlx_engines.g2p.types import Break, Phonemes


def segments(fragments, language="en", max_chars=300, **options):
    front = FrontEnd(language, max_chars=max_chars, **options)
    pieces = [fragments] if isinstance(fragments, str) else fragments
    return [segment for piece in pieces for segment in front.feed(piece)] + list(front.finish())


def words(segment):
    return "".join(part.symbols if isinstance(part, Phonemes) else part for part in segment.parts)


def spoken(text, language="en", **options):
    return [words(segment) for segment in segments(text, language, **options)]


def wherever(found):
    """Segments without their places in the text."""
    return [
        replace(segment, span=None, words=[replace(word, span=None) for word in segment.words]) for segment in found
    ]


TOKENS = [
    *" \n\r\t.,!?…。？\"'“”「」«»*_`#>|-[]()<&;\\$%°/:~^+=@",
    *[
        "Dr",
        "No",
        "etc",
        "The",
        "she",
        "J",
        "e.g",
        "p.m",
        "Mai",
        "am",
        "St",
        "km",
        "m²",
        "x",
        "Yahoo",
        "\r\n",
        "\n\n",
        ". ",
    ],
    *["0", "1", "3", "12", "50", "000", "2024", "1984", "½", "③", "٣", "５", "⁻", "e\u0301", "\u200b", "\x00", "👩‍🚀"],
    *[
        "你好",
        "年",
        "と",
        "개",
        "नमस्ते।",
        "```",
        "**",
        "](",
        "- ",
        "1. ",
        "&amp;",
        "<b>",
        "http://a.io",
        "\n[1]: ",
        "€",
        "st",
        "h",
        "\x1b",
        "\x1b[1m",
    ],
]
MARKUP = ["<think>", "</think>", "<!--", "-->", "~~", "$$", "\\frac", "{", "---\n", "a: ", "[1]", "II", "IT ", "2) "]
LANGUAGES = ["en", "en-GB", "es", "de", "fr", "it", "pt", "vi", "hi", "zh", "ja", "ar", "ko", "yue"]
LEXICON = Lexicon.load({"Dr. The": "doctor", "Yahoo!": "/jɑːhuː/", "3 km": "route 3"})
texts = st.lists(st.sampled_from(TOKENS + MARKUP), max_size=50).map("".join)


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(
    texts | st.text(max_size=40),
    st.sampled_from([*LANGUAGES, "ru"]),
    st.sampled_from([1, 7, 30, 300]),
    st.sampled_from([{}, {"lexicon": LEXICON}, {"normalize": False, "lexicon": LEXICON}, {"prephonemized": True}]),
    st.lists(st.integers(0, 120)),
)
def test_any_split_gives_the_segments_of_the_joined_text(text, language, max_chars, options, cuts):
    edges = [0, *sorted(cuts), None]
    fragments = [text[edges[i] : edges[i + 1]] for i in range(len(edges) - 1)]
    whole = segments(text, language, max_chars, **options)
    assert segments(fragments, language, max_chars, **options) == whole
    assert all(len(words(segment)) <= max_chars for segment in whole)


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_digit_is_left(language):
    generator = random.Random(1)
    for _ in range(150):
        text = "".join(generator.choices(TOKENS + list("0123456789") * 5, k=25))
        assert not any(char.isdigit() for char in "".join(spoken(text, language))), text


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(texts, st.sampled_from([3, 20, 300]))
def test_without_normalising_the_sources_hold_every_character(text, max_chars):
    sources = "".join(segment.source for segment in segments(text, max_chars=max_chars, normalize=False))
    assert "".join(sources.split()) == "".join(text.split())


def test_fragments_of_a_price_and_a_title():
    assert spoken(["It co", "sts 3", ".", "50 at Dr", ". Oak's shop."]) == [
        "It costs three point five zero at Doctor Oak's shop."
    ]


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ['"Shut the gate," she said.', '"Now."']),
        ("en", ['"Now?" she asked.', '"Now!"', "He left."]),
        ("en", ["J. K. Rowling met Dr. Oak in the U.S. Army.", "So did I.", "Fine."]),
        ("en", ["Use plan B.", "Then see No. 5, e.g. Tom's.", "I said no.", "5 left."]),
        ("en", ["Bring pens, ink, etc. and go at 5 p.m. Monday.", "Bring ink etc.", "Go."]),
        ("en", ["Well... maybe.", "Wait…", "What?!", "It is 3.50.", "Go."]),
        ("en", ["Ask Lee & co. about the bldg. next door.", "See Oklahoma! with me.", "Ah! now I see."]),
        ("en", ["She left (it was late.) and ran.", "He said, 'Go on.' and sat.", "It ends [...] So what."]),
        ("en", ["Do this: 1. Sit.", "2. Set it to 3.", "Wait.", "3. Stand."]),
        ("en", ["a) Tea for two", "b) Cake"]),
        ("en", ["How many?", "7.", "No more."]),
        ("tr", ["IV. Murat geldi.", "Gitti."]),
        ("de", ["Am 3. Mai kam der 2. Zug, z. B. Peters.", "Er war 3.", "Dann ging er 1984.", "Peter blieb."]),
        ("fr", ["« Ça va ? » dit M. Dupont.", "« Oui. »", "Il part."]),
        ("hi", ["यह घर है।", "वह कौन है?"]),
        ("hi", ["रुको… क्या कहा?", "हाँ... ठीक है।"]),
        ("ko", ["잠깐… 뭐라고?", "네."]),
        ("ar", ["كيف حالك؟", "أنا بخير."]),
        ("zh", ["他说：“你好。”", "真的吗？！", "是的。"]),
        ("ja", ["「行く。」と言った。", "はい。"]),
    ],
)
def test_sentence_ends(language, sentences):
    text = ("" if language in ("zh", "ja") else " ").join(sentences)
    assert [segment.source for segment in segments(text, language)] == sentences


@pytest.mark.parametrize(
    "text",
    [
        "Hello there.\n",
        "Hello there. ",
        "Why? ",
        "Thanks, Ann! ",
        "See Oklahoma!\n",
        '"Go." ',
        "# Title\n",
        "No.\n",
        "42.\n",
        "你好。\n",
        "Hi\n\n",
    ],
)
def test_a_complete_segment_does_not_wait(text):
    assert len(list(FrontEnd("en", max_chars=99).feed(text))) == 1


@pytest.mark.parametrize(
    "text", ["See Dr. ", "See Oklahoma! ", "It is 3.", '"Now?" ', "a line that wraps\n", "By J.\n"]
)
def test_an_ambiguous_end_waits(text):
    assert not list(FrontEnd("en", max_chars=99).feed(text))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "  \n   "])
def test_hard_wrapping_reads_like_the_clean_text(newline):
    text = 'On May 3, 2021 the well-known Dr. Oak paid $3.50 for 4 kg. "Now?" she asked. She was 42. J. K. Lee left.'
    for width in range(12, 60):
        assert wherever(segments(newline.join(textwrap.wrap(text, width)))) == wherever(segments(text)), width


def test_a_wrap_in_chinese_adds_no_space():
    text = "他说：“今天天气很好。”我们去公园，走了3公里。"
    for cut in range(1, len(text)):
        assert wherever(segments(f"{text[:cut]}\r\n{text[cut:]}", "zh")) == wherever(segments(text, "zh")), cut


def test_breaks():
    found = segments(
        "# Tea\nBoil it. Pour it.\n\nYou need:\n- a cup\n  of tea\n2. milk\n\nNotes\n-----\n**Last**\nDone"
    )
    assert [(segment.source, segment.break_before.name) for segment in found] == [
        ("Tea", "NONE"),
        ("Boil it.", "HEADING"),
        ("Pour it.", "SENTENCE"),
        ("You need:", "PARAGRAPH"),
        ("a cup of tea", "PARAGRAPH"),
        ("2. milk", "PARAGRAPH"),
        ("Notes", "HEADING"),
        ("Last", "HEADING"),
        ("Done", "PARAGRAPH"),
    ]


@pytest.mark.parametrize(
    ("markdown", "sources"),
    [
        ("**Careful:** the *left* tap is hot.", ["Careful: the left tap is hot."]),
        ("***Both*** __bold__ _it_ ~~old~~ un*believ*able", ["Both bold it unbelievable"]),
        ("*One. Two.* **Three.** Four", ["One.", "Two.", "Three.", "Four"]),
        ("2 * 3, 2*3, snake_case, a < b and c > d", ["2 * 3, 2*3, snake_case, a < b and c > d"]),
        ("See [the docs. Now](http://a.io/x_(y)) ![a cat](c.png).[^1] Go", ["See the docs. Now a cat.", "Go"]),
        ("Run `a. *b*` or \\*c\\*", ["Run a. *b* or *c*"]),
        ("```py\n# a *b*\n\nc\n```\nAfter", ["# a *b*", "c", "After"]),
        ("> Quoted\n> text\n\n---\n\n* [x] done", ["Quoted text", "done"]),
        ("| A | B |\n|:--|--:|\n|1|2|\n\nEnd", ["A, B", "1, 2", "End"]),
        ("Tom &amp; Jo&#39;s<br><b>cat</b> &nope; <!-- no. -->", ["Tom & Jo's cat &nope;"]),
        ('See [it][1].\n\n[1]: https://a.io/x "A. B"\n[b c]: <d e>\n> [f]: ./g.md\nEnd', ["See it.", "End"]),
        (f"Go.\n[1]: https://a.io/{'x' * 900}\nEnd\n\n[2]: docs/a.md", ["Go.", "End"]),
        ("[Ann]: Hello\n\n[1]: http://a.io is down", ["[Ann]: Hello", "[1]: http://a.io is down"]),
        ("```\n[1]: http://a.io\n```", ["[1]: http://a.io"]),
        ("这是**重点**。**好。**再见", ["这是重点。", "好。", "再见"]),
    ],
)
def test_markdown(markdown, sources):
    assert [segment.source for segment in segments(markdown)] == sources


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "We’ll see, won’t we?", "We'll see, won't we?"),
        ("en", "Step ③ covers 4 m².", "Step three covers four square meters."),
        ("en", "\ufeffThe ﬁne ＡＢＣ so\u00adft\u200b cafe\u0301", "The fine ABC soft café"),
        ("zh", "请把 USB 线插到 laptop 上，好吗？", None),
        ("zh", "二〇二四年", None),
        ("ja", "二〇二四年", None),
        ("ko", "ㅋㅋ ㅠㅠ ㄱㅏ", None),
        ("ko", "\uffbb\uffbb ㉠ \u1112\u1161\u11ab", "ㅋㅋ ㄱ 한"),
        ("zh", "我有2個iPhone 15和USB 3.0线。", "我有两個iPhone 十五和USB 三点零线。"),
        ("yue", "2024年3月8號，2間房要$250，平咗15%。", "二零二四年三月八號，两間房要两百五十蚊，平咗百分之十五。"),
        ("hi", "क्\u200dष और हिन्दी।", None),
        ("en", "\x1b[1;32mGreen\x1b[0m tea", "Green tea"),
        ("vi", "Tiếng Việt rất đẹp", None),
        ("fa", "می\u200cخواهم، بله؟", None),
        ("th", "น้ำดื่ม", None),
        ("ru", "Это 5% и 3,5 €.", "Это 5% и 3,5 евро."),
    ],
)
def test_clean_up(language, text, expected):
    (segment,) = segments(text, language)
    assert (words(segment), segment.unspoken) == (expected or text, ())


def test_what_cannot_be_spoken_is_reported():
    (segment,) = segments("Go 👩‍🚀 now\x07 ♞ Ж 🎉!")
    assert (segment.parts, segment.unspoken) == (("Go now Ж!",), ("👩‍🚀", "\x07", "♞", "🎉"))


def test_punctuation_alone_has_no_parts_and_passes_its_break_on():
    assert [(segment.parts, segment.source) for segment in segments('"')] == [((), '"')]
    assert segments("One.\n\n?! Two.")[-1].break_before is Break.PARAGRAPH
    assert segments(" \n\n") == []


def test_a_run_on_sentence_is_cut_and_loses_nothing():
    text = "The barge drifted past the mill and " * 125 + "stopped."
    found = spoken(text, max_chars=120)
    assert " ".join(found) == text
    assert max(map(len, found)) <= 120


def test_the_bound_counts_spoken_text_and_prefers_clauses():
    found = segments("We paid **$1,250** on Friday, and then 77 more.", max_chars=62)
    assert [(words(segment), segment.source, segment.break_before) for segment in found] == [
        ("We paid one thousand two hundred fifty dollars on Friday,", "We paid $1,250 on Friday,", Break.NONE),
        ("and then seventy-seven more.", "and then 77 more.", Break.CLAUSE),
    ]
    assert spoken("किकिकि", "hi", max_chars=3) == ["कि"] * 3
    assert spoken("今天天气很好，我们去公园", "zh", max_chars=10) == ["今天天气很好，", "我们去公园"]


@pytest.mark.parametrize(
    "unit", ["a", "~~a ", "\\[", "7", "好", "[", "*", "`a ", "<!--", "-", " a", ".", "Dr. ", "\u0301", "> ", "1,"]
)
def test_endless_text_yields_at_once_and_holds_little(unit):
    text = "x" + unit * 1_000_000
    front = FrontEnd("en", max_chars=100)
    assert segments("Dr. 1 [a] *b* 2,3.")  # compiles the rules
    tracemalloc.start()
    try:
        assert len(list(islice(front.feed(text), 2))) == 2
        assert tracemalloc.get_traced_memory()[1] < 4_000_000
    finally:
        tracemalloc.stop()


def test_an_abandoned_iterator_loses_nothing():
    front = FrontEnd("en", max_chars=99)
    assert next(front.feed("One. Two. Thr")).source == "One."
    front.feed("ee.")
    assert [segment.source for segment in front.finish()] == ["Two.", "Three."]


def test_without_normalising():
    assert spoken("**It’s**  $3\nat Dr. Oak 🎉. Go", normalize=False) == ["**It’s** $3 at Dr. Oak 🎉.", "Go"]


def test_prephonemized():
    found = segments("hə.ˈloʊ  wɜːld. n i3 . h ao3\n*a*", prephonemized=True)
    assert [segment.parts for segment in found] == [(Phonemes(p),) for p in ["hə.ˈloʊ wɜːld.", "n i3 . h ao3", "*a*"]]


def test_bad_arguments():
    with pytest.raises(InputError, match="language tag"):
        FrontEnd("", max_chars=9)
    with pytest.raises(InputError, match="max_chars"):
        FrontEnd("en", max_chars=0)
    with pytest.raises(InputError, match="bytes"):
        FrontEnd("en", max_chars=9).feed(b"Hi")
