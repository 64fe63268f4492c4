"""Scrapling's adaptive mode. It reads sites as JSON lines, and prints what each broken selector gives on a new page."""

import json
import sys
import tempfile

from scrapling import Selector

with tempfile.TemporaryDirectory() as folder:
    for number, line in enumerate(sys.stdin):
        site, found = json.loads(line), {}
        url = f"http://site{number}.invalid/"
        options = {"adaptive": True, "url": url, "storage_args": {"storage_file": f"{folder}/{number}.db", "url": url}}
        before, example, other = (Selector(site[name], **options) for name in ("before", "example", "other"))
        for name, selector in site["selectors"].items():
            before.css(selector, identifier=name, auto_save=True)
            example.css(selector, identifier=name, adaptive=True, auto_save=True)
            matches = other.css(selector, identifier=name, adaptive=True)
            found[name] = [str(each.get_all_text(separator=" ")) for each in matches]
        print(json.dumps(found))
