"""The real sites and the peers, installed into .tools on first use. Needs Debian's apt and the `deploy` extra."""

import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parent / ".tools" / "benchmarks"
SITES = {
    "postgresql-doc-15": "usr/share/doc/postgresql-doc-15/html",
    "python3.11-doc": "usr/share/doc/python3.11/html",
    "sqlite3-doc": "usr/share/doc/sqlite3",
    "python-django-doc": "usr/share/doc/python-django-doc/html",
}
_PACKAGES = {
    "scrapy": ["scrapy==2.20.0"],
    "crawlee": ["crawlee[parsel]==1.11.0"],
    "scrapling": ["scrapling[fetchers]==0.5"],
    "trafilatura": ["scrapy==2.20.0", "trafilatura==2.4.0"],
    "crawl4ai": ["crawl4ai==0.9.6"],
    "autoscraper": ["autoscraper==1.1.14", "beautifulsoup4<4.13"],
}


def site(package: str) -> Path:
    if not (TOOLS / package).exists():
        TOOLS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True, stderr=subprocess.DEVNULL)
            subprocess.run(["dpkg-deb", "-x", *Path(folder).glob("*.deb"), TOOLS / package], check=True)
    return TOOLS / package / SITES[package]


def peers() -> dict[str, list[str]]:
    """Return the peers' commands, which take a start URL and a file for JSON lines."""
    scrapy = [python_of("scrapy"), str(HERE / "peers" / "scrapy_peer.py")]
    commands = {"Scrapy, tuned": [*scrapy, "tuned"], "Scrapy, CrawlSpider": [*scrapy, "usual"]}
    for name in ("crawlee", "scrapling"):
        commands[name.title()] = [python_of(name), str(HERE / "peers" / f"{name}_peer.py")]
    return commands


def content_peers() -> dict[str, list[str]]:
    """Return the commands of the peers that store each page as Markdown."""
    crawl4ai = [python_of("crawl4ai"), str(HERE / "peers" / "crawl4ai_peer.py")]
    return {
        "Scrapy with trafilatura": [python_of("trafilatura"), str(HERE / "peers" / "scrapy_peer.py"), "content"],
        "Crawl4AI, main content": [*crawl4ai, "main"],
        "Crawl4AI, whole page": [*crawl4ai, "whole"],
    }


def trafilatura() -> list[str]:
    """Return the command that runs trafilatura on saved pages."""
    return [python_of("trafilatura"), str(HERE / "peers" / "trafilatura_peer.py")]


def python_of(peer: str) -> str:
    """In an environment of its own."""
    python, uv = TOOLS / peer / "bin" / "python", [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, TOOLS / peer], check=True)
    subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", python, *_PACKAGES[peer]], check=True)
    return str(python)
