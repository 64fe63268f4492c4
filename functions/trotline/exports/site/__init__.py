"""A forum as a folder of static pages."""

from contextlib import closing
from dataclasses import replace
from importlib import resources
from pathlib import Path

from trotline.engine.reader import Reader
from trotline.exports.files import OpenFile
from trotline.exports.site.boards import write_boards, write_index
from trotline.exports.site.files import Files
from trotline.exports.site.folder import replacing
from trotline.exports.site.forum import Forum
from trotline.exports.site.pages import Pages
from trotline.exports.site.people import write_members, write_profiles, write_shoutbox
from trotline.exports.site.search import Search
from trotline.exports.site.spool import spool
from trotline.exports.site.threads import write_threads


def write_site(
    reader: Reader,
    spider: str,
    folder: Path,
    *,
    private: bool = False,
    gone: bool = False,
    open_file: OpenFile | None = None,
) -> dict[str, int]:
    """Write a forum as a static site, and return the counts of what was written.

    If anything was left out as not public, that is counted too.
    `private` adds e-mail addresses and what a guest could not read, and `gone` what the forum no longer has.
    """
    with replacing(folder) as out, closing(Forum(private)) as forum:
        left_out = spool(forum, reader, spider, gone)
        stored, search = Files(open_file or reader.open_file, out), Search(forum.db)
        inner = Pages(forum, stored, out, root="../")
        top = replace(inner, root="")
        write_index(top)
        write_boards(inner)
        write_threads(inner, search)
        write_profiles(inner)
        write_members(inner)
        write_shoutbox(inner)
        search.write(top)
        for name in ("style.css", "search.js"):
            out.write(f"assets/{name}", resources.files(__name__).joinpath(name).read_bytes())
        return {
            "boards": len(forum.boards),
            "threads": forum.count("thread"),
            "posts": forum.count("post"),
            "users": forum.count("user"),
            "files": stored.count,
            **{f"{kind}s left out": count for kind, count in left_out.items() if count},
        }
