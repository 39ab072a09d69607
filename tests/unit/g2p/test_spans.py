import random
import tracemalloc
from collections import deque
from itertools import pairwise

import pytest

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.g2p.text.lexicon import Lexicon
from mlx_engines.g2p.types import Block, Break, Phonemes
from tests.unit.g2p.test_frontend import LEXICON, MARKUP, TOKENS, segments, words

MODES = [{}, {"lexicon": LEXICON}, {"normalize": False, "lexicon": LEXICON}, {"prephonemized": True}]


def cut(text, span):
    return text[span[0] : span[1]]


def squeeze(text):
    return "".join(text.split())


def cases(seed, tokens=TOKENS, count=400):
    generator = random.Random(seed)
    for _ in range(count):
        text = "".join(generator.choices(tokens + [" "] * 12, k=generator.randrange(60)))
        options = {"language": generator.choice(["en", "de", "zh", "ru"]), "max_chars": generator.choice([1, 7, 300])}
        yield text, options | generator.choice(MODES)


def test_spans_are_in_order_and_words_make_up_their_segment():
    for text, options in cases(
        1, [*TOKENS, *MARKUP, "&fjlig;", "&nbsp;", "<br>", "\n| a | b |\n", "\n```\n", "[a b](c)"]
    ):
        found = segments(text, **options)
        edges = [0]
        for segment in found:
            edges += [segment.span[0], *(edge for word in segment.words for edge in word.span), segment.span[1]]
            assert squeeze("".join(map(words, segment.words))) == squeeze(words(segment)), text
            if segment.parts:
                assert squeeze("".join(word.source for word in segment.words)) == squeeze(segment.source), text
        assert all(a <= b for a, b in pairwise([*edges, len(text)])), text
        assert segments(list(text), **options) == found, text


def test_a_word_is_found_at_its_span_whatever_markup_is_around():
    # An entity and a table's comma are the only characters of a source that the user did not write.
    for text, options in cases(2, [token for token in TOKENS if token not in ("|", "&", "&amp;")]):
        for word in (word for segment in segments(text, **options) for word in segment.words if word.source):
            written = cut(text, word.span)
            assert (written[0], written[-1]) == (word.source[0], word.source[-1]), text
            remaining = iter(written)
            assert all(char in remaining for char in squeeze(word.source)), text


def test_blocks_lose_no_character_and_count_as_joined():
    generator = random.Random(3)
    for text, options in cases(3, [token for token in TOKENS if token[0] not in "\x1b\u200b"]):
        edges = [0, *sorted(generator.choices(range(len(text) + 1), k=3)), len(text)]
        blocks = [Block(generator.choice(["heading", "paragraph"]), text[a:b]) for a, b in pairwise(edges)]
        found = segments(blocks, **options)
        assert squeeze("".join(segment.source for segment in found)) == squeeze(text)
        for segment in found:
            assert squeeze(cut(text, segment.span)) == squeeze(segment.source), text
            assert not any(segment.span[0] < edge < segment.span[1] for edge in edges), text


