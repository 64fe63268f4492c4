"""Lists and tables as people save them, from an editor or a spreadsheet."""

import csv
from collections.abc import Iterator, Sequence

from w3lib.encoding import html_to_unicode

DELIMITERS = "\t;,|"
UNDECODED = "\ufffd"
"""What stands in a text for bytes that are not UTF-8."""

_MOST_LINES = 50  # of one row, so that a quote which is never closed costs only its own line

Line = tuple[int, str]
"""A line's number, and its text."""
Row = tuple[int, list[str]]
"""The number of a row's first line, and its cells."""


def lines_in(data: bytes) -> list[Line]:
    """Return a file's lines, without blank ones and comments. Raises `ValueError` if it is not text."""
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ValueError("is a spreadsheet or an archive; save it as CSV")
    text = html_to_unicode("text/plain; charset=utf-8", data)[1]  # a byte order mark overrules the charset
    if "\0" in text:
        raise ValueError("is not text in UTF-8, or in UTF-16 with a byte order mark; save it as UTF-8")
    lines = text.replace("\ufeff", "").replace("\x1a", "").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return [(number, line) for number, line in enumerate(lines, 1) if not _is_nothing(line)]


def rows_in(lines: Sequence[Line], delimiter: str) -> Iterator[Row]:
    """Yield the rows of a table, with their cells trimmed. A quoted cell may have several lines."""
    at = 0
    while at < len(lines):
        (number, line), taken = lines[at], 1
        if '"' not in line:
            cells = line.split(delimiter)
        else:
            reader = csv.reader(
                (f"{text}\n" for _, text in lines[at : at + _MOST_LINES]),
                delimiter=delimiter,
                skipinitialspace=True,
                strict=True,
            )
            try:
                cells, taken = next(reader), reader.line_num
            except csv.Error:
                cells = _leniently(line, delimiter)
        at += taken
        yield number, [cell.strip() for cell in cells]


def _leniently(line: str, delimiter: str) -> list[str]:
    if not line.count('"') % 2 and len(line) < csv.field_size_limit():
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return line.split(delimiter)


def _is_nothing(line: str) -> bool:
    text = line.strip().strip(' \t;,|"')
    is_comment = text.startswith(("#", "// ")) and not text.startswith(("#,", "#;", "#\t", '#"'))  # a column named #
    return not text or is_comment or text == "sep="
