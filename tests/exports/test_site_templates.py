import re
import subprocess
import sys
from importlib import resources


def test_only_the_sanitised_html_of_posts_escapes_the_templates_escaping():
    templates = resources.files("trotline.exports.site").joinpath("templates").iterdir()
    unescaped = [
        line.strip()
        for template in templates
        for line in template.read_text("utf-8").splitlines()
        if re.search(r"\|\s*safe\b|autoescape", line)
    ]
    assert unescaped == ['{{ tag("div", class, body.html|safe) }}']


def test_a_crawl_runs_without_jinja(serve, tmp_path):
    program = "import sys; sys.modules['jinja2'] = None; from trotline.__main__ import run; run()"
    command = [sys.executable, "-c", program, "crawl", serve({"/": "home"}).url, "--delay", "0"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
