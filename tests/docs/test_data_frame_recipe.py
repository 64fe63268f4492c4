"""The recipe for a data frame runs as it is printed."""

import re
import runpy
from decimal import Decimal
from pathlib import Path

RECIPE = Path(__file__).parents[2] / "docs/recipes/data-frame.md"


def test_a_crawl_goes_into_a_data_frame(serve, tmp_path, monkeypatch):
    first = '<li class=book data-id=1><b class=price>£0.10</b></li><a rel=next href="?p=2">'
    site = serve({"/books": first, "/books?p=2": "<li class=book data-id=2><b class=price>£0.20</b></li>"})
    [code] = re.findall(r"```python\n(.*?)```", RECIPE.read_text(), re.DOTALL)
    assert len(code.splitlines()) < 20
    monkeypatch.chdir(tmp_path)
    Path("recipe.py").write_text(code.replace("https://shop.example", site.url))
    books = runpy.run_path("recipe.py", run_name="__main__")["books"]
    assert (list(books.id), books.price.sum()) == ([1, 2], Decimal("0.3"))
