from trotline import Json, Page


def test_a_path_passes_through_lists_and_gives_nothing_for_what_is_missing():
    data = Json({"rows": [{"n": 0, "tags": ["a", None]}, {"n": 2, "tags": "b"}], "a.b": {"x": True}})
    assert data.texts("rows.tags") == ["a", "b"]
    assert [data.text(path) for path in ("rows.n", "rows.1.n", r"a\.b.*", "rows.5", "no.such", "rows")] == [
        "0",
        "2",
        "true",
        "",
        "",
        "",
    ]
    assert [row.text("n") for row in data.all("rows")] == ["0", "2"]


def test_texts_are_html_only_when_that_is_asked():
    data = Json({"title": "<b>A</b> &amp; B", "code": "List<int> &copy=1"})
    assert data.text("title") == "<b>A</b> &amp; B"
    assert [data.text("title", html=True), data.text("code", html=True)] == ["A & B", "List<int> &copy=1"]


def test_a_missing_schema_is_false():
    assert not Page("https://a.example/", b"<p>").schema("Product")


def test_one_parameter_of_the_url_is_set():
    assert Page("https://a.example/p?n=2&q=a", b"[]").with_query("n", 3) == "https://a.example/p?n=3&q=a"
