import zipfile

import pytest

from mlx_engines import InputError
from mlx_engines.tasks.documents import archive
from tests.unit.tasks.documents.files import docx, epub, outline, read, texts, titles, zipped

PAGES = {"z one.xhtml": "<h1>I</h1><p>First.</p>", "a.xhtml": '<p>Goes on.</p><h1>II<a id="two"/></h1><p>Second.</p>'}
CONTENTS = [("z%20one.xhtml", "The <i>Road</i>"), ("a.xhtml#two", "The Inn")]
OUTLINE = [("The Road", ["I", "First.", "Goes on."]), ("The Inn", ["II", "Second."])]


def encrypted(algorithm, path):
    return {
        "META-INF/encryption.xml": f"""<encryption xmlns:e="http://www.w3.org/2001/04/xmlenc#"><e:EncryptedData>
        <e:EncryptionMethod Algorithm="{algorithm}"/><e:CipherData><e:CipherReference URI="{path}"/></e:CipherData>
        </e:EncryptedData></encryption>"""
    }


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(content, style=""):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{content}</w:p>'


@pytest.mark.parametrize("rename", [str, "Book/{}".format, lambda name: name.replace("text/a", "Text/A")])
def test_the_spine_gives_the_order_and_the_contents_give_the_chapters(rename):
    assert (
        outline(read(zipped({rename(name): data for name, data in epub(PAGES, CONTENTS).items()}), "epub")) == OUTLINE
    )


def test_a_missing_anchor_leads_to_the_top_of_its_page_and_without_contents_headings_serve():
    document = read(zipped(epub(PAGES, [CONTENTS[0], ("a.xhtml#none", "The Inn")])), "epub")
    assert outline(document)[1] == ("The Inn", ["Goes on.", "II", "Second."])
    assert titles(read(zipped(epub({"a": "<h1>One</h1>Yes", "b": "<h1>Two</h1>No"})), "epub")) == ["One", "Two"]


def test_a_page_outside_the_reading_order_is_silent():
    spine = '<itemref idref="p0"/><itemref idref="p1" linear="no"/>'
    assert texts(read(zipped(epub(PAGES, CONTENTS, spine=spine)), "epub")) == ["I", "First."]


@pytest.mark.parametrize(("meta", "properties"), [('<meta name="cover" content="i"/>', ""), ("", "cover-image")])
def test_the_package_describes_the_book(meta, properties):
    metadata = f"""{meta}<dc:title>A Series</dc:title><dc:title id="t">Mill &amp; Inn</dc:title>
        <meta refines="#t" property="title-type">main</meta><dc:language>pt-BR</dc:language>
        <dc:creator>Ann</dc:creator><dc:creator id="c">Bo</dc:creator><meta refines="#c" property="role">trl</meta>"""
    image = f'<item id="i" href="../i.png" media-type="image/png" properties="{properties}"/>'
    document = read(zipped(epub(PAGES, CONTENTS, metadata, image) | {"i.png": b"picture"}), "epub")
    assert (document.title, document.author, document.language) == ("Mill & Inn", "Ann", "pt-BR")
    assert (document.cover.data, document.cover.media_type) == (b"picture", "image/png")


@pytest.mark.parametrize("algorithm", ["http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC"])
def test_an_obfuscated_font_is_no_drm(algorithm):
    assert outline(read(zipped(epub(PAGES, CONTENTS) | encrypted(algorithm, "OPS/f.otf")), "epub")) == OUTLINE


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (encrypted("http://www.w3.org/2001/04/xmlenc#aes128-cbc", "OPS/text/z%20one.xhtml"), "DRM"),
        ({"rights.xml": "<kdrm/>"}, "DRM"),
        ({"OPS/text/a.xhtml": None}, "damaged.*lacks 'OPS/text/a.xhtml'"),
        ({"META-INF/container.xml": None}, "damaged.*container"),
        ({"OPS/book.opf": ""}, "damaged.*not XML"),
        ({"OPS/text/a.xhtml": " " * 2_000_001}, "its text unpacks to 3 MB, and the limit is 2 MB"),
        ({"OPS/nav.xhtml": " " * 1_000_001}, "nav.xhtml' unpacks to 2 MB, and the limit is 1 MB"),
        ({"film": " " * 3_000_001}, "it unpacks to 4 MB, and the limit is 3 MB"),
    ],
)
def test_a_book_that_cannot_be_read_is_refused(change, cause, monkeypatch):
    for name, limit in {"MAX_PART": 1, "MAX_TEXT": 2, "MAX_ARCHIVE": 3}.items():
        monkeypatch.setattr(archive, name, limit * 10**6)
    members = {name: data for name, data in (epub(PAGES, CONTENTS) | change).items() if data is not None}
    with pytest.raises(InputError, match=cause):
        read(zipped(members), "epub")


def test_a_packing_that_unpacks_without_bound_is_refused():
    with pytest.raises(InputError, match="packed in an unknown way"):
        read(zipped(epub(PAGES), zipfile.ZIP_BZIP2), "epub")


def test_xml_entities_are_not_expanded(tmp_path):
    (tmp_path / "secret").write_text("secret")
    doctype = f'<!DOCTYPE x [<!ENTITY a "secret"><!ENTITY b SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    assert texts(read(zipped(docx(paragraph(run("One&a;&b; two")), prolog=doctype)), "docx")) == ["One two"]
    members = epub({"a": "<p>Text &b;</p>"}, metadata="<dc:title>The&a;&b; Mill</dc:title>")
    members |= {name: doctype + members[name] for name in ("OPS/book.opf", "OPS/text/a")}
    document = read(zipped(members), "epub")
    assert (document.title, texts(document)) == ("The Mill", ["Text &b;"])


def test_a_word_document_reads_as_it_shows_with_its_changes_accepted():
    def field(instruction, result):
        marks = [f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end")]
        return f"{marks[0]}<w:r><w:instrText> {instruction} </w:instrText></w:r>{marks[1]}{run(result)}{marks[2]}"

    box = f"<w:txbxContent>{paragraph(run('Boxed.'))}</w:txbxContent>"
    cells = "".join(f"<w:tc>{paragraph(run(text))}</w:tc>" for text in ("Ann", "31"))
    body = [
        paragraph(field("TOC \\o", "The Road 1")),
        paragraph(run("The Road"), "berschrift1"),
        paragraph(f"{run('It ')}<w:del>{run('is')}</w:del><w:ins>{run('was')}</w:ins>{run(' not', '<w:vanish/>')}"),
        paragraph(run("In ") + field("DATE", "May.") + run("1", '<w:vertAlign w:val="superscript"/>')),
        paragraph(run("The Inn"), "Mine"),
        paragraph(f"<w:r><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></w:r>"),
        f"<w:tbl><w:tr>{cells}</w:tr></w:tbl>",
    ]
    styles = """<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/><w:pPr><w:outlineLvl w:val="0"/></w:pPr>
        </w:style><w:style w:styleId="Mine"><w:name w:val="Mine"/><w:basedOn w:val="berschrift1"/></w:style>"""
    assert outline(read(zipped(docx("".join(body), styles)), "docx")) == [
        ("The Road", ["The Road", "It was", "In May."]),
        ("The Inn", ["The Inn", "Boxed.", "Ann, 31"]),
    ]


def test_a_word_document_with_a_password_or_broken_xml_is_refused():
    with pytest.raises(InputError, match="password"):
        read(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504), "docx")
    with pytest.raises(InputError, match="damaged"):
        read(zipped(docx("<w:p>")), "docx")
