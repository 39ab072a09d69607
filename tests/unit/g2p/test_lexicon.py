import pytest

from mlx_engines.errors import InputError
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


@pytest.mark.parametrize("line", ["word", "= x", "word =", "word = /abc", "word = //", "a = c"])
def test_a_malformed_line_is_named(tmp_path, line):
    path = tmp_path / "words.txt"
    path.write_text(f"a = b\n\n{line}\n")
    with pytest.raises(InputError, match="line 3"):
        Lexicon.load(str(path))
