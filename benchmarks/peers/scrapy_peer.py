"""scrapy_peer.py tuned|usual|content URL OUTPUT: each page's title, text and links, with Scrapy's JSON Lines feed.

`usual` is a CrawlSpider with Scrapy's defaults. `tuned` is written for speed: it reads lxml's tree directly, resolves
each link once, filters duplicates itself, and turns off the middleware that this crawl does not use.
`content` is `tuned` with trafilatura, and stores each page's main content as Markdown in place of its text.
"""

import sys
from functools import cache
from urllib.parse import urldefrag, urljoin, urlsplit

import tldextract
from lxml import etree
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.downloadermiddlewares import cookies
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

_HREFS = etree.XPath("//a/@href", smart_strings=False)
_joined = cache(urljoin)


def record(url, title, texts, links):
    return {"url": url, "title": title, "text": " ".join(" ".join(texts).split()), "links": list(dict.fromkeys(links))}


class Usual(CrawlSpider):
    name = "usual"

    def __init__(self, url):
        self.url = url
        pages = LinkExtractor(allow=r"\.html($|#)", allow_domains=urlsplit(url).netloc)
        self.rules = [Rule(pages, callback=self.parse_start_url, follow=True)]
        super().__init__()

    async def start(self):
        # A request from `start_urls` passes by the duplicate filter, so its page would be fetched twice.
        yield Request(self.url)

    def parse_start_url(self, response):
        texts = response.xpath("//body//text()[not(parent::script or parent::style)]").getall()
        links = [response.urljoin(urldefrag(href).url) for href in response.xpath("//a/@href").getall()]
        yield record(response.url, response.xpath("//title/text()").get(), texts, links)


class Tuned(Spider):
    name = "tuned"
    custom_settings = {
        "COOKIES_ENABLED": False,
        "HTTPPROXY_ENABLED": False,
        "METAREFRESH_ENABLED": False,
        "REFERER_ENABLED": False,
    }

    def __init__(self, url):
        super().__init__(start_urls=[url])
        self.root, self.known = urljoin(url, "."), {url}

    def parse(self, response):
        url, tree = response.url, response.selector.root
        folder = url[: url.rindex("/") + 1]
        references = dict.fromkeys([href.partition("#")[0] for href in _HREFS(tree)])
        # The pages of a folder share their links in the cache, except those that start from the page's own name.
        links = [_joined(url if each[:1] in ("", "?") else folder, each) for each in references]
        yield self.record(url, tree, links)
        for link in links:
            if link not in self.known:
                self.known.add(link)
                if link.startswith(self.root) and link.endswith(".html"):
                    yield Request(link, dont_filter=True)

    def record(self, url, tree, links):
        etree.strip_elements(tree, "script", "style", with_tail=False)
        return record(url, tree.findtext(".//title"), tree.find("body").itertext(), links)


class Content(Tuned):
    name = "content"

    def record(self, url, tree, links):
        from trafilatura import extract

        title = tree.findtext(".//title")
        content = extract(tree, url, output_format="markdown", include_links=True, include_images=True)
        return {"url": url, "title": title, "content": content, "links": list(dict.fromkeys(links))}


def main(spider: str, url: str, output: str) -> None:
    # The cookie middleware would download the public suffix list, and Scrapy has no setting for that.
    cookies._split_domain = tldextract.TLDExtract(cache_dir=None, suffix_list_urls=(), include_psl_private_domains=True)
    process = AsyncCrawlerProcess(
        {
            "CONCURRENT_REQUESTS": 16,
            "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
            "FEEDS": {output: {"format": "jsonlines", "encoding": "utf-8", "overwrite": True}},
            "LOG_LEVEL": "INFO",
            "REMOTE_CONTROL_ENABLED": False,
            "TELNETCONSOLE_ENABLED": False,
        }
    )
    process.crawl({"tuned": Tuned, "usual": Usual, "content": Content}[spider], url)
    process.start()


main(*sys.argv[1:])
