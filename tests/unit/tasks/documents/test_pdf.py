import pytest

import mlx_engines
from mlx_engines import InputError, SpeechWarning
from tests.unit.tasks.documents.files import SAVED, outline, pdf, read, texts

NAMES = ["miller", "carter", "bargeman", "farmer", "baker"]


def column(*lines, x=72, top=700):
    return [(text, x, top - 14 * index, 12) for index, text in enumerate(lines)]


def story(name):
    return [f"The {name} went down to the river and waited", f"there until the {name} saw a boat."]


@pytest.mark.parametrize(
    "margin",
    [
        lambda page: [("The Mill", 72, 750, 10), (f"- {page + 7} -", 300, 40, 10)],
        lambda page: [(f"{page + 7} The {NAMES[page]} tale", 72, 750, 12)],
        lambda page: [(f"{page + 7} Who saw the {NAMES[page]}?", 72, 750, 12)],
        lambda page: [("The Mill", 72, 714, 12), (f"Draft, page {page + 1} of 5", 72, 40, 12)],
        lambda page: [(["i", "ii", "iii", "iv", "v"][page], 300, 40, 12)],
    ],
)
def test_running_heads_and_page_numbers_are_silent(margin):
    pages = [margin(page) + column(*story(name)) for page, name in enumerate(NAMES)]
    assert " ".join(texts(read(pdf(*pages), "pdf"))) == " ".join(line for name in NAMES for line in story(name))


@pytest.mark.parametrize("size", [12, 18])
def test_a_heading_or_a_sentence_that_counts_with_the_pages_is_no_running_head(size):
    pages = [[(f"Chapter {page}", 72, 740, size), *column(f"This is the text of page {page}.")] for page in (1, 2, 3)]
    assert outline(read(pdf(*pages), "pdf")) == [
        (f"Chapter {page}", [f"Chapter {page}", f"This is the text of page {page}."]) for page in (1, 2, 3)
    ]


def test_a_sentence_goes_on_over_a_hyphen_a_column_a_footnote_and_a_page():
    left, right = column("The mill had been aban-", "doned for years, and"), column("nobody came", x=320)
    notes = [("1", 390, 705, 7), ("1 A note in small type.", 72, 80, 9)]
    document = read(pdf(left + right + notes, column("to see it.")), "pdf")
    assert mlx_engines.normalize_text(document) == ["The mill had been abandoned for years, and nobody came to see it."]


def test_scanned_pages_are_refused_or_listed():
    with pytest.raises(InputError, match=r"no text layer.*OCR"):
        read(pdf(None, None), "pdf")
    with pytest.warns(SpeechWarning, match="no text layer: 3$"):
        assert texts(read(pdf(None, column("Some text."), None), "pdf")) == ["Some text."]


def test_a_password_is_named():
    with pytest.raises(InputError, match="encrypted with a password"):
        mlx_engines.read_document(SAVED / "locked.pdf")
