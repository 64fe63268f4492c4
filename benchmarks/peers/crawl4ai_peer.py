"""crawl4ai_peer.py main|whole URL OUTPUT: each page's title, Markdown and links, with Crawl4AI and no browser.

`main` stores the main content, as its pruning filter finds it. `whole` is its default, which keeps the menus.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

os.environ |= {"CRAWL4_AI_BASE_DIRECTORY": str(Path.cwd()), "LITELLM_LOCAL_MODEL_COST_MAP": "True"}

from crawl4ai import AsyncWebCrawler, CacheMode, CrawlerRunConfig, DefaultMarkdownGenerator, PruningContentFilter
from crawl4ai.async_crawler_strategy import AsyncHTTPCrawlerStrategy


async def main(part: str, start: str, output: str) -> None:
    root, known, due = start[: start.rindex("/") + 1], {start}, asyncio.Queue()
    generator = DefaultMarkdownGenerator(content_filter=PruningContentFilter() if part == "main" else None)
    config = CrawlerRunConfig(markdown_generator=generator, cache_mode=CacheMode.BYPASS, verbose=False)

    async def work(crawler, file):
        while True:
            url = await due.get()
            try:
                page = await crawler.arun(url, config=config)
                if page.success and not page.markdown.startswith("Crawl4AI Error"):
                    links = [each["href"].partition("#")[0] for kind in page.links.values() for each in kind]
                    content = page.markdown.fit_markdown if part == "main" else page.markdown.raw_markdown
                    record = {"url": url, "title": page.metadata.get("title"), "content": content}
                    print(json.dumps(record | {"links": links}), file=file)
                    for link in links:
                        if link.startswith(root) and link.endswith(".html") and link not in known:
                            known.add(link)
                            due.put_nowait(link)
            finally:
                due.task_done()

    due.put_nowait(start)
    async with AsyncWebCrawler(crawler_strategy=AsyncHTTPCrawlerStrategy()) as crawler:
        with Path(output).open("w") as file:
            workers = [asyncio.create_task(work(crawler, file)) for _ in range(16)]
            await due.join()
            for worker in workers:
                worker.cancel()


asyncio.run(main(*sys.argv[1:]))
