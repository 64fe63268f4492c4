import pytest

from trotline import SpiderError
from trotline.engine.core.url_list import read, read_file

A, B = "https://a.example/x,1;2", "https://b.example/?q=%C3%A9"
PLAIN = "https://a.example/x", "https://b.example/"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(encoding, end):
    found = read(f"{A}{end}https://b.example/?q=é{end}".encode(encoding), "list.txt")
    assert (found.urls, found.notes) == ([A, B], [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", f"# mine\n\n  {A}  \n\n{B} # the other\n{A}\n{A}#top\n"),
        ("list.txt", f"URL\n\"{A}\",\n'{B}'\n"),
        ("list.txt", f"Pages to watch:\n- {A}\n2. <{B}>\n"),
        ("list.txt", "a.example/x,1;2\nHTTPS://B.example?q=é"),
        ("list.csv", f"url\n{A}\n{B}\n"),
        ("list.csv", f'"{A}"\n"{B}"\n'),
        ("list.csv", f'name,url,price\n"Rod, ""long""\nand thin","{A}",1.50\nReel,{B},2\n'),
        ("list.csv", f'sep=;\nMy products;;\n;;\nName;Link;Preis\nRod;"{A}";1,50\n;;\nReel;{B};2,00\n'),
        ("list.txt", f"Rod\t{A}\tphoto.jpg\nReel\t{B}\treel.png\n"),
        ("standard input", f'#,Page URL,image_url\n1,"{A}",https://c.example/1\n2,{B},https://c.example/2\n'),
        ("list.csv", f'"{A}",Rod\n{B},Reel\n'),
        ("list.csv", f'url,note\n"{A}"\nurl,note\n{B},cheap\n'),
    ],
)
def test_a_list_as_people_save_it(name, text):
    found = read(text.encode(), name)
    assert (found.urls, found.notes) == ([A, B], [])


def test_urls_that_all_have_a_comma_are_no_table():
    urls = [f"https://maps.example/@{n},7" for n in range(5)]
    assert read("\n".join(urls).encode(), "places.txt").urls == urls


def test_another_column_may_be_in_an_old_encoding():
    assert read(f"name;url\nCafé;{PLAIN[0]}\n".encode("cp1252"), "list.csv").urls == [PLAIN[0]]


def test_a_host_of_this_machine_has_no_tls():
    assert read(b"localhost:8000/a\n127.0.0.1:81", "list").urls == ["http://localhost:8000/a", "http://127.0.0.1:81/"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (b"not a url", "is no web URL ('not a url')"),
        (b"ftp://c.example/", "is no web URL"),
        (b"https://", "is no URL"),
        (b"https://c.example/ https://d.example/", "one URL a line"),
        (b"https://ann:hunter2@c.example/", "has a password"),
        (b"https://c.example/caf\xe9", "is not UTF-8"),
        (b"https://c.example/?k=__secret.KEY__", "names a secret"),
    ],
)
def test_a_bad_line_is_named_and_costs_only_itself(line, said):
    found = read(b"\n".join([PLAIN[0].encode(), b"", line, PLAIN[1].encode()]), "list.txt")
    (note,) = found.notes
    assert found.urls == list(PLAIN)
    assert "line 3 of list.txt" in note
    assert said in note
    assert "hunter2" not in note


def test_a_quote_that_is_never_closed_costs_no_other_row():
    text = f'name,url\n"Rod,https://c.example/\nReel,{PLAIN[0]}\n"Net",{PLAIN[1]}\nHook,\n'
    found = read(text.encode(), "list.csv")
    assert (found.urls, found.notes) == (["https://c.example/", *PLAIN], ["Left out: line 5 of list.csv has no URL."])


def test_several_columns_of_urls_need_a_choice(tmp_path):
    (tmp_path / "list.csv").write_text(f"old,new\n{PLAIN[0]},{PLAIN[1]}\n")
    with pytest.raises(SpiderError, match=r"columns old and new; say which one to take, as in list\.csv#old"):
        read_file(f"{tmp_path}/list.csv")
    assert read_file(f"{tmp_path}/list.csv#New").urls == read_file(f"{tmp_path}/list.csv#2").urls == [PLAIN[1]]


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"", "has no URL"),
        (b"url\n", "has no URL"),
        (b"a,b\n1,2\n", "has no URL"),
        (b"PK\x03\x04....", "save it as CSV"),
        (PLAIN[0].encode("utf-16-le"), "save it as UTF-8"),
    ],
)
def test_a_file_that_is_no_list_is_refused_with_the_cause(data, said):
    with pytest.raises(SpiderError, match=said):
        read(data, "list.csv")
