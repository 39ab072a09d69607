import json
import random
import re
import shutil
import tracemalloc
import warnings
import zipfile

import pytest

import mlx_engines
from mlx_engines import InputError
from tests.support.commands import speech
from tests.unit.tasks.documents.files import SAVED, docx, epub, read, texts, titles, zipped

MILL = ["pandoc.docx", "pandoc2.epub", "pandoc3.epub", "libreoffice.docx", "libreoffice.pdf"]
FIVE = "".join(f"# {name}\n\nIt is {name}.\n\n" for name in "ABCDE")


@pytest.mark.parametrize("name", MILL)
def test_what_real_programs_save_reads_as_its_source(name):
    source = (SAVED / "mill.md").read_text("utf-8").split("---\n")[2].partition("[^1]:")[0]
    source = re.sub(r"\[\^\d]|# ", "", source).replace("^2^", "²").replace("^st^", "st")
    document = mlx_engines.read_document(SAVED / name)
    assert (document.title, document.author) == ("The Mill", "Anonymous")
    assert document.language == (None if name.endswith("pdf") else "en-GB")
    assert titles(document) == ["The Mill", "The Road", "The Inn"]
    assert texts(document.select("2-")) == [" ".join(part.split()) for part in source.strip().split("\n\n")]
    assert [block.text for block in document.select("2-") if block.kind == "heading"] == ["The Road", "The Inn"]


@pytest.mark.parametrize("name", ["pandoc.docx", "pandoc3.epub", "libreoffice.pdf"])
def test_damage_anywhere_is_read_past_or_refused(name):
    whole, chance, format = (SAVED / name).read_bytes(), random.Random(0), name.partition(".")[2]
    with pytest.raises(InputError, match="damaged"):
        read(whole[: len(whole) // 2], format)
    refused = 0
    for _ in range(12 if format == "pdf" else 100):
        data = bytearray(whole)
        for _ in range(8):
            data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            with warnings.catch_warnings(action="ignore"):
                assert texts(read(bytes(data), format))
        except InputError as error:
            refused += 1
            assert "\n" not in str(error)
    assert refused or format == "pdf"


@pytest.mark.parametrize(
    ("choice", "chosen"), [("2-3,5", "BCE"), (" 5, 1 – 2,", "ABE"), ("4-", "DE"), ("-2,2", "AB"), ([3, 1], "AC")]
)
def test_chapters_are_chosen_in_the_books_order_and_keep_their_numbers(choice, chosen):
    document = read(FIVE, "markdown").select(choice)
    assert [(each.number, each.title) for each in document.chapters] == [("ABCDE".index(c) + 1, c) for c in chosen]
    assert "".join(document) == "".join(f"# {name}\n\nIt is {name}.\n\n" for name in chosen)


@pytest.mark.parametrize("choice", ["0", "6", "2-9", "6-", "3-2", "two", "1 2", "-", "", [], ["1"]])
def test_a_bad_choice_is_refused(choice):
    with pytest.raises(InputError, match="chapter"):
        read(FIVE, "markdown").select(choice)


def test_the_command_lists_chapters_by_extension_in_any_case_or_by_the_named_format(tmp_path):
    book = shutil.copy(SAVED / "pandoc3.epub", tmp_path / "Mill.EPUB")
    listing = json.loads(speech("chapters", book, "--json").stdout)
    assert (listing["title"], listing["language"]) == ("The Mill", "en-GB")
    assert [(each["number"], each["title"]) for each in listing["chapters"]][1:] == [(2, "The Road"), (3, "The Inn")]
    words = len(" ".join(texts(mlx_engines.read_document(book))).split())
    assert 140 < words / listing["seconds"] * 60 < 220
    table = speech("chapters", book).stdout
    assert re.search(r"^ +2 +0:01:\d\d  The Road$", table, re.MULTILINE)
    assert speech("chapters", "-", "--input-format", "EPUB", stdin=book.read_bytes()).stdout == table
    assert speech("normalize", "-f", book, "--chapters", "3").stdout.startswith("The Inn\n")
    speech("chapters", book, "--input-format", "mobi").assert_refused("mobi", "epub")
    speech("chapters", book, "--input-format", "docx").assert_refused("no Word document")
    speech("chapters", tmp_path / "none.pdf").assert_refused("cannot read", "none.pdf")
    speech("chapters", tmp_path).assert_refused("folder")


def test_an_epub_may_be_a_folder(tmp_path):
    zipfile.ZipFile(SAVED / "pandoc3.epub").extractall(tmp_path / "mill.epub")
    assert titles(mlx_engines.read_document(tmp_path / "mill.epub")) == ["The Mill", "The Road", "The Inn"]


@pytest.mark.parametrize("format", ["text", "html", "epub", "docx"])
def test_the_text_is_not_held(format, tmp_path, monkeypatch):
    monkeypatch.setattr("mlx_engines.tasks.documents.spool._IN_MEMORY", 1)

    def peak(count):
        paragraph = "Extraordinarily " * 250
        html, word = f"<p>{paragraph}</p>" * count, f"<w:p><w:r><w:t>{paragraph}</w:t></w:r></w:p>" * count
        forms = {"text": f"{paragraph}\n\n" * count, "html": html, "epub": epub({"a": html}), "docx": docx(word)}
        data = forms[format]
        (tmp_path / "book").write_bytes(data.encode() if isinstance(data, str) else zipped(data))
        tracemalloc.start()
        try:
            assert sum(1 for _ in mlx_engines.read_document(tmp_path / "book", format=format)) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(300) - peak(75) < 200_000  # of 900,000 more characters
