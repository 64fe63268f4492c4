from trotline.cli.diff import diff

WORDS = [f"word{n}" for n in range(300)]


def test_lines_that_came_or_went_are_shown_whole():
    assert diff("# A\n\nb\n\nc\n\nd", "# A\n\nc\n\nd\n\ne") == ["- b", "+ e"]


def test_a_long_line_is_cut_down_to_each_of_its_changes():
    after = ["one" if n == 100 else word for n, word in enumerate([*WORDS, "end"])]
    assert diff(" ".join(WORDS), " ".join(after)) == [
        f"- ... {' '.join(WORDS[94:107])} ...",
        f"+ ... {' '.join(after[94:107])} ...",
        f"- ... {' '.join(WORDS[294:])}",
        f"+ ... {' '.join(after[294:])}",
    ]


def test_text_without_spaces_is_compared_by_its_characters():
    assert diff("川" * 300 + "鯉", "川" * 300 + "鮭") == [f"- ... {'川' * 20}鯉", f"+ ... {'川' * 20}鮭"]


def test_a_text_that_changed_all_over_is_cut_short():
    lines = diff("\n".join(map(str, range(50_000))), "\n".join(f"{n}!" for n in range(50_000)))
    assert (lines[:2], len(lines)) == (["- 0", "+ 0!"], 31)
    assert "--json" in lines[-1]


def test_changes_shows_a_long_text_as_a_diff(cli, serve):
    site = serve({"/": f"<h1>Log</h1><p>{' '.join(WORDS)}<p>It rained."})
    cli("crawl", site.url, "--delay", "0")
    site.routes["/"] = site.routes["/"].replace("rained", "snowed")
    cli("crawl", site.url, "--delay", "0")
    assert [line.strip() for line in cli("changes").out.splitlines()[1:4]] == [
        "content:",
        "- It rained.",
        "+ It snowed.",
    ]


def test_a_content_selector_that_is_no_css_is_refused_before_any_request(cli, serve):
    site = serve({"/": "a"})
    result = cli("crawl", site.url, "--content-in", "div[")
    assert (bool(result.code), site.paths()) == (True, [])
    assert "'div[' is not a CSS selector" in result.err
