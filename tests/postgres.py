"""A real PostgreSQL, on a socket in a temporary folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from secrets import token_hex

import pytest


@contextmanager
def server():
    """Give the URL of its first database. Only the user `admin` needs no password."""
    programs = max((path.parent for path in Path("/usr/lib/postgresql").glob("*/bin/initdb")), default=None)
    if programs is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Debian's postgresql")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "admin", "-E", "UTF8", "-A", "trust", "--no-locale", "--no-sync")
        Path(folder, "data/pg_hba.conf").write_text("local all admin trust\nlocal all all scram-sha-256\n")
        run(
            "pg_ctl", "-w", "-l", "log", "-o", f"-k {folder} -c listen_addresses= -c timezone=UTC -c fsync=off", "start"
        )
        try:
            yield f"postgresql://admin@/postgres?host={folder}"
        finally:
            run("pg_ctl", "-w", "-m", "immediate", "stop")


def new_database(url):
    name = f"test_{token_hex(4)}"
    query(url, f"CREATE DATABASE {name}")
    return url.replace("/postgres?", f"/{name}?")


def query(url, sql, *values):
    import psycopg
    from psycopg.rows import dict_row

    with psycopg.connect(url, autocommit=True, row_factory=dict_row) as db:
        cursor = db.execute(sql, values or None)
        return cursor.fetchall() if cursor.description else None


def as_exported(url, kind):
    """Return a table's rows in the form of an export's records, in the order of `in_order`."""

    def plain(value):
        return (
            value.isoformat()
            if isinstance(value, date | datetime)
            else str(value)
            if isinstance(value, Decimal)
            else value
        )

    rows = query(url, f'SELECT * FROM "{kind}"')
    rows = [{name: plain(value) for name, value in row.items() if name not in ("_id", "_load")} for row in rows]
    return in_order(row | {"_type": kind, "_gone": None} for row in rows)


def in_order(records):
    return sorted(records, key=lambda record: repr(sorted(record.items())))
