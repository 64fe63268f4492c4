"""Entities as JSON lines or CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import msgspec

from trotline.engine.results import Record

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")  # noqa: RUF001  # spreadsheets take the wide forms too
_NUMBER = re.compile(r"-\d+(?:\.\d+)?")


def write_jsonl(records: Iterable[Record], out: BinaryIO) -> int:
    count, encode = 0, msgspec.json.Encoder().encode
    for record in records:
        line = encode(record)
        if not line.isascii():
            # Legal in JSON, but many readers end a line at these.
            for character in "\x85\u2028\u2029":
                line = line.replace(character.encode(), b"\\u%04x" % ord(character))
        out.write(line + b"\n")
        count += 1
    return count


def write_csv(records: Iterable[Record], columns: Sequence[str], out: BinaryIO) -> int:
    text = io.TextIOWrapper(out, "utf-8", newline="")
    writer, count = csv.writer(text), 0
    writer.writerow(columns)
    for record in records:
        writer.writerow([_cell(record.get(name)) for name in columns])
        count += 1
    text.detach()
    return count


def _cell(value: object) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        return msgspec.json.encode(value).decode()
    # A spreadsheet would run text that starts like a formula; the apostrophe makes it show it.
    return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
