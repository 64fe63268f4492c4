"""The index, and each board's list of threads."""

from collections.abc import Iterator

from trotline.engine.records import Record
from trotline.exports.site.forum import Forum
from trotline.exports.site.layout import Crumbs, Pages, amount, badges, dotted, figure, heading, panel, tag, text, when
from trotline.exports.site.links import post_path
from trotline.exports.site.people import latest_shouts

THREADS_PER_PAGE = 40
_THREADS = """
    SELECT record, posts, last_id FROM thread LEFT JOIN summary USING (id)
    WHERE board_id = ? ORDER BY pinned DESC, last_at DESC, last_id DESC, id DESC
"""


def write_index(pages: Pages) -> None:
    forum = pages.forum
    banner = pages.files.picture(forum.site.get("banner"))
    totals = dotted(amount(forum.count("thread"), "thread"), amount(forum.count("post"), "post"))
    sections = ""
    for id, category in (*forum.categories.items(), (None, {"name": "Boards"})):
        rows = "".join(_board_row(pages, board) for board in forum.children[None] if board["category_id"] == id)
        sections += panel(category["name"] or "Boards", rows, "" if id is None else f"c{id}")
    body = (
        (f'<img class="banner" src="{pages.root}{banner}" alt="">' if banner else "")
        + heading(pages.name, text(forum.site.get("description")), totals)
        + (sections or '<p class="empty">This archive has no boards to show.</p>')
        + latest_shouts(pages)
    )
    pages.write("index.html", "", body)


def write_boards(pages: Pages) -> None:
    forum = pages.forum
    for id, board in forum.boards.items():
        if not _has_page(forum, board):
            continue
        total = forum.value("SELECT count(*) FROM thread WHERE board_id = ?", id)
        marks = badges(board, "password_protected")
        top = heading(board["name"], text(board["description"]), _moderators(pages, id), marks=marks)
        below = panel("Sub-boards", "".join(_board_row(pages, child) for child in forum.children[id]))
        for path, page, threads, pager in pages.paged(
            f"boards/{id}", forum.rows(_THREADS, id), total, THREADS_PER_PAGE
        ):
            listed = panel(amount(total, "thread"), "".join(_thread_row(pages, thread) for thread in threads))
            content = (below if page == 1 else "") + listed or '<p class="empty">No threads are archived here.</p>'
            pages.write(path, board["name"], top + content + pager, trail(forum, id)[:-1], page=page)


def trail(forum: Forum, board_id: int) -> Crumbs:
    """From a board's category down to the board itself."""
    board = forum.boards[board_id]
    own = (f"boards/{board_id}.html", board["name"])
    if board["parent_id"] is not None:
        return (*trail(forum, board["parent_id"]), own)
    category = forum.categories.get(board["category_id"])
    return ((f"index.html#c{category['id']}", category["name"] or "Boards"), own) if category else (own,)


def _has_page(forum: Forum, board: Record) -> bool:
    has_threads = forum.value("SELECT 1 FROM thread WHERE board_id = ?", board["id"])
    return bool(not board["link"] or forum.children[board["id"]] or has_threads)


def _family(forum: Forum, id: int) -> Iterator[int]:
    yield id
    for child in forum.children[id]:
        yield from _family(forum, child["id"])


def _board_link(pages: Pages, board: Record) -> str:
    if _has_page(pages.forum, board):
        return pages.link(f"boards/{board['id']}.html", board["name"])
    return pages.outside(board["link"], f"{board['name']} ↗")


def _board_row(pages: Pages, board: Record) -> str:
    forum, id = pages.forum, board["id"]
    about = (
        tag("h3", "title", _board_link(pages, board) + badges(board, "password_protected"))
        + tag("p", "about", text(board["description"]))
        + tag("p", "chips", "".join(_board_link(pages, child) for child in forum.children[id]))
        + tag("p", "meta", _moderators(pages, id))
    )
    if not _has_page(forum, board):
        return f'<div class="row"><div class="subject">{about}</div></div>'
    source = f"FROM thread LEFT JOIN summary USING (id) WHERE board_id IN ({','.join(map(str, _family(forum, id)))})"
    threads, posts = forum.db.execute(f"SELECT count(*), coalesce(sum(posts), 0) {source}").fetchone()
    latest = ""
    for thread in forum.rows(f"SELECT record, last_id {source} ORDER BY last_at DESC, last_id DESC LIMIT 1"):
        if post := forum.get("post", thread["last_id"]):
            latest = tag("p", "clipped", pages.link(post_path(forum, post["id"]), thread["title"]))
            latest += (
                f"<p>{dotted(pages.person(post['user_id'], post['author']), when(post, 'created', clock=False))}</p>"
            )
    figures = figure(threads, "thread", "threads") + figure(posts, "post", "posts")
    return f'<div class="row"><div class="subject">{about}</div>{figures}<div class="latest">{latest}</div></div>'


def _thread_row(pages: Pages, thread: Record) -> str:
    forum, id = pages.forum, thread["id"]
    first = forum.get("post", forum.value("SELECT id FROM position WHERE thread_id = ? AND number = 0", id)) or {}
    starter = first.get("user_id", thread["user_id"]), first.get("author")
    marks = badges(thread | {"poll": forum.has("poll", id)}, "announcement", "sticky", "locked", "poll")
    about = tag("h3", "title", pages.link(f"threads/{id}.html", thread["title"]) + marks)
    about += f'<p class="meta">{dotted(pages.person(*starter), when(first, "created", clock=False))}</p>'
    latest = ""
    if last := forum.get("post", thread["last_id"]):
        link = f'<a href="{pages.root}{post_path(forum, last["id"])}">{when(last, "created") or "Last post"}</a>'
        latest = f"<p>{link}</p><p>by {pages.person(last['user_id'], last['author'])}</p>"
    replies = thread["posts"] - 1 if thread["posts"] else None
    figures = figure(replies, "reply", "replies") + figure(thread["views"], "view", "views")
    subject = f'<div class="subject faced">{pages.avatar(*starter)}<div>{about}</div></div>'
    return f'<div class="row">{subject}{figures}<div class="latest">{latest}</div></div>'


def _moderators(pages: Pages, board_id: int) -> str:
    names = ", ".join(pages.person(each["user_id"], each["name"]) for each in pages.forum.moderators[board_id])
    return names and f"Moderated by {names}"
