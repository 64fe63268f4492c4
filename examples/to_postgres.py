"""Keep a PostgreSQL table of postings right from the change feed. Run it after each crawl.

    python to_postgres.py "dbname=jobs"

The cursor is stored with its changes, in one transaction, so a run that is missed, repeated or killed does no harm.
"""

import sys

import msgspec
import psycopg

from trotline.reader import open_store

TABLES = """
CREATE TABLE IF NOT EXISTS postings (
    spider text, id text, company text, title text, url text, posted timestamptz, locations jsonb, flags jsonb,
    closed timestamptz, PRIMARY KEY (spider, id));
CREATE TABLE IF NOT EXISTS postings_cursor (cursor text NOT NULL);
LOCK TABLE postings_cursor
"""
UPSERT = """
INSERT INTO postings
SELECT * FROM jsonb_to_record(%s::jsonb) AS posting (
    _spider text, id text, company text, title text, url text, posted timestamptz, locations jsonb, _flags jsonb,
    _gone timestamptz)
ON CONFLICT (spider, id) DO UPDATE SET (company, title, url, posted, locations, flags, closed) = (
    excluded.company, excluded.title, excluded.url, excluded.posted,
    excluded.locations, excluded.flags, excluded.closed)
"""


def as_json(entity: object) -> str:
    # PostgreSQL takes no NUL in text. An escaped backslash is set aside first, so that it cannot pass for an escape.
    return r"\\".join(part.replace(r"\u0000", "") for part in msgspec.json.encode(entity).decode().split(r"\\"))


with psycopg.connect(sys.argv[1]) as db:
    db.execute(TABLES)
    (since,) = db.execute("DELETE FROM postings_cursor RETURNING cursor").fetchone() or ("0",)
    feed = open_store().changes(since=since, type="posting")  # open_store(stack="Trotline") for a stack
    db.cursor().executemany(UPSERT, ([as_json(change["entity"])] for change in feed))
    db.execute("INSERT INTO postings_cursor VALUES (%s)", [feed.cursor])
