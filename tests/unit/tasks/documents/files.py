"""Small documents, written by hand. Those in `saved` are `mill.md` as pandoc and LibreOffice save it."""

import io
import zipfile
from pathlib import Path

import mlx_engines

SAVED = Path(__file__).with_name("saved")
CONTAINER = """<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
<rootfiles><rootfile full-path="OPS/book.opf"/></rootfiles></container>"""
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:mc="urn:mc"'


def read(data, format, **options):
    stream = io.BytesIO(data.encode() if isinstance(data, str) else data)
    return mlx_engines.read_document(stream, format=format, **options)


def texts(document):
    return [" ".join(getattr(block, "text", block).split()) for block in document]


def outline(document):
    return [(chapter.title, texts(chapter)) for chapter in document.chapters]


def titles(document):
    return [chapter.title for chapter in document.chapters]


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def epub(pages, contents=(), metadata="", manifest="", spine=None):
    """The members of an EPUB 3. The manifest lists the pages backwards, so that only the spine has their order."""
    names = list(pages)
    items = "".join(
        f'<item id="p{index}" href="text/{name.replace(" ", "%20")}" media-type="application/xhtml+xml"/>'
        for index, name in reversed(list(enumerate(names)))
    )
    spine = spine or "".join(f'<itemref idref="p{index}"/>' for index in range(len(names)))
    links = "".join(f'<li><a href="text/{href}">{title}</a></li>' for href, title in contents)
    return {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": CONTAINER,
        "OPS/book.opf": f"""<package xmlns="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/">
            <metadata>{metadata}</metadata><manifest>{items}{manifest}
            <item id="nav" href="nav.xhtml" media-type="application/xhtml+xml" properties="nav"/></manifest>
            <spine><itemref idref="nav"/>{spine}</spine></package>""",
        "OPS/nav.xhtml": f'<html><body><h1>Guide</h1><nav epub:type="toc"><ol>{links}</ol></nav></body></html>',
        **{
            f"OPS/text/{name}": f'<?xml version="1.0"?><html><head><title/></head><body>{body}</body></html>'
            for name, body in pages.items()
        },
    }


def docx(body, styles="", prolog=""):
    def relation(kind, target):
        return f'<Relationships><Relationship Type="{RELATIONS}/{kind}" Target="{target}"/></Relationships>'

    return {
        "_rels/.rels": relation("officeDocument", "/word/main.xml"),
        "word/_rels/main.xml.rels": relation("styles", "styles.xml"),
        "word/styles.xml": f"<w:styles {WORD}>{styles}</w:styles>",
        "word/main.xml": f"{prolog}<w:document {WORD}><w:body>{body}</w:body></w:document>",
    }


def pdf(*pages):
    """A page is its lines as (text, x, y, size), or None for a picture."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for lines in pages:
        drawn = "\n".join(f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET" for text, x, y, size in lines or ())
        drawn = drawn if lines is not None else "612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS/G /F/AHx ID 80> EI"
        objects.append(f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream")
    file, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    return f"{file}xref\n0 {size}\n{table}trailer<</Size {size}/Root 1 0 R>>\nstartxref\n{len(file)}\n%%EOF".encode()
