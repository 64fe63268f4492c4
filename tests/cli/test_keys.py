"""The commands that show a URL with an API key in it, or take one back."""

KEY = "9f8e7d6c5b4a39281706f5e4d3c2b1a0ffeeddcc"


def test_no_command_shows_a_key_and_what_they_show_can_be_given_back(cli, serve, tmp_path):
    site = serve({f"/?token={KEY}": f'<title>Home</title><a href="/broken?token={KEY}">x</a>', "*": 404})
    assert cli("crawl", f"{site.url}/?token={KEY}", "--delay", "0").code == 0
    (page,) = cli("export").lines()
    assert page["url"].startswith(f"{site.url}/?token=REDACTED")
    name = page["_spider"]
    assert cli("correct", name, "page.title", page["url"], "Mine").code == 0
    assert cli("export", "-o", "all.warc").code == 0
    shown = [cli(*words) for words in (["export"], ["changes", "--json"], ["errors"], ["archived", name, page["_url"]])]
    assert ("Mine" in shown[0].out, "/broken" in shown[2].out, "Home" in shown[3].out) == (True, True, True)
    assert KEY not in "".join(each.out + each.err for each in shown) + (tmp_path / "all.warc").read_text()
