"""Which tables a file holds. Its format is told from its first bytes, never from its name."""

import re
from collections.abc import Collection

from locpromo.errors import Refusal
from locpromo.intake import limits
from locpromo.intake.binary import parquet_sheet, workbook_sheets
from locpromo.intake.delimited import delimited_sheet
from locpromo.intake.files import File, NoTable, too_many_members
from locpromo.intake.json_files import json_sheets
from locpromo.intake.layouts import KNOWN_NAMES, normalise_name
from locpromo.intake.options import Options, Source
from locpromo.intake.sheets import Sheet

ZIP = b"PK\x03\x04"
OLD_EXCEL = b"\xd0\xcf\x11\xe0"
NOT_TABLES = r"(?i)(^|/)(\.|__MACOSX|read.?me|licen[cs]e)|read.?me\.\w+$|\.(pdf|md|html?|docx?|png|jpe?g)$"
OTHER_FORMATS = {
    rb"%PDF-": "a PDF document",
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
    rb"SQLite format 3\0": "a database",
    rb"(?s).{257}ustar[\0 ]": "a tar archive",
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": "a 7z, RAR or Zstandard archive",
    rb"\x1f\x8b|PK\x03\x04": "an archive inside an archive",
    rb"PK\x05\x06": "an empty archive",
}


def open_sheets(source: Source, options: Options, expected: Collection[str] = ()) -> tuple[list[Sheet], list[str]]:
    """Open a file's sheets, at least one, and name the members that hold none.

    `expected` column names help to find the header.
    """
    chosen = [column for fields in options.columns.values() for column in fields.values()]
    names = KNOWN_NAMES | ({normalise_name(name) for name in (*expected, *chosen)} - {""})
    file = File(source.path, source.name, options.encoding)
    files = [file]
    if file.head().startswith(ZIP) and file.whole() == file.path:
        members = file.members()
        inside = {member.member for member in members}
        if {"mimetype", "content.xml"} <= inside or {"xl/workbook.bin", "word/document.xml"} & inside:
            raise Refusal(f"{file.name} is an office document of another kind. Save it as .xlsx or CSV.")
        if "xl/workbook.xml" not in inside:
            files = [member for member in members if not re.search(NOT_TABLES, member.member or "")]
    if len(files) > limits.ARCHIVE_MEMBERS:
        raise too_many_members(file.name)
    sheets, others = [], {}
    for each in files:
        try:
            sheets += _sheets(each, options, names, each is file)
        except NoTable as refusal:
            others[each.name] = refusal
    if not sheets:
        raise next(iter(others.values()), Refusal(f"{file.name} is empty."))
    return sheets, list(others)


def _sheets(file: File, options: Options, names: Collection[str], outermost: bool) -> list[Sheet]:
    head = file.head()
    if head.startswith(OLD_EXCEL) or (head.startswith(ZIP) and (outermost or file.name.lower().endswith(".xlsx"))):
        return workbook_sheets(file, names)
    if head.startswith(b"PAR1\x15"):
        return [parquet_sheet(file)]
    for magic, kind in OTHER_FORMATS.items():
        if re.match(magic, head):
            raise NoTable(f"{file.name} is {kind}. Give its tables as CSV, Excel, JSON or Parquet, gzipped or zipped.")
    start = next(file.text(), "")
    if re.match(r'\s*+(\{\s*+["}]|\[\s*+[\[\]{])', start):
        return json_sheets(file, start, names)
    return [delimited_sheet(file, options.separator, names)]
