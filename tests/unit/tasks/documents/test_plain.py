import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.tasks.documents.files import outline, read, texts, titles

HEADER = """The Project Gutenberg eBook of The Mill

This eBook is for the use of anyone.

Title: The Mill
       and the Inn

Author: Anonymous

Language: French

*** START OF THE PROJECT GUTENBERG EBOOK THE MILL
AND THE INN ***

Produced by volunteers

"""
BOOK = "CHAPTER I.\nThe Road\n\nIt was long.\n\nCHAPTER II.\nThe Inn\n\nIt was shut.\n\n"
FOOTER = "End of Project Gutenberg's The Mill\n\n*** END OF THE PROJECT GUTENBERG EBOOK THE MILL ***\n\nA licence.\n"
PIECES = ["# A", "Chapter 1", "```", "---", "a: b", "<!--", "-->", "é", " ", "\n", "\r\n", "\r", "\f", "x" * 20_000]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_every_character_is_passed_on(text):
    document = read(text, "markdown")
    assert "".join(document) == text
    assert [each.characters for each in document.chapters] == [len("".join(each)) for each in document.chapters]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Book\n## One *way*\na\n### Part\nb\n## [Two](x.md)\nc d", ["One way", "Two"]),
        ("One\n===\na b\n\nTwo\n===\nc d", ["One", "Two"]),
        ("# One\n```sh\n# no\n\n# no\n```\n<!--\n# no\n-->\n# Two\nsome more text", ["One", "Two"]),
        ("# Part I\n## Chapter 1\na\n## Chapter 2\nb\n# Part II\n## Chapter 3\nc", [f"Chapter {n}" for n in "123"]),
        (
            "Chapter One\n\nChapter 3 explains it.\n\nChapter Two: Home\n\nAt last.",
            ["Chapter One", "Chapter Two: Home"],
        ),
        ("I.\n\nSome text.\n\nII.\n\nMore text.", ["I.", "II."]),
        ("第一章 山\n\n很高。\n\n第二章 水\n\n很深。", ["第一章 山", "第二章 水"]),
        ("No heading at all.", ["Section 1"]),
    ],
)
def test_headings_give_the_chapters(text, expected):
    assert titles(read(text, "text")) == expected


def test_a_table_of_contents_starts_no_chapter():
    contents = "".join(f"Chapter {number}\n\nIts title, 9\n\n" for number in range(1, 5))
    chapters = "".join(f"Chapter {number}\n\n{'Some text. ' * 20}\n\n" for number in range(1, 5))
    assert titles(read(contents + chapters, "text")) == ["Section 1", *(f"Chapter {n}" for n in range(1, 5))]


def test_front_matter_describes_the_document():
    document = read("---\ntitle: 1984\nauthor: [Ann, Bo]\nlang: no\n---\nText.", "markdown")
    assert (document.title, document.author, document.language) == ("1984", "Ann, Bo", "no")


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_gutenbergs_boilerplate_is_left_out(newline, encoding):
    document = read((HEADER + BOOK + FOOTER).replace("\n", newline).encode(encoding), "text")
    assert "".join(document) == BOOK.replace("\n", newline)
    assert (document.title, document.author, document.language) == ("The Mill and the Inn", "Anonymous", "fr")
    assert titles(document) == ["CHAPTER I. The Road", "CHAPTER II. The Inn"]


def test_gutenbergs_boilerplate_is_left_out_of_joined_books_and_of_html():
    assert "".join(read((HEADER + BOOK + FOOTER) * 2, "text")) == BOOK * 2
    page = f"<h2>Gutenberg</h2><pre>{HEADER}</pre><h2>One</h2><p>Text.<pre>{FOOTER}</pre><h2>Licence</h2><p>Terms."
    assert outline(read(page, "html")) == [("One", ["One", "Text."])]


def test_a_text_about_gutenberg_loses_nothing():
    assert texts(read("Produced by us.\n\nEnd of Project Gutenberg?\n\nNo.", "text"))[-2:] == [
        "End of Project Gutenberg?",
        "No.",
    ]