@pytest.mark.parametrize(
    ("text", "sentences", "written"),
    [
        ("# Tea\r\n\r\n- **Boil** it.  *Now*", ["Tea", "**Boil** it.", "*Now*"], ["Tea", "Boil", "it.", "Now"]),
        ("See [the docs](http://a.io)", ["See [the docs](http://a.io)"], ["See", "the", "docs"]),
        ("Jo&#39;s &amp; un*believ*able", ["Jo&#39;s &amp; un*believ*able"], ["Jo&#39;s", "&amp;", "un*believ*able"]),
        ("\ufeff\x1b[1mso\u00adft\x1b[0m \x1b[ tea", ["so\u00adft\x1b[0m \x1b[ tea"], ["so\u00adft", "\x1b[", "tea"]),
        ("|a|**b**|c|", ["|a|**b**|c|"], ["a", "b", "c"]),
        ("```\n*a* b\n```\n> 👩‍🚀 c\n> d", ["*a* b", "👩‍🚀 c\n> d"], ["*a*", "b", "👩‍🚀", "c", "d"]),
        (f"[1]: https://a.io/{'x' * 900}\n  End", ["End"], ["End"]),
    ],
)
def test_spans_in_markup(text, sentences, written):
    found = segments(text)
    assert [cut(text, segment.span) for segment in found] == sentences
    assert [cut(text, word.span) for segment in found for word in segment.words] == written


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", {"Pay ": "Pay", "$3.50 ": "three dollars and fifty cents", "for ": "for", "4 kg.": "four kilograms."}),
        ("en", {"(Dr. ": "(Doctor", "Oak) ": "Oak)", "9:30 ": "nine thirty", "- ": "to", "9:45": "nine forty-five"}),
        ("zh", {"说：": "说：", "“买": '"买', "15": "十五", "台": "台", "iPad。”": 'iPad。"'}),
    ],
)
def test_each_word_has_its_reading(language, expected):
    text = "".join(expected)
    (segment,) = segments(text, language)
    assert [(cut(text, word.span), words(word)) for word in segment.words] == [
        (source.strip(), reading) for source, reading in expected.items()
    ]


def test_a_lexicon_phrase_is_one_word():
    (segment,) = segments("In New\nYork now", lexicon=Lexicon.load({"new york": "/nuː jɔːk/"}))
    assert [(word.parts, word.span) for word in segment.words] == [
        (("In",), (0, 2)),
        ((Phonemes("nuː jɔːk"),), (3, 11)),
        (("now",), (12, 15)),
    ]


def test_a_sentence_that_overflows_keeps_its_spans():
    text = "The barge drifted past the mill and " * 125 + "stopped."
    found = segments(text, max_chars=120)
    assert [cut(text, segment.span) for segment in found] == [segment.source for segment in found]
    assert [cut(text, word.span) for segment in found for word in segment.words] == text.split()


def test_a_long_text_leaves_nothing_behind():
    front = FrontEnd("en", max_chars=99)
    text = "- It is **here**. So\n\n" * 300
    deque(front.feed(text), maxlen=0)
    tracemalloc.start()
    try:
        (last,) = deque(front.feed(text), maxlen=1)
        assert tracemalloc.get_traced_memory()[1] < 100_000  # a span kept for each character would take 700 kB
    finally:
        tracemalloc.stop()
    assert cut(text * 2, last.span) == "So"
    assert last.span[1] == 2 * len(text) - 2


def test_breaks_around_blocks():
    found = segments(
        [
            "```\nLoose text",
            Block("heading", "Tea. A guide"),
            Block("paragraph", "Boil it. Pour\n\nit"),
            Block("paragraph", ""),
            Block("paragraph", "Drink"),
            "*Done*",
        ]
    )
    assert [(segment.source, segment.break_before, segment.span) for segment in found] == [
        ("Loose text", Break.NONE, (4, 14)),
        ("Tea.", Break.HEADING, (14, 18)),
        ("A guide", Break.SENTENCE, (19, 26)),
        ("Boil it.", Break.HEADING, (26, 34)),
        ("Pour it", Break.SENTENCE, (35, 43)),
        ("Drink", Break.PARAGRAPH, (43, 48)),
        ("Done", Break.PARAGRAPH, (48, 54)),
    ]


def test_a_block_is_normalised_but_is_not_markdown_and_does_not_wait():
    found = list(FrontEnd("en", max_chars=99).feed(Block("paragraph", "# a *b* &amp; `c. [Pay $2. No")))
    assert [segment.source for segment in found] == ["# a *b* &amp; `c.", "[Pay $2.", "No"]
    assert found[1].parts == ("[Pay two dollars.",)


def test_bad_blocks():
    with pytest.raises(InputError, match="'title' is not a kind of block"):
        Block("title", "Tea")
    with pytest.raises(InputError, match="not bytes"):
        Block("heading", b"Tea")
