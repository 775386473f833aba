"""Mail, tables, captions, JSON and XML."""

from email.message import EmailMessage
from pathlib import Path

import pytest

from kgcore.errors import Rejected
from kgcore.intake.submissions import expand, with_text
from kgcore.model.run import Submission
from kgcore.reading.groups import form_groups
from tests.support.files import lines, make_docx, read, unread


def mail(text="Zoë joined Kelp.", *, day=2, **options):
    message = EmailMessage()
    message["From"], message["Subject"] = "Mira Oss <mira@example.org>", "Zoë joins"
    message["Date"], message["Message-ID"] = f"{day} Mar 2021 23:30:00 -0800", f"<{day}@example.org>"
    message.set_content(text, **options)
    return message


@pytest.mark.parametrize("transfer", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
def test_a_mail_is_decoded_and_gives_its_subject_and_date(transfer, charset):
    content = read(bytes(mail(cte=transfer, charset=charset)), "a.eml")
    assert (content.title, content.date) == ("Zoë joins", "2021-03-02")
    assert content.text.startswith("- From: Mira Oss <mira@example.org>\n")
    assert content.text.endswith("- Subject: Zoë joins\n\nZoë joined Kelp.")


def test_a_header_in_a_code_page_is_decoded():
    assert read("Subject: Zoë joins\r\n\r\nWelcome.".encode("cp1252"), "a.eml").title == "Zoë joins"


def test_a_mail_is_read_once_with_what_it_forwards_and_its_attachments_are_counted():
    message = mail("Bob Ann runs it.")
    message.add_alternative("<p><s>Bob</s> Ann runs it.</p>", subtype="html")
    message.add_attachment(b"%PDF-1.4" * 50, maintype="application", subtype="pdf", filename="offer.pdf")
    message.add_attachment(mail("Jon left.", day=1))
    content = read(bytes(message), "no suffix")
    assert [line for line in content.text.splitlines() if line[:1].isalpha()] == ["Ann runs it.", "Jon left."]
    assert (content.date, unread(content)) == ("2021-03-02", [("attachment_not_read", "offer.pdf", 1)])


def test_each_mail_in_a_mailbox_is_a_document_with_its_own_date():
    separator = b"From mira@example.org Tue Mar  2 23:30:00 2021\n"
    box = b"".join(separator + bytes(mail(">From here it grew.", day=day)) + b"\n" for day in (1, 2, 2))
    mails = [with_text(one, max_bytes=9999) for one in expand(Submission(id="in.mbox", data=box))]
    assert [(one.id, one.date) for one in mails] == [
        ("in.mbox#1@example.org", "2021-03-01"),
        ("in.mbox#2@example.org", "2021-03-02"),
        ("in.mbox#2@example.org-2", "2021-03-02"),
    ]
    assert all(one.text.endswith("\n\nFrom here it grew.") for one in mails)


@pytest.mark.parametrize(
    "table",
    [
        'Name,Pay,Town\nMira Oss,"1,5",\nJon,,"Old\nBergen"\n',
        "Name;Pay;Town\r\nMira Oss;1,5;\r\n;;\r\nJon;;Old Bergen",
        "sep=;\nName;Pay;Town;;\nMira Oss;1,5;;;\nJon;;Old Bergen;;\n",
        "Name\tPay\tTown\rMira Oss\t1,5\rJon\t\tOld Bergen\r",
    ],
)
def test_a_csv_file_is_a_table_with_a_header(table):
    expected = "| Name | Pay | Town |\n| --- | --- | --- |\n| Mira Oss | 1,5 |  |\n| Jon |  | Old Bergen |"
    assert read(table.encode("utf-8-sig"), "a.csv").text == expected


def test_a_title_above_a_table_is_not_its_header():
    assert read(b"Staff\n\nName,Firm\nMira,Kelp", "a.csv").text.startswith("Staff\n\n| Name | Firm |\n| ---")


@pytest.mark.parametrize("name", ["a.csv", "a.docx", "a.md"])
def test_every_group_of_a_long_table_sees_its_header(name):
    rows = [["Name", "Firm"], *([f"Clerk number {at}", f"The firm of Kelp {at}"] for at in range(250))]
    separator = {"a.csv": ",", "a.md": " | "}.get(name)
    data = "\n".join(map(separator.join, rows)).encode() if separator else make_docx(rows)
    _, *later = form_groups(read(data, name).text)
    assert later
    assert all(group.context[-1].line.strip("| ") == "Name | Firm" for group in later)


def test_captions_are_running_text_with_their_speakers():
    vtt = """WEBVTT\n\nNOTE A remark\n\nid-1\n00:01.000 --> 00:02.000\n<v Mira>I founded</v>\n
00:02.000 --> 00:03.000\n<v Mira>I founded\nKelp.\n\n00:03.000 --> 00:04.000 align:start\n<v Jon>I left AT&amp;T."""
    assert lines(vtt.encode(), "a.vtt") == ["Mira: I founded Kelp.", "Jon: I left AT&T."]
    srt = "1\r\n00:00:01,000 --> 00:00:02,000\r\n{\\an8}<i>Mira</i> left in\r\n\r\n"
    srt += "2\r\n00:00:02,000 --> 00:00:03,000\r\n1999."
    assert lines(srt.encode(), "a.srt") == ["Mira left in 1999."]


def test_a_json_record_is_one_line_that_names_its_parent():
    data = rb"""{"id": 7, "name": "Kelp", "seat": {"town": "Troms\u00f8"}, "tags": ["a", "b"], "fax": null,
        "staff": [{"name": "Mira", "pay": 1.50, "left": false}]}"""
    assert lines(data, "a.json") == [
        "id: 7; name: Kelp; seat.town: Tromsø; tags: a; b",
        "[(Kelp) > staff] name: Mira; pay: 1.50; left: false",
    ]


def test_xml_is_read_as_records():
    data = """<?xml version="1.0" encoding="iso-8859-1"?><firm xmlns="urn:x" name="AT&amp;T"><!-- No -->
        <person id="1"><name>Zoë</name></person><person><note>Has <b>10<sup>6</sup></b> shares</note></person></firm>"""
    assert lines(data.encode("latin-1"), "a.xml") == [
        "[firm] name: AT&T",
        "[firm (AT&T) > person] id: 1; name: Zoë",
        "[firm (AT&T) > person] note: Has 10⁶ shares",
    ]


def test_xml_opens_no_other_file():
    Path("other.txt").write_text("Elsewhere")
    data = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{Path("other.txt").resolve().as_uri()}">]><a>It says &e;</a>'
    with pytest.raises(Rejected, match="Entity 'e' not defined"):
        read(data.encode(), "a.xml")


@pytest.mark.parametrize(
    ("data", "name", "cause"),
    [
        (b'a,b\n1,"two\n3,4\n', "a.csv", "quotation mark"),
        (b'{"a": 1,\n}', "a.json", "line 2"),
        (b"[" * 200 + b"]" * 200, "a.json", "100 levels"),
        (b"<a>\n<b></a>", "a.xml", "line 2"),
        (b"WEBVTT\n\n00:01.000 --> 00:02.000\nOne\n\n00:02 --> 00:03\nTwo", "a.vtt", "malformed time"),
        (b"Content-Transfer-Encoding: base64\n\nWm/DqyBqb", "a.eml", "base64"),
    ],
)
def test_a_malformed_file_is_refused_with_its_cause(data, name, cause):
    with pytest.raises(Rejected, match=cause):
        read(data, name)


@pytest.mark.parametrize(
    ("data", "name", "part"),
    [
        (b"To: Jon Berg; Eva Lund\nCc: <\nBcc: Ann\n\nHi", "a.eml", "- To: Jon Berg; Eva Lund\n- Cc: <\n- Bcc: Ann"),
        (b"Content-Type: text/plain; charset=iso-8859-1\n\n\x8akoda\x92s \x805", "a.eml", "Škoda’s €5"),
        ("Content-Type: text/plain; charset=iso-8859-1\n\nZoë".encode(), "a.eml", "Zoë"),
        (b"Content-Type: text/plain; format=flowed; delsp=yes\r\n\r\nBer \r\ngen", "a.eml", "Bergen"),
        (b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\nVG86IEpvbgoKSGku", "a.eml", "Jon\n\nHi."),
        (b"Content-Transfer-Encoding: BASE64 \n\nTWlyYSBsZWZ0Lg==", "a.eml", "Mira left."),
        (b"Content-Transfer-Encoding: quoted-printable (a note)\n\nZo=C3=AB", "a.eml", "Zoë"),
        ("WEBVTT\n\n00:01.000 --> 00:03.000\n<v\xa0Mira\xa0Oss>Yes.".encode(), "a.vtt", "Mira Oss: Yes."),
        (b'Name\tWord\nMira\t"Hi" there\n', "a.tsv", '| Mira | "Hi" there |'),
        (b"Name,Role\nMira,Chief\n\na,b,c,d\n1,2,3,4", "a.csv", "| Mira | Chief |\n\n| a | b | c | d |"),
        (b"WEBVTT\n\n00:01.000 --> 00:03.000\n<v Mira>Yes.</v>\n<v Jon>No.</v>", "a.vtt", "Mira: Yes.\n\nJon: No."),
        (b"WEBVTT\n\n00:01.000 --> 00:03.000\n \nif a < b or c > d", "a.vtt", "if a < b or c > d"),
        (b"1\n00:00:01,000 --> 00:00:02,000\n\n2\n00:00:02,000 --> 00:00:03,000\nMira", "a.srt", "Mira"),
        (b'[["Mira", null, "", true, "Bergen"]]', "a.json", "Mira; null; -; true; Bergen"),
        (b"<p>Jon<lb/>B<b>erg</b><del>Oss</del><note>Mira</note></p>", "a.xml", "Jon Berg Mira"),
    ],
)
def test_a_file_as_programs_really_write_it_keeps_its_words(data, name, part):
    assert part in read(data, name).text


@pytest.mark.parametrize(
    "header", [b"Subject: " + b"ab " * 40_000, b"Content-Type: text/plain" + b"; a=b" * 2000], ids=len
)
def test_a_mail_with_a_huge_header_is_refused(header):
    with pytest.raises(Rejected, match="header is over the limit"):
        read(header + b"\n\nHello.", "a.eml")


def test_a_mail_may_have_thousands_of_recipients_and_huge_headers_that_are_not_read():
    headers = b"To: " + b"Ann Oss <ann@example.org>,\n " * 2000 + b"Jon\nReferences: " + b"<a@example.org> " * 10_000
    assert read(headers + b"\n\nHello.", "a.eml").text.endswith("Jon\n\nHello.")


@pytest.mark.parametrize(
    ("written", "subject"),
    [("GB2312?B?1uzpRrv5", "朱镕基"), ("iso-8859-1?Q?Mira=92s", "Mira’s"), ("iso-8859-8-i?Q?=F9=EC=E5=ED", "שלום")],
)
def test_a_subject_is_read_although_its_character_set_is_misnamed(written, subject):
    assert read(f"Subject: =?{written}?=\n\nHello.".encode(), "a.eml").title == subject


def test_a_sheet_that_was_saved_as_text_keeps_its_cells():
    sheet = "Name\tFirm\tTown\r\nMira Oss\t\tBergen\r\n".encode("utf-16")
    assert lines(sheet, "a.txt") == ["Name | Firm | Town", "Mira Oss | | Bergen"]


def test_a_picture_in_a_mail_is_counted_unless_it_is_one_of_the_attachments():
    message = mail('<p>Our staff: <img src="https://example.org/a.png"><img src="cid:b">', subtype="html")
    assert unread(read(bytes(message), "a.eml")) == [("picture_not_read", "pictures", 1)]


def test_a_list_within_an_object_is_under_the_name_of_that_object():
    data = b"""{"buyer": {"name": "Kelp"}, "seller": {"name": "Fjord", "board": {"staff": [{"name": "Jon"}]}}}
        {"owner": {"name": "Mira"}, "title": "Tern", "crew": [{"name": "Ann"}]}
        {"id": 7, "about": {"name": "Gull"}, "crew": [{"name": "Eva"}]}"""
    assert lines(data, "a.json")[1::2] == [
        "[seller (Fjord) > board.staff] name: Jon",
        "[(Tern) > crew] name: Ann",
        "[(Gull) > crew] name: Eva",
    ]


@pytest.mark.parametrize(
    ("table", "row"),
    [
        ("Firm,2023,,2024,\n,Sales,Staff,Sales,Staff", "Firm | 2023 Sales | 2023 Staff | 2024 Sales | 2024 Staff"),
        (",2023,,2024,\nFirm,In,Out,In,Out", "Firm | 2023 In | 2023 Out | 2024 In | 2024 Out"),
        (",2023,2023,2024,2024\n,In,Out,In,Out", " | 2023 In | 2023 Out | 2024 In | 2024 Out"),
        (",Sales,,Costs,\nFjord,1,EUR,1,EUR", "Fjord | 1 | EUR | 1 | EUR"),
        ("Firm,Sales,,Boats,\nFjord,1,2,3,4", "Firm | Sales |  | Boats | "),
        ("Firm,Sales,Staff,Boats,Nets\n,1,2,3,4", "Firm | Sales | Staff | Boats | Nets"),
    ],
)
def test_a_header_of_two_rows_becomes_one_and_takes_in_no_data(table, row):
    assert f"| {row} |" in read(f"{table}\nKelp,5,6,7,8".encode(), "a.csv").text.splitlines()


def test_both_rows_of_a_marked_header_label_the_cells():
    page = b"""<table><tr><th rowspan=2>Firm<th colspan=2>2023<th colspan=2>2024
        <tr><th>Sales<th>Staff<th>Sales<th>Staff<tr><td>Kelp<td>5<td>6<td>7<td>8</table>"""
    assert lines(page, "a.htm")[-1] == "| Firm: Kelp | 2023 Sales: 5 | 2023 Staff: 6 | 2024 Sales: 7 | 2024 Staff: 8 |"


def test_merged_cells_below_no_marked_header_stay_data():
    page = b"<table><tr><td rowspan=2>Kelp<td colspan=2>Bergen<tr><td>Mira<td>Jon</table>"
    assert lines(page, "a.htm") == ["| Kelp | Bergen | |", "| Kelp | Mira | Jon |"]


def test_a_header_row_adds_to_the_one_above_it_and_replaces_an_earlier_one():
    page = b"""<table><tr><th><th>Sales<tr><th>Firm<th><tr><th>Kelp<td>5
        <tr><th><th>Staff<tr><th>Tern<td>6</table>"""
    assert lines(page, "a.htm")[2::2] == ["| Firm: Kelp | Sales: 5 |", "| Tern | Staff: 6 |"]


def test_a_subtotal_that_is_marked_as_a_header_labels_nothing():
    page = b"<table><tr><th>Firm<th>2024<tr><td>Kelp<td>5<tr><th>North<th>$5.00<tr><td>Tern<td>6</table>"
    assert lines(page, "a.htm")[1:] == ["| Firm: Kelp | 2024: 5 |", "| North | $5.00 |", "| Tern | 6 |"]
