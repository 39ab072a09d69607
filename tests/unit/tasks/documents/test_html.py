import pytest

from mlx_engines import InputError
from tests.unit.tasks.documents.files import outline, read, texts


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<style>p {}</style><script>if (a<b) c()</script><p>A &amp; <i>B</i>&rsquo;s<!-- no -->", ["A & B’s"]),
        ("<P>One<P>Two<BR>lines<br><br>Three<li>Four<li>Five", ["One", "Two lines", "Three", "Four", "Five"]),
        ("<p>A *star*, 1 &lt; 2 and # this", ["A *star*, 1 < 2 and # this"]),
        ('<p>to<span class="pagenum"><a id="p2">[Pg 2]</a></span>day<i epub:type="pagebreak">3</i>', ["today"]),
        ('<p>Yes.<a href="#n">[1]</a> No<sup><a href="#n">2</a></sup>, so<a href="n.html#n">3</a>.', ["Yes. No, so."]),
        ('<p>See <a href="#c">3</a> and <a href="https://example.org">this</a>.', ["See 3 and this."]),
        ('<p>Said.<a epub:type="noteref">a</a></p><aside role="doc-footnote"><p>Note</p></aside>', ["Said."]),
        ("<p>Word<sup>12</sup>, 10<sup>3</sup> m<sup>2</sup>, 2<sup>nd</sup>.<sup>a</sup>", ["Word, 10³ m², 2nd."]),
        ("<p>2<sup>1</sup>⁄<sub>2</sub> cups", ["2 1⁄2 cups"]),
        ('<nav>Menu</nav><p hidden>a</p><p style="display: none">b</p><p>c</p><footer>d</footer>', ["c"]),
        ("<blockquote>Said<footer>Ann</footer></blockquote>", ["Said", "Ann"]),
        ("<ruby>山<rp>(</rp><rt>やま</rt><rp>)</rp></ruby>です", ["山です"]),
        ("<table><tr><th>Name<th>Age<tr><td>Ann<td><td>31</table>", ["Name, Age", "Ann, 31"]),
        (
            '<p><img alt="T">he mill <img alt="A photo"><math alttext="x squared"><mi>x</mi></math>',
            ["The mill x squared"],
        ),
        ("<h2>Contents</h2>" + '<p>IV. <a href="#a">Title</a> 12</p>' * 3 + "<p>Text", ["Text"]),
        ('<p><a href="#a">One link is text.</a></p>', ["One link is text."]),
        ('<title/><script src="a"/><p><![CDATA[Kept]]></p></html><p>Late', ["Kept", "Late"]),
        ("<div><font>" * 3000 + "Deep", ["Deep"]),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_only_the_text_is_spoken(page, expected):
    assert texts(read(page, "html")) == expected


def test_headings_give_the_chapters_and_the_head_describes_them():
    document = read(
        '<html lang="en_GB"><head><title>The\n Mill</title><meta name="Author" content="Anonymous"></head>'
        "<h1>The Mill</h1><h2>By Anonymous</h2><h3>CHAPTER I<br>The Road</h3><p>Long.<h4>Later</h4><p>Longer."
        "<h3>Chapter II</h3><h3>The Inn</h3><p>Shut.",
        "html",
    )
    assert (document.title, document.author, document.language) == ("The Mill", "Anonymous", "en-GB")
    assert outline(document) == [
        ("CHAPTER I: The Road", ["The Mill", "By Anonymous", "CHAPTER I", "The Road", "Long.", "Later", "Longer."]),
        ("Chapter II", ["Chapter II", "The Inn", "Shut."]),
    ]


@pytest.mark.parametrize(
    ("declared", "saved", "text"),
    [
        ("iso-8859-1", "cp1252", "“Café”"),
        ("iso-8859-1", "utf-8", "“Café”"),
        ("iso-8859-2", "iso-8859-2", "Łódź"),
        ("utf-8", "utf-16", "Łódź"),
        ("utf-8", "utf-8-sig", "Łódź"),
        ("nonsense", "utf-8", "Łódź"),
    ],
)
def test_a_page_is_read_in_the_encoding_that_it_was_saved_in(declared, saved, text):
    page = f'<?xml version="1.0" encoding="{declared}"?><meta charset="{declared}"><p>{text}'
    assert texts(read(page.encode(saved), "html")) == [text]


@pytest.mark.parametrize(
    ("written", "tag"),
    [("EN-us", "en-us"), ("ger", "de"), ("por_BR", "pt-BR"), ("yue", "yue"), ("und", None), ("", None)],
)
def test_the_language_is_a_tag(written, tag):
    assert read(f'<html lang="{written}">Text', "html").language == tag


def test_a_page_without_words_is_refused():
    with pytest.raises(InputError, match="nothing to speak"):
        read("<script>show()</script><img src=a.png>", "html")
