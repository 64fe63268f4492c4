"""AutoScraper, taught by one page and asked about another. Reads and writes one line of JSON for each site."""

import json
import sys

from autoscraper import AutoScraper

for line in sys.stdin:
    example, values, other = json.loads(line)
    scraper = AutoScraper()
    wanted = {name: value if isinstance(value, list) else [value] for name, value in values.items()}
    try:
        scraper.build(html=example, wanted_dict=wanted)
        exact = scraper.get_result_exact(html=other, group_by_alias=True)
        similar = scraper.get_result_similar(html=other, group_by_alias=True, keep_order=True, unique=True)
    except ValueError as error:  # its parser refuses an attribute whose name starts with a brace
        print(f"AutoScraper cannot read a site: {error}", file=sys.stderr)
        exact = similar = {}
    got = {
        name: similar.get(name) if isinstance(value, list) else next(iter(exact.get(name) or similar.get(name) or [""]))
        for name, value in values.items()
    }
    print(json.dumps(got), flush=True)
