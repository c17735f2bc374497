"""Write the input files of command-line tests, and parse their output."""

import csv
import io
import json
import zipfile
from html.parser import HTMLParser
from pathlib import Path

import openpyxl

import stream_fs as sfs


def format_csv(rows, **dialect):
    csv.writer(buffer := io.StringIO(), **dialect).writerows(rows)
    return buffer.getvalue()


def parse_csv(text):
    return list(csv.reader(io.StringIO(text)))


def format_json_lines(records, **json_options):
    return "".join(json.dumps(record, **json_options) + "\n" for record in records)


def read_json_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def format_reviews(reviews, text_field="text"):
    """Return (text, rating) pairs as JSON Lines."""
    return format_json_lines({text_field: text, "rating": rating} for text, rating in reviews)


def write_reviews(path, reviews):
    """Write (text, rating) pairs as JSON Lines, without a final newline."""
    Path(path).write_text(format_reviews(reviews).removesuffix("\n"))


def write_to_bytes(write):
    """Return what `write` writes to the file that it is given."""
    write(file := io.BytesIO())
    return file.getvalue()


def create_workbook(**sheets):
    workbook = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return write_to_bytes(workbook.save)


def create_zip(method=zipfile.ZIP_DEFLATED, /, **members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def read_content(content, path=Path("f"), **options):
    """Write `content` to `path`, and return all its reviews in their order."""
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(sfs.read_reviews(path, keep_order=True, keep_duplicates=True, **options))


class ParsedPage(HTMLParser):
    """The tags, the attribute values by name, and the text of an HTML page."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), {}, ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        for name, value in attributes:
            self.attributes.setdefault(name, []).append(value)

    def handle_data(self, data):
        self.text += data
