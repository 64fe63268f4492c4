"""What follows from the table of export formats."""

from pathlib import Path

import pytest

from trotline.authoring.errors import TrotlineError
from trotline.cli.arguments import parse
from trotline.exports.formats import FORMATS, Format, format_of, options_for


def test_a_new_format_needs_only_its_line_in_the_table(monkeypatch):
    with pytest.raises(TrotlineError, match=r"name the file \.jsonl, .*\.db, \.warc or \.warc\.gz, or"):
        format_of(Path("out.tsv"))
    monkeypatch.setitem(FORMATS, "tsv", tsv := Format("tsv", (".tsv",), ("type", "private"), "tsv:export_tsv"))
    assert format_of(Path("OUT.TSV")) is tsv
    assert options_for(tsv, vars(parse(["export", "--format", "tsv", "--type", "a"]))) == {
        "type": "a",
        "private": False,
    }
    with pytest.raises(TrotlineError, match="--as-of does not go with the format tsv; it is for jsonl, json, csv"):
        options_for(tsv, {"as_of": "1"})
    with pytest.raises(TrotlineError, match="it is for site, tsv"):
        options_for(FORMATS["csv"], {"private": True})
    with pytest.raises(TrotlineError, match=r"\.warc\.gz or \.tsv"):
        format_of(Path("out.xls"))
