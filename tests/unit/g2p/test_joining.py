import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.g2p.text.joining import Joiner
from mlx_engines.g2p.text.lexicon import Lexicon
from mlx_engines.g2p.types import Break, Phonemes


def segments(text, language="en", max_chars=30, **options):
    front_end = FrontEnd(language, max_chars=max_chars, **options)
    return [*front_end.feed(text), *front_end.finish()]


def joined(text, language="en", max_chars=30, **options):
    joiner = Joiner(max_chars)
    return [*joiner.feed(segments(text, language, max_chars, **options)), *joiner.finish()]


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("Hi. Yes. No! Why?", "en", ["Hi.", "Yes. No! Why?"]),
        ("Hi. Yes.\n\nNo. Why?\n\n# End\n\nBye.", "en", ["Hi.", "Yes.", "No. Why?", "End", "Bye."]),
        ("Hi. It is 777. So. No.", "en", ["Hi.", "It is", "777.", "So. No."]),  # the limit is on what is spoken
        ("好。你来吗？我来。", "zh", ["好。", "你来吗？我来。"]),
    ],
)
def test_sentences_after_the_first_are_joined_within_a_paragraph_and_the_limit(text, language, expected):
    assert [segment.source for segment in joined(text, language)] == expected


def test_text_and_phonemes_keep_a_space_between_them():
    *_, last = joined("Hi. Go on. Nguyen came.", lexicon=Lexicon.load({"Nguyen": "/win/"}))
    assert last.parts == ("Go on. ", Phonemes("win"), " came.")
    assert joined("a.\nb.\nc.", prephonemized=True)[-1].parts == (Phonemes("b. c."),)


@given(st.lists(st.sampled_from(["Go. ", "Not yet, no. ", "\n\n", "🙂. ", "It is 21. ", "well "]), max_size=14))
def test_no_word_paragraph_or_unspoken_character_is_lost(pieces):
    def kept(own):
        spoken = [segment for segment in own if segment.parts]
        return (
            [word for segment in own for word in segment.words],
            " ".join("".join(segment.parts) for segment in spoken),
            [segment.span[0] for segment in spoken if segment.break_before > Break.SENTENCE],
            {char for segment in own for char in segment.unspoken},
        )

    text = "".join(pieces)
    assert kept(joined(text)) == kept(segments(text))
    assert all(len("".join(segment.parts)) <= 30 for segment in joined(text))
