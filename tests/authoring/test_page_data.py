"""Tables, forms, CSV, and the data that a page holds for programs."""

from urllib.parse import parse_qsl

import pytest

from trotline import Page, SpiderError

URL = "https://a.example/dir/page?old=1"


def page(source, encoding="utf-8", type="text/html"):
    return Page(URL, source.encode(encoding), headers={"content-type": f"{type}; charset={encoding}"})


@pytest.mark.parametrize(
    ("rows", "records"),
    [
        (
            "<tr><th colspan=99>Towns<tr><th rowspan=2>Land<th colspan=2>People<tr><th>2000<th>2020"
            "<tr><th rowspan=2>A<td colspan=2>1<style>x</style><tr><td>2<br>3<td><table><tr><td>in</table>"
            "<tr><th>Land<th>2000<th>2020<tr><td>B",
            [
                {"Land": "A", "People 2000": "1", "People 2020": "1"},
                {"Land": "A", "People 2000": "2 3", "People 2020": "in"},
                {"Land": "B", "People 2000": None, "People 2020": None},
            ],
        ),
        ("<tr><td><th>n<th>n<tr><th>r<td>1<td>2", [{"column 1": "r", "n": "1", "n 2": "2"}]),
        (
            "<tfoot><tr><td>sum<td>3<thead><tr><td>a<td>b<tbody><tr><td>1<td>2",
            [{"a": "1", "b": "2"}, {"a": "sum", "b": "3"}],
        ),
        (
            "<tr><th colspan=2>Book<tr><th>UPC<td>a1<tr><th colspan=2>Sale<tr><th>Price<td>7",
            [{"UPC": "a1", "Price": "7"}],
        ),
        ("<tr><td>a<td>b<tr><td>1<td>2", [{"a": "1", "b": "2"}]),
        ("<tr><th>a<th>b", []),
        ("", []),
    ],
)
def test_a_table_gives_dicts_by_header(rows, records):
    assert page(f"<div><table>{rows}</table></div>").table("div") == records


def test_a_tables_cells_can_be_read_another_way():
    own = page("<table><tr><th>a<tr><td><a href=/1>x</a></table>")
    assert (own.table("table", lambda cell: cell.links()), own.table("nav")) == ([{"a": ["https://a.example/1"]}], [])


FORM = """<form id=f method=POST action=save><input type=hidden name=token value="a&amp;b"><input name=user value=old>
<input type=checkbox name=on checked><input type=checkbox name=off><input name=no disabled><input name=x form=other>
<select name=s><option>1<option selected value=2>two</select><textarea name=t>é</textarea>
<button name=go value=Save>Save</button><input type=submit name=drop value=Drop formaction=/drop></form>
<input name=far form=f value=away>"""


def test_a_form_sends_what_a_browser_would():
    request = page(FORM).form("form", {"user": "ann", "on": None, "tags": ["a", "b"]})
    assert (request.url, parse_qsl(request.payload()[1])) == (
        "https://a.example/dir/save",
        [
            *{"token": "a&b", "s": "2", "t": "é", "far": "away", "go": "Save", "user": "ann"}.items(),
            *(("tags", "a"), ("tags", "b")),
        ],
    )
    dropping = page(FORM, "cp1252").first("form").form(values={"drop": "Drop"})
    assert (dropping.url, "t=%E9" in dropping.payload()[1], "go=" in dropping.payload()[1]) == (
        "https://a.example/drop",
        True,
        False,
    )


def test_a_form_between_a_tables_rows_has_their_fields_and_a_get_replaces_the_query():
    request = page("<table><form><tr><td><input name=q value='a b'></td></tr></form></table>").form()
    assert (request.url, request.payload()) == ("https://a.example/dir/page?q=a+b", None)
    with pytest.raises(SpiderError, match="there is no form at '#login'"):
        page(FORM).form("#login")


def test_microdata_reads_as_json_ld_does_and_open_graph_by_property():
    own = page(
        '<meta property=og:title content=" T "><meta property=og:image content=1><meta property=og:image content=2>'
        '<div itemscope itemtype="https://schema.org/Product"><h1 itemprop=name> A\n mug</h1><img itemprop=image src=a>'
        "<img itemprop=image src=b><p itemprop=offers itemscope><meta itemprop=price content=7></div><i itemscope></i>"
    )
    images = ["https://a.example/dir/a", "https://a.example/dir/b"]
    assert own.microdata("Product") == [
        {"@type": "https://schema.org/Product", "name": "A mug", "image": images, "offers": {"price": "7"}}
    ]
    assert (own.open_graph(), page("<p>").microdata()) == ({"og:title": "T", "og:image": "1"}, [])


@pytest.mark.parametrize(
    "script",
    [
        '<script id=state type="application/json">{"a": "é😀</b>"}',
        '<script>var mystate = 1, state = {}; if (state == 2) {}; window.state = {"a": "é😀</b>"}; run()',
        """<script>window["state"]={"a":"\\u00e9😀<\\/b>"}""",
        """<script>init({state: JSON.parse('{\\x22a\\": "\\xe9\\ud83d\\ude00<\\/b>"}')})""",
    ],
)
def test_a_scripts_json_is_found_by_its_name(script):
    own = page(f"{script}</script>")
    assert (own.script_json("state"), own.script_json("other")) == ({"a": "é😀</b>"}, None)


def test_javascript_that_is_no_json_is_said_to_be_so():
    with pytest.raises(SpiderError, match="the value of state is JavaScript"):
        page("<script>state = {a: f()}</script>").script_json("state")


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(("encoding", "start"), [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16", "")])
def test_csv_is_read_as_people_save_it(delimiter, encoding, start):
    source = start + '"a,,,b"|näme \r\n1|"x|\r\ny"\r\n|\r\n2\r\n3|z|more\r\n'.replace("|", delimiter)
    assert list(Page(URL, source.encode(encoding), headers={"content-type": "text/csv"}).csv()) == [
        {"a,,,b": "1", "näme": f"x{delimiter}\r\ny"},
        {"a,,,b": "2", "näme": None},
        {"a,,,b": "3", "näme": "z", "column 3": "more"},
    ]
