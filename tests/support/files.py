"""Makes small files in each format that kgstream reads, and reads them."""

import io
import zipfile
import zlib
from html import escape

from kgcore.reading.files import read_file
from kgcore.reading.sentences import split_sentences


def read(data, name="file", **options):
    return read_file(data, name, max_bytes=4 << 20, **options)


def lines(data, name="file"):
    """The file's sentences, as a model reads them."""
    return [sentence.line for sentence in split_sentences(read(data, name).text)]


def unread(content):
    return [(note.reason, note.subject, note.count) for note in content.unread_parts]


def saved(document):
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()


def make_zip(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def make_pdf(*pages, title=None, encrypted=False, fields=(), font=""):
    """A page is a text, set line by line; or a list of (x, y, text); or the bytes of a content stream.

    An empty text gives a page that is only a picture, like a scan. `fields` are the entries of a form's widgets on
    the first page, and `font` is a character map for the font.
    """
    kids = " ".join(f"{6 + 2 * index} 0 R" for index in range(len(pages)))
    end = 6 + 2 * len(pages)
    widgets = b" ".join(b"%d 0 R" % (end + 1 + index) for index in range(len(fields)))
    unicode = b"/ToUnicode %d 0 R" % end if font else b""
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R %s >>" % (b"/AcroForm << /Fields [%s] >>" % widgets if fields else b""),
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>".encode(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding %s >>" % unicode,
        f"<< /Title <FEFF{(title or '').encode('utf-16-be').hex()}> >>".encode(),
        f"<< /Filter /Standard /V 1 /R 2 /P -4 /O <{'1a' * 32}> /U <{'2b' * 32}> >>".encode(),
    ]
    for page in pages:
        stream = zlib.compress(_drawing(page))
        objects += [
            b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << /F1 3 0 R >> >> "
            b"/Contents %d 0 R /Annots [%s] >>" % (len(objects) + 2, widgets if len(objects) == 5 else b""),
            b"<< /Length %d /Filter [/FlateDecode] >>\nstream\n%s\nendstream" % (len(stream), stream),
        ]
    objects.append(b"<< /Length %d >>\nstream\n%s\nendstream" % (len(font), font.encode()))
    objects += [f"<< /Type /Annot /Subtype /Widget {field} >>".encode() for field in fields]
    data = bytearray(b"%PDF-1.4\n")
    table = b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, start=1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    lock = b"/Encrypt 5 0 R /ID [<01> <01>]" if encrypted else b""
    trailer = b"trailer\n<< /Size %d /Root 1 0 R /Info 4 0 R %s >>\n" % (len(objects) + 1, lock)
    return bytes(data + table + trailer + b"startxref\n%d\n%%%%EOF\n" % len(data))


def _drawing(page):
    if isinstance(page, bytes):
        return page
    if not page:
        return b"q 612 0 0 792 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID \x80 EI Q"
    if isinstance(page, str):
        page = [(72, 720 - 12 * number, line) for number, line in enumerate(page.split("\n")) if line]
    shown = (f"BT /F1 10 Tf {x} {y} Td <{text.encode('cp1252').hex()}> Tj ET" for x, y, text in page)
    return "\n".join(shown).encode()


def make_docx(*blocks, bold_header=False, members=()):
    """A block is a paragraph's text, its markup as bytes, or a table as a list of rows.

    `members` maps the names of further parts, such as `styles`, to their markup.
    """

    def paragraph(text, bold=False):
        style = "<w:rPr><w:b/></w:rPr>" if bold else ""
        return f'<w:p><w:r>{style}<w:t xml:space="preserve">{escape(text)}</w:t></w:r></w:p>'

    def row(cells, bold):
        return "<w:tr>" + "".join(f"<w:tc>{paragraph(cell, bold)}</w:tc>" for cell in cells) + "</w:tr>"

    def table(rows):
        return "<w:tbl>" + "".join(row(cells, bold_header and not at) for at, cells in enumerate(rows)) + "</w:tbl>"

    makers = {str: paragraph, bytes: bytes.decode, list: table}
    body = "".join(makers[type(block)](block) for block in blocks)
    schemas = "http://schemas.openxmlformats.org"
    spaces = f'xmlns:w="{schemas}/wordprocessingml/2006/main" xmlns:m="{schemas}/officeDocument/2006/math"'
    return make_zip(
        {
            "[Content_Types].xml": f'<Types xmlns="{schemas}/package/2006/content-types"/>',
            "_rels/.rels": f'<Relationships xmlns="{schemas}/package/2006/relationships"><Relationship Id="r1" '
            f'Type="{schemas}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/>'
            "</Relationships>",
            "word/document.xml": f"<w:document {spaces}><w:body>{body}</w:body></w:document>",
            **{f"word/{name}.xml": f"<w:{name} {spaces}>{members[name]}</w:{name}>" for name in members},
        }
    )


def make_epub(*chapters, title="A Book", encrypted=False, style=""):
    """A chapter is the markup of its body. Neither the archive's order nor the names' is that of the spine."""
    numbers = range(len(chapters), 0, -1)
    items = "".join(f'<item id="c{n}" href="part%20{n}.xhtml" media-type="application/xhtml+xml"/>' for n in numbers)
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    members = {
        "mimetype": "application/epub+zip",
        "a.css": style,
        "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>'
        '<rootfile full-path="book/package.opf"/></rootfiles></container>',
        "book/package.opf": '<package xmlns="http://www.idpf.org/2007/opf"><metadata>'
        f'<title xmlns="http://purl.org/dc/elements/1.1/">{escape(title)}</title></metadata>'
        f"<manifest>{items}</manifest><spine>{spine}</spine></package>",
    }
    for number, body in enumerate(reversed(chapters), start=1):
        members[f"book/part {number}.xhtml"] = (
            '<?xml version="1.0" encoding="UTF-8"?><html xmlns="http://www.w3.org/1999/xhtml" '
            'xmlns:epub="http://www.idpf.org/2007/ops"><head><title/><link rel="stylesheet" href="../a.css"/>'
            f'<link rel="stylesheet" href="lost.css"/></head><body>{body}</body></html>'
        )
    if encrypted:
        members["META-INF/encryption.xml"] = '<encryption><CipherReference URI="book/part%201.xhtml"/></encryption>'
    return make_zip(members)


def make_html(body, *, title="A Page"):
    """The body between a site's navigation and its footer."""
    return (
        f'<!DOCTYPE html><html><head><meta charset="utf-8"><title>{escape(title)}</title></head><body>'
        '<nav><a href="/">Home</a> <a href="/about">About us</a></nav>'
        f"{body}<footer>Copyright Webmasters Inc.</footer></body></html>"
    ).encode()
