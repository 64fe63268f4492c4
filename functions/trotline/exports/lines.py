"""Entities as JSON lines or CSV."""

import codecs
import csv
import re
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import msgspec

from trotline.engine.records import Record
from trotline.engine.wording import printable

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")  # noqa: RUF001  # spreadsheets take the wide forms too
_NUMBER = re.compile(r"-\d+(?:\.\d+)?")
# Legal in JSON, but a terminal obeys the C1 controls, and many readers end a line at U+0085, U+2028 and U+2029.
_UNSAFE = re.compile(rb"\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]")


def write_jsonl(records: Iterable[Record], out: BinaryIO) -> int:
    count, encode = 0, msgspec.json.Encoder().encode
    for record in records:
        line = encode(record)
        if not line.isascii():
            line = _UNSAFE.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), line)
        out.write(line + b"\n")
        count += 1
    return count


def write_csv(records: Iterable[Record], columns: Sequence[str], out: BinaryIO) -> int:
    writer, count = csv.writer(codecs.getwriter("utf-8")(out)), 0
    # CSV has no escapes, so control characters are spelled out only where they would be obeyed.
    shown = printable if out.isatty() else str
    writer.writerow(columns)
    for record in records:
        writer.writerow([shown(_cell(record.get(name))) for name in columns])
        count += 1
    return count


def _cell(value: object) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        return msgspec.json.encode(value).decode()
    # A spreadsheet would run text that starts like a formula; the apostrophe makes it show it.
    return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
