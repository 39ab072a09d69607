import pytest

from mlx_engines.tasks.scoring import Score, score


@pytest.mark.parametrize(
    ("language", "expected", "heard"),
    [
        ("en", "**Three** boats cost $21, didn’t they?", "3 boats cost twenty-one dollars didn't they"),
        ("en-GB", "The lighthouse is over there.", "the light house is overthere"),
        ("de", "Zwölf große Straßen", "12 GROSSE Strassen"),
        ("ru", "Ещё три дня", "еще 3 дня"),
        ("haw", "3 mau hale", "3 mau hale."),
        ("tr", "İki ılık", "iki ILIK"),
        ("ar", "ذَهَبْتُ إلى", "ذهبت الى"),
        ("zh", "我们有三个问题。", "我們有3個問題"),
        ("ja", "りんごを食べる。", "リンゴを 食べる"),
        ("ko", "공원에 갔습니다", "공원에갔습니다."),
    ],
)
def test_other_spellings_of_the_same_speech_are_no_errors(language, expected, heard):
    found = score(expected, heard, language)
    assert (found.errors, found.length > 1) == (0, True)


@pytest.mark.parametrize(
    ("language", "expected", "heard", "result"),
    [
        ("en", "the cat sat down", "the bat sat right down", Score(2, 4, "word")),
        ("en", "3 boats", "4 boats", Score(1, 2, "word")),
        ("en", "the cat sat", "", Score(3, 3, "word")),
        ("en", "...", "hello", Score(1, 0, "word")),
        ("hi", "काम करो", "कम करो", Score(1, 2, "word")),
        ("zh-CN", "今天天气很好", "今天天气不好吗", Score(2, 6, "character")),
    ],
)
def test_errors_are_counted(language, expected, heard, result):
    assert score(expected, heard, language) == result


def test_the_rate_is_of_the_expected_length():
    assert (Score(1, 4, "word").rate, Score(2, 0, "word").rate) == (0.25, 2)
