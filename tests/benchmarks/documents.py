"""Peak memory for one chapter of a book, and of one ten times as long: `python -m tests.benchmarks.documents`."""

import contextlib
import tempfile
from pathlib import Path

from tests.benchmarks.processes import peak_megabytes
from tests.models.piper.cases import SENTENCES
from tests.unit.tasks.documents.files import docx, epub, pdf, zipped

LINES = [sentence for sentence in SENTENCES if sentence.isascii()]
CHAPTER = [LINES[number % len(LINES)] for number in range(400)]


def word(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def books(count):
    """The first chapter is short, and is the one that is spoken."""
    chapters = [[f"Chapter {number + 1}", *(CHAPTER if number else CHAPTER[:3])] for number in range(count + 1)]
    pages = ["".join(f"<p>{line}</p>" for line in chapter) for chapter in chapters]
    yield "txt", "".join(f"{line}\n\n" for chapter in chapters for line in chapter).encode()
    yield "html", "".join(pages).encode()
    yield "epub", zipped(epub({f"{number}.xhtml": page for number, page in enumerate(pages)}))
    yield "docx", zipped(docx("".join(word(line) for chapter in chapters for line in chapter)))
    sheets = (chapter[start : start + 45] for chapter in chapters for start in range(0, len(chapter), 45))
    yield "pdf", pdf(*([(line, 72, 720 - 14 * row, 12) for row, line in enumerate(sheet)] for sheet in sheets))


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    for count in (10, 100):
        for suffix, data in books(count):
            Path(f"{count}.{suffix}").write_bytes(data)
    print(f"{Path('10.txt').stat().st_size:,} and {Path('100.txt').stat().st_size:,} characters")
    for suffix in ("txt", "html", "epub", "docx", "pdf"):
        short, long = (
            peak_megabytes("speak", "-f", f"{count}.{suffix}", "--chapters", 1, "--seed", 1, "-o", "out.wav")
            for count in (10, 100)
        )
        print(f"{suffix}: {short:.0f} and {long:.0f} MB, {long / short - 1:+.0%}")
