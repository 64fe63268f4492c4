import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from trotline import Page
from trotline.authoring import parsing

TWO_PAGES = "from trotline import Page\nfor _ in 'ab': print(Page('https://a.test/', b'<p>x' * 2000).text('p'))"


def run(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)


def test_selectolax_is_pinned_to_the_version_whose_state_is_read():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert f"selectolax=={parsing._SELECTOLAX}" in project["dependencies"]


def test_another_selectolax_parses_with_one_warning_that_the_limits_are_off():
    result = run(f"import selectolax; selectolax.__version__ = '9.9'\n{TWO_PAGES}")
    [warning] = result.stderr.splitlines()
    assert result.stdout.split() == ["x", "x"]
    assert "limits on parsing HTML are off" in warning
    assert warning.endswith(f"selectolax 9.9 is installed. Run: pip install selectolax=={parsing._SELECTOLAX}")


@pytest.mark.skipif(sys.platform == "win32", reason="the limits are off on Windows")
def test_the_pinned_selectolax_gives_no_warning():
    assert run(TWO_PAGES).stderr == ""


@pytest.mark.parametrize(
    ("selector", "count"),
    [
        ("lineargradient", 2),
        ("linearGradient", 2),
        ("clippath, nav", 1),
        ("foreignobject", 1),
        ("html", 2),
        ("link", 0),
    ],
)
def test_a_search_by_tag_finds_the_same_before_and_after_the_text_is_read(selector, count):
    svg = "<svg><linearGradient/><clipPath/><html/><foreignObject>x</foreignObject></svg>"
    body = f"{svg}<lineargradient></lineargradient><lin\N{KELVIN SIGN}>".encode()
    page = Page("https://a.test/", body, headers={"content-type": "text/html; charset=utf-8"})
    before = len(page.all(selector))
    page.text()
    assert (before, len(page.all(selector))) == (count, count)
