"""What a command imports, which decides how soon it starts."""

import subprocess
import sys

import pytest

_PROGRAM = """
import contextlib, sys
from trotline.cli.main import main
with contextlib.redirect_stdout(sys.stderr), contextlib.suppress(SystemExit):
    main(sys.argv[1:])
print(*sys.modules)
"""
_AWS = {"boto3", "botocore", "aws_cdk"}


def imported(*words):
    done = subprocess.run([sys.executable, "-c", _PROGRAM, *words], capture_output=True, text=True, check=True)
    return set(done.stdout.split())


@pytest.mark.parametrize("words", [["--help"], ["export", "--help"]])
def test_help_imports_no_spider_and_no_engine(words):
    assert not imported(*words) & {"trotline.sites", "trotline.engine", *_AWS}


def test_a_local_command_imports_nothing_of_aws_and_one_that_reads_no_crawler(cli, site):
    crawling = imported("crawl", "shop.py")
    assert ("trotline.local.runner" in crawling, crawling & _AWS) == (True, set())
    for words in (["status"], ["export"]):
        assert not imported(*words) & {"trotline.local.runner", *_AWS}


def test_a_recrawl_of_a_website_imports_no_other_ready_spider_and_still_knows_their_types(cli, serve):
    words = "crawl", serve({"/": "<title>Home</title>"}).url, "--delay=0", "--max-items=post=5"
    assert "trotline.sites.kinds" in imported(*words)
    assert "trotline.sites.kinds" not in imported(*words)
    assert "run 2" in cli("status").out
