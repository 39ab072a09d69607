"""EPUB 2 and 3: the spine's pages in order, cut where the table of contents points."""

from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

from mlx_engines.errors import InputError
from mlx_engines.tasks.documents.archive import Archive, damaged, folded, open_archive, resolve
from mlx_engines.tasks.documents.document import Cover
from mlx_engines.tasks.documents.html import decoded_page, read_page
from mlx_engines.tasks.documents.items import Item, Metadata, Source, Start

_CONTAINER = "META-INF/container.xml"
_FONT_OBFUSCATION = ("http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC")


class _Resource(NamedTuple):
    path: str
    media_type: str
    properties: list[str]


def read(source: Source) -> Iterator[Item]:
    with open_archive(source) as archive:
        # A book that was zipped with its folder has that before every name.
        root = min((path for path in archive if path.endswith(_CONTAINER)), key=len, default=_CONTAINER)
        root = root.removesuffix(_CONTAINER)
        rootfile = archive.xml(root + _CONTAINER).find(".//{*}rootfile[@full-path]")
        if rootfile is None:
            raise damaged(source.name, "it names no package")
        path = resolve(root, rootfile.get("full-path"))
        package = archive.xml(path)
        resources = {
            item.get("id"): _Resource(
                resolve(path, item.get("href", "")), item.get("media-type", ""), item.get("properties", "").split()
            )
            for item in package.iterfind("{*}manifest/{*}item")
        }
        pages = _pages(package, resources, source.name)
        _refuse_drm(archive, root, pages)
        archive.check_text(pages)
        _describe(package, source.metadata)
        source.metadata.cover = _cover(archive, package, resources)
        chapters: dict[str, dict[str, str]] = defaultdict(dict)
        for base, href, title in _contents(archive, resources):
            chapters[folded(resolve(base, href))][unquote(href.partition("#")[2])] = title
        # Converters give a book that has no contents a single entry.
        has_contents = sum(len(chapters[folded(page)]) for page in pages) > (len(pages) > 1)
        for page in pages:
            with archive.open(page) as file:
                text = Source(f"{page!r:.80} in {source.name}", file, source.encoding)
                yield from _listed_page(text, chapters[folded(page)]) if has_contents else _unlisted_page(text)


def _listed_page(page: Source, chapters: dict[str, str]) -> Iterator[Item]:
    anchors = _Anchors(chapters.keys() - {""})
    if anchors.missing:
        parser = etree.HTMLParser(target=anchors, huge_tree=True)
        for fragment in decoded_page(page):
            parser.feed(fragment)
        parser.close()
    # An entry whose anchor is missing leads to the top of the page, as in a reading system.
    if at_top := [title for name, title in chapters.items() if not name or name in anchors.missing]:
        yield Start(at_top[0])
    yield from read_page(page, {name: title for name, title in chapters.items() if name})


class _Anchors:
    """A target for lxml's parser, which strikes off those that a page has."""

    def __init__(self, wanted: set[str]) -> None:
        self.missing = wanted

    def start(self, _tag: str, attributes: dict[str, str]) -> None:
        self.missing -= {attributes.get("id"), attributes.get("name")}

    def close(self) -> None: ...


def _unlisted_page(page: Source) -> Iterator[Item]:
    yield Start("")
    yield from read_page(page)


def _pages(package: Any, resources: dict[str, _Resource], name: str) -> list[str]:
    """Less those that are outside the reading order, such as notes that pop up."""
    spine = package.findall("{*}spine/{*}itemref")
    if missing := [each.get("idref") for each in spine if each.get("idref") not in resources]:
        raise damaged(name, f"its manifest lacks {missing[0]!r:.80}")
    pages = [resources[each.get("idref")] for each in [each for each in spine if each.get("linear") != "no"] or spine]
    pages = [page for page in pages if "nav" not in page.properties] or pages
    return [page.path for page in pages if not page.media_type.startswith(("image/", "audio/", "video/"))]


def _refuse_drm(archive: Archive, root: str, pages: list[str]) -> None:
    locked = set()
    if (path := f"{root}META-INF/encryption.xml") in archive:
        for data in archive.xml(path).iter("{*}EncryptedData"):
            if not any(each.get("Algorithm") in _FONT_OBFUSCATION for each in data.iterfind("{*}EncryptionMethod")):
                locked |= {folded(resolve(root, each.get("URI", ""))) for each in data.iter("{*}CipherReference")}
    is_kobo = f"{root}rights.xml" in archive and b"<kdrm" in archive.read(f"{root}rights.xml")
    if is_kobo or locked.intersection(map(folded, pages)):
        raise InputError(f"{archive.name} is protected by DRM, so its text cannot be read; use a copy without DRM")


def _describe(package: Any, metadata: Metadata) -> None:
    def values(name: str) -> list[Any]:
        return [each for each in package.iterfind(f"{{*}}metadata//{{*}}{name}") if (each.text or "").strip()]

    refined = {(each.get("refines"), each.get("property"), each.text.strip()) for each in values("meta")}
    has_role = {name for name, property, _ in refined if property == "role"}
    titles = values("title")
    main = [each for each in titles if (f"#{each.get('id')}", "title-type", "main") in refined]
    metadata.title = next((each.text for each in main + titles), None)
    creators = values("creator")
    authors = [
        each
        for each in creators
        if each.get("{http://www.idpf.org/2007/opf}role", "aut") == "aut"
        and ((name := f"#{each.get('id')}") not in has_role or (name, "role", "aut") in refined)
    ]
    metadata.author = ", ".join(each.text.strip() for each in authors or creators)
    metadata.language = next((each.text for each in values("language")), None)


def _cover(archive: Archive, package: Any, resources: dict[str, _Resource]) -> Cover | None:
    named = [resources.get(each.get("content")) for each in package.iterfind(".//{*}meta[@name='cover']")]
    marked = [each for each in resources.values() if "cover-image" in each.properties]
    likely = [each for name, each in resources.items() if "cover" in f"{name} {each.path}".lower()]
    for image in (*marked, *named, *likely):
        if image and image.media_type.startswith("image/") and image.path in archive:
            return Cover(archive.read(image.path), image.media_type)
    return None


def _contents(archive: Archive, resources: dict[str, _Resource]) -> list[tuple[str, str, str]]:
    """Each entry's file, link and title: from EPUB 3's navigation document, else from EPUB 2's NCX."""
    present = [each for each in resources.values() if each.path in archive]
    for path in (each.path for each in present if "nav" in each.properties):
        text = "".join(decoded_page(Source(f"{path!r:.80} in {archive.name}", BytesIO(archive.read(path)))))
        root = etree.HTML(text.encode() or b" ", etree.HTMLParser(encoding="utf-8"))
        navs = [] if root is None else list(root.iter("nav"))
        for nav in [each for each in navs if "toc" in each.get("epub:type", "").split()] or navs[:1]:
            if links := nav.findall(".//a[@href]"):
                etree.strip_elements(nav, "rt", "rp", with_tail=False)
                return [(path, link.get("href"), "".join(link.itertext())) for link in links]
    return [
        (ncx.path, content.get("src"), content.getparent().findtext("{*}navLabel/{*}text", ""))
        for ncx in present
        if ncx.media_type == "application/x-dtbncx+xml" or ncx.path.endswith(".ncx")
        for content in archive.xml(ncx.path).iterfind(".//{*}navPoint/{*}content[@src]")
    ]
