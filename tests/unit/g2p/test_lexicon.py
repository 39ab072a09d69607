import warnings

import pytest

from mlx_engines.errors import InputError, SpeechWarning
from mlx_engines.g2p.text.lexicon import Lexicon
from mlx_engines.g2p.types import Phonemes
from tests.unit.g2p.test_frontend import segments


@pytest.mark.parametrize(
    ("entries", "text", "expected"),
    [
        ({"cat": "kat"}, "Cat, CAT, cats, bobcat", "kat, kat, cats, bobcat"),
        ({"US": "you ess", "us": "uss"}, "US and Us", "you ess and uss"),
        ({"Nice": "neece"}, "nice Nice", "nice neece"),
        ({"new": "noo", "new york": "the city"}, "New\nYork is new", "the city is noo"),
        ({"C++": "see plus plus", "C": "sea"}, "C++ or C", "see plus plus or sea"),
        ({"3M": "three em"}, "3M has 3, not 1.3M", "three em has three, not one point three million"),
        ({"Dr. Oak": "the professor"}, "Ask Dr. Oak now", "Ask the professor now"),
        ({"Panic! At Home": "the band"}, "See Panic! At Home live", "See the band live"),
        ({"qty.": "quantity"}, "The qty. is low", "The quantity is low"),
        ({"don": "dawn", "o'neil": "oh neel"}, "Don, don't, O’Neil", "dawn, don't, oh neel"),
        ({"R2": "are 2"}, "R2", "are two"),
        ({"重庆": "崇庆"}, "去重庆玩", "去崇庆玩"),
        ({"🎉": "hooray"}, "Yes🎉", "Yes hooray"),
    ],
)
def test_respelling(entries, text, expected):
    assert [segment.parts for segment in segments(text, lexicon=Lexicon.load(entries))] == [(expected,)]


@pytest.mark.parametrize("normalize", [True, False])
def test_a_file(tmp_path, normalize):
    path = tmp_path / "words.txt"
    path.write_text("# names\r\n\r\nNguyễn = /ŋwɪn/  # a surname\r\nC# = see sharp\r\n#yes=hash yes", encoding="utf-16")
    (segment,) = segments("Ask Nguyễn’s C# team #yes.", lexicon=Lexicon.load(path), normalize=normalize)
    assert segment.parts == ("Ask ", Phonemes("ŋwɪnz"), " see sharp team hash yes.")


@pytest.mark.parametrize(
    ("line", "text", "expected"),
    [
        *(
            (line, "Ask Oak now", "Ask oh k now")
            for line in (
                '"Oak = oh k"',
                ' "Oak = oh k",,',
                '"Oak=oh k"  # a name',
                '"Oak = oh k # a name";',
                '"Oak" = "oh k"',
                '"Oak" = oh k',
                "“Oak = oh k”",
                "„Oak“ = „oh k“",
                "« Oak = oh k »",
                "'Oak = oh k'",
                "'Oak' = 'oh k'",
                "‘Oak’ = ‘oh k’,",
                '"# names, mostly"\n,,\n""\nOak = oh k',
                "# names\u2028Oak = oh k",
                "\x1b[1;32mOak = oh k\x1b[0m",
                "elm = e\fOak = oh k",
            )
        ),
        ('"12"" disc = record"', 'A 12" disc', "A record"),
        ('"1. Mai" = May Day', "On 1. Mai", "On May Day"),
        ('" = quote', 'Say " now', "Say quote now"),
        ("'em = them", "Get 'em", "Get them"),
        ("'tis = 'it is'", "'tis so", "'it is' so"),
        (".NET = dot net\nC++ = see\nYahoo! = yah\n$ sign = buck", ".NET, C++, $ sign", "dot net, see, buck"),
    ],
)
def test_a_line_in_quotes_or_with_marks_of_its_own_applies(tmp_path, line, text, expected):
    (tmp_path / "words.txt").write_text(line, encoding="utf-8")
    with warnings.catch_warnings(action="error"):
        lexicon = Lexicon.load(tmp_path / "words.txt")
    assert [segment.parts for segment in segments(text, lexicon=lexicon)] == [(expected,)]


@pytest.mark.parametrize(
    "word",
    ["- Oak", "• Oak", "1. Oak", "// Oak", "**Oak**", "`Oak`", "[Oak]", "'Oak'", '"Oak', ",Oak", "Oak,", "Oak :"],
)
def test_a_line_that_would_hardly_ever_match_is_named(tmp_path, word):
    (tmp_path / "words.txt").write_text(f"a = b\n{word}= oh k", encoding="utf-8")
    with pytest.warns(SpeechWarning, match="line 2: .* matches only text that has those marks"):
        Lexicon.load(tmp_path / "words.txt")


def test_two_entries_on_one_line_are_named(tmp_path):
    (tmp_path / "words.txt").write_text("a = b; c = d")
    with pytest.warns(SpeechWarning, match="line 1: all of 'b; c = d' is the reading of 'a'"):
        Lexicon.load(tmp_path / "words.txt")


@pytest.mark.parametrize(
    "line", ['"word"', '"" = x', '"word","x"', "word", "= x", "word =", "word = /abc", "word = //", "a = c"]
)
def test_a_malformed_line_is_named(tmp_path, line):
    path = tmp_path / "words.txt"
    path.write_text(f"a = b\n\n{line}\n")
    with pytest.raises(InputError, match="line 3"):
        Lexicon.load(str(path))
