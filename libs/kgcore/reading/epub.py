"""Reads an EPUB book's chapters in the order of its spine."""

import posixpath
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from urllib.parse import unquote

from kgcore.errors import Rejected
from kgcore.reading.archives import EPUB_CONTAINER, parse_xml, title_in, unpack
from kgcore.reading.content import Content, unread
from kgcore.reading.decoding import check_size, decode
from kgcore.reading.html import Element, parse_html, render, short_text

_ENCRYPTION = "META-INF/encryption.xml"
_BOILERPLATE = frozenset({"pagebreak", "noteref", "toc", "page-list", "landmarks"})
_LONGEST_PAGE_LABEL = 12


def read_epub(archive: zipfile.ZipFile, max_bytes: int) -> Content:
    package_path = _xml(archive, EPUB_CONTAINER).find(".//{*}rootfile").get("full-path")
    package = _xml(archive, package_path)
    paths = {
        item.get("id"): _resolve(package_path, item.get("href"))
        for item in package.iterfind("{*}manifest/{*}item")
        if "html" in item.get("media-type", "") and "nav" not in item.get("properties", "").split()
    }
    order = (reference.get("idref") for reference in package.iterfind("{*}spine/{*}itemref"))
    chapters = dict.fromkeys(paths[id] for id in order if id in paths)
    if not _encrypted_members(archive).isdisjoint(chapters):
        raise Rejected("encrypted_file", "The book is encrypted (DRM).")
    pictures = sum("image/" in item.get("media-type", "") for item in package.iterfind("{*}manifest/{*}item"))

    @cache
    def style_sheet(path: str) -> str:
        with suppress(KeyError):
            return unpack(archive, path).decode("utf-8-sig", "replace")
        return ""

    texts: list[str] = []
    size = 0
    for path in chapters:
        if text := _read_chapter(decode(unpack(archive, path)), path, style_sheet, max_bytes):
            size += len(text)
            check_size(size, max_bytes, "The file's text")
            texts.append(text)
    return Content("\n\n".join(texts), title_in(package), unread_parts=unread("picture", "pictures", pictures))


def _xml(archive: zipfile.ZipFile, name: str) -> Element:
    return parse_xml(unpack(archive, name))


def _encrypted_members(archive: zipfile.ZipFile) -> set[str]:
    """Returns the members listed as encrypted. A book without DRM may list its fonts there."""
    if _ENCRYPTION not in archive.namelist():
        return set()
    return {unquote(cipher.get("URI", "")) for cipher in _xml(archive, _ENCRYPTION).iter("{*}CipherReference")}


def _resolve(source: str, href: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), unquote(href)))


def _read_chapter(markup: str, path: str, style_sheet: Callable[[str], str], max_bytes: int) -> str:
    root, _ = parse_html(markup, lambda href: style_sheet(_resolve(path, href)))
    for element in list(root.iter()):
        kinds = f"{element.get('epub:type', '')} {element.get('role', '').removeprefix('doc-')}".split()
        # Some books wrap a page's text in its marker.
        if not _BOILERPLATE.isdisjoint(kinds) and (element.tag == "nav" or _is_label(element)):
            element.clear(keep_tail=True)
    return render(root, max_bytes)


def _is_label(element: Element) -> bool:
    text = short_text(element)
    return text is not None and len(text) <= _LONGEST_PAGE_LABEL
