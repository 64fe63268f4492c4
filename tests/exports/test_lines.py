import csv
import io
import json
from itertools import product

import pytest

from trotline.exports.lines import write_csv, write_jsonl

AWKWARD = 'é, "quoted"\r\nnext\x1b[2J\x9b\x85\u2028\u2029\x7f\u202e\u2066\u200f\u061c'


def cells(*values):
    out = io.BytesIO()
    assert write_csv([{"value": value} for value in values], ["value", "absent"], out) == len(values)
    return [row["value"] for row in csv.DictReader(io.StringIO(out.getvalue().decode(), newline=""))]


def test_a_json_line_is_one_printable_line_that_reads_back_the_same():
    out, records = io.BytesIO(), [{"text": AWKWARD}, {"id": 10**30}]
    assert write_jsonl(records, out) == 2
    lines = out.getvalue().decode().splitlines()
    assert list(map(json.loads, lines)) == records
    assert lines[0].isprintable()
    assert "é" in lines[0]


def test_text_survives_a_csv_file():
    assert cells(AWKWARD) == [AWKWARD]


def test_other_values_are_json_in_their_cells():
    assert cells(None, False, -3, ["é"], {"a": 1}) == ["", "false", "-3", '["é"]', '{"a":1}']


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t1", "\r1", "\uff1d1", "\x00=1", "\ufeff=1"]
)
def test_text_that_a_spreadsheet_would_run_stays_text(text):
    assert cells(text) == ["'" + text]


def test_a_negative_decimal_stays_a_number():
    assert cells("-12.50") == ["-12.50"]


def test_csv_on_a_terminal_cannot_drive_it():
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    out = Terminal()
    write_csv([{"text": "é\x1b[2J"}], ["text"], out)
    assert out.getvalue().decode() == "text\r\né\\x1b[2J\r\n"


@pytest.mark.parametrize("separator", ",;\t|")
def test_no_separator_finds_a_formula_in_text_json_or_the_header(separator):
    formulas = ("=1+1", "+1+1", "-2+3", "@SUM(A1)", "- F(1)", "-5 cmd|'/C x'!A0", "\uff1d1")
    for before, gap, formula in product([*",;\t|\n\r", "\r\n", ";;"], ("", " ", '"', "\u200b"), formulas):
        text, out = f"x{before}{gap}{formula}", io.BytesIO()
        write_csv([{"a": text, text: text, "list": [text, {text: 1}]}], ["a", text, "list", formula], out)
        rows = list(csv.reader(io.StringIO(out.getvalue().decode(), newline=""), delimiter=separator))
        assert not [cell for row in rows for cell in row if cell.lstrip(' "\u200b').startswith(tuple("=+-@\uff1d"))]


@pytest.mark.parametrize(
    "text", ["a; -5 degrees", "x, @bob", "a, =b", "Shop | Books; 1-2", "Buy:\n- eggs, large\n- cow's milk\n-- \nAnn"]
)
def test_ordinary_text_is_left_as_it_is(text):
    assert cells(text) == [text]


def test_a_formula_inside_text_gets_an_apostrophe_and_json_reads_back_the_same():
    text, listed = cells("a; =1+1", ["a; =1+1", -1])
    assert (text, json.loads(listed)) == ("a; '=1+1", ["a; =1+1", -1])


@pytest.mark.parametrize(("second", "first"), [("0+F(1);", "'-1"), ("Dune (1965)", "-1"), ("2024-01-02", "-1")])
def test_a_negative_number_does_not_join_the_next_cell_in_a_formula(second, first):
    out = io.BytesIO()
    write_csv([{"a": -1, "b": second}], ["a", "b"], out)
    assert out.getvalue().decode().splitlines()[1] == f"{first},{second}"
