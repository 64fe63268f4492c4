"""Keeping PostgreSQL's tables in step with the spiders' fields.

Spiders that have a type in common share its table. So the table `_trotline` says which columns each one wants, and how
far it has been sent. A column that no spider has ever wanted is the user's own, and is left alone.
"""

from typing import Any

import psycopg
from psycopg.sql import SQL, Identifier
from psycopg.types.json import Jsonb

from trotline.delivery.sink import CopyLost, Shipment, Undeliverable
from trotline.engine.model.entities import Column
from trotline.engine.query.records import Record
from trotline.engine.util.digest import digest

_MOMENT = "timestamp with time zone"
_TYPES = {"str": "text", "int": "bigint", "float": "double precision", "Decimal": "numeric", "bool": "boolean"}
_TYPES |= {"date": "date", "datetime": _MOMENT, "UUID": "text", "time": "text", "timedelta": "text", "bytes": "text"}
ADDED = {"_spider": "text", "_url": "text", "_flags": "jsonb", "_first_seen": _MOMENT, "_changed": _MOMENT}
ADDED |= {"_id": "text", "_load": "bigint"}
_RESERVED = ("_id", "_load", "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid")
_LONGEST_NAME = 63
_LOCK = 0x74726F746C696E65
_LEDGER = SQL(
    "CREATE TABLE IF NOT EXISTS {} (spider text, type text, columns jsonb NOT NULL, load bigint NOT NULL, "
    "version bigint NOT NULL, PRIMARY KEY (spider, type))"
)
_COLUMNS = (
    "SELECT attname, format_type(atttypid, NULL) FROM pg_attribute "
    "WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped"
)


def column_name(field: str) -> str:
    if not 0 < len(field.encode()) <= _LONGEST_NAME or "\0" in field:
        start = field.partition("\0")[0].encode()[: _LONGEST_NAME - 9].decode(errors="ignore")
        return f"{start}_{digest(field, 4)}"
    return f"{field}_" if field in _RESERVED else field


class Tables:
    """A spider's tables, within one transaction."""

    def __init__(self, db: psycopg.Connection[Any], schema: str | None, shipment: Shipment) -> None:
        """Make the tables fit a load that begins. Raises `CopyLost` if they lack what the transfer builds on."""
        self._db, self._schema, self._shipment = db, schema, shipment
        self._ledger = self.name_of("_trotline")
        db.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK])
        if shipment.is_full and not shipment.transfer.batches:
            self._prepare()
        elif not self._is_whole():
            raise CopyLost

    def name_of(self, kind: str) -> Identifier:
        return Identifier(*[self._schema] if self._schema else [], column_name(kind))

    def fitted_to(self, kind: str, rows: list[Record]) -> dict[str, str]:
        """Return the SQL type of each field's column, after making what is missing, and widening what is outgrown."""
        present, fields = self._columns_of(self.name_of(kind)), self._shipment.columns[kind]
        wanted = self._wanted(kind).get(self._shipment.spider, {})
        # A type that is new since the load has no table yet.
        is_stale = not present.keys() >= {column_name(field) for field in fields} or not wanted
        for field, column in fields.items():
            wanted.setdefault(name := column_name(field), _type_of(column))
            if wanted[name] == "bigint" and any(type(row[field]) is int and abs(row[field]) >= 2**63 for row in rows):
                wanted[name], is_stale = "numeric", True
        if is_stale:
            self._migrate(kind, wanted)
            present = self._columns_of(self.name_of(kind))
        return {field: present[column_name(field)] for field in fields}

    def note_complete(self) -> None:
        update = SQL("UPDATE {} SET version = %s WHERE spider = %s").format(self._ledger)
        self._db.execute(update, [self._shipment.transfer.end, self._shipment.spider])

    def _is_whole(self) -> bool:
        """Whether this is the database that was loaded, with no table dropped, and not an older backup of it."""
        if not self._columns_of(self._ledger):
            return False
        select = SQL("SELECT type, load, columns, version FROM {} WHERE spider = %s").format(self._ledger)
        rows = self._db.execute(select, [self._shipment.spider]).fetchall()
        is_recent = max((version for *_, version in rows), default=0) >= self._shipment.progress.sent_up_to
        return (
            is_recent
            and bool(rows or not self._shipment.columns)
            and all(
                load == self._shipment.load and self._columns_of(self.name_of(kind)).keys() >= {*columns, *ADDED}
                for kind, load, columns, _ in rows
            )
        )

    def _prepare(self) -> None:
        db, shipment = self._db, self._shipment
        # Even with IF NOT EXISTS, making a schema or a table takes a right that the user may lack.
        if self._schema and not db.execute("SELECT 1 FROM pg_namespace WHERE nspname = %s", [self._schema]).fetchone():
            db.execute(SQL("CREATE SCHEMA {}").format(Identifier(self._schema)))
        if not self._columns_of(self._ledger):
            db.execute(_LEDGER.format(self._ledger))
        loads = db.execute(SQL("SELECT load FROM {} WHERE spider = %s").format(self._ledger), [shipment.spider])
        shipment.refuse_others(load for (load,) in loads.fetchall())
        former = SQL("DELETE FROM {} WHERE spider = %s AND type <> ALL(%s) RETURNING type").format(self._ledger)
        for (kind,) in db.execute(former, [shipment.spider, list(shipment.columns)]).fetchall():
            if self._columns_of(self.name_of(kind)):  # of a spider that was dropped, and has come back without the type
                db.execute(SQL("DELETE FROM {} WHERE _spider = %s").format(self.name_of(kind)), [shipment.spider])
        for kind, columns in shipment.columns.items():
            wanted = {column_name(field): _type_of(column) for field, column in columns.items()}
            before = self._wanted(kind).get(shipment.spider, {})
            widened = {name for name, type in wanted.items() if type == "bigint" and before.get(name) == "numeric"}
            self._migrate(kind, wanted | {name: "numeric" for name in widened if self._has_huge(kind, name)})

    def _has_huge(self, kind: str, name: str) -> bool:
        if self._columns_of(table := self.name_of(kind)).get(name) != "numeric":
            return False
        select = SQL("SELECT 1 FROM {} WHERE abs({}) >= 2::numeric ^ 63 LIMIT 1").format(table, Identifier(name))
        return self._db.execute(select).fetchone() is not None

    def _migrate(self, kind: str, wanted: dict[str, str]) -> None:
        db, shipment, table = self._db, self._shipment, self.name_of(kind)
        present, by_spider = self._columns_of(table), self._wanted(kind)
        if present and not present.keys() >= {"_spider", "_id"}:
            raise Undeliverable(
                f"the database has a table named {kind} that Trotline did not make. "
                "Give Trotline a schema of its own, as with ?schema=scraped at the end of the URL"
            )
        dropped = by_spider.get(shipment.spider, {}).keys() - wanted.keys()
        by_spider[shipment.spider] = wanted
        if not present:
            present = wanted | ADDED
            typed = SQL(", ").join(Identifier(name) + SQL(f" {type}") for name, type in present.items())
            db.execute(SQL("CREATE TABLE {} ({}, PRIMARY KEY (_spider, _id))").format(table, typed))
        for name in dropped & present.keys():
            if any(name in each for each in by_spider.values()):
                self._blank(table, name)
            else:
                db.execute(SQL("ALTER TABLE {} DROP COLUMN {}").format(table, Identifier(name)))
        for name, type in (wanted | ADDED).items():
            types = {each[name] for each in by_spider.values() if name in each} | {type}
            type = type if len(types) == 1 else "numeric" if types == {"bigint", "numeric"} else "text"
            if name not in present:
                db.execute(SQL(f"ALTER TABLE {{}} ADD COLUMN {{}} {type}").format(table, Identifier(name)))
            elif present[name] != type:
                self._retype(kind, name, present[name], type)
            present[name] = type
        self._index_key(kind, present)
        upsert = SQL(
            "INSERT INTO {} VALUES (%s, %s, %s, %s, 0) "
            "ON CONFLICT (spider, type) DO UPDATE SET columns = excluded.columns, load = excluded.load"
        )
        db.execute(upsert.format(self._ledger), [shipment.spider, kind, Jsonb(wanted), shipment.load])

    def _retype(self, kind: str, name: str, old: str, new: str) -> None:
        """Cast a column. If that fails, this spider's values are blanked first, since the load brings them again."""
        table, column = self.name_of(kind), Identifier(name)
        value = "({1} #>> '{{}}')" if old == "jsonb" else "{1}::text"
        alter = SQL(f"ALTER TABLE {{0}} ALTER COLUMN {{1}} TYPE {new} USING {value}::{new}").format(table, column)
        self._db.execute(SQL("DROP INDEX IF EXISTS {}").format(self.name_of(f"{kind}_by_{name}")))
        try:
            with self._db.transaction():
                self._db.execute(alter)
        except psycopg.DataError:
            self._blank(table, name)
            self._db.execute(alter)

    def _index_key(self, kind: str, types: dict[str, str]) -> None:
        """Index each key field. A B-tree would refuse a long text, and SP-GiST does not."""
        for name in (column_name(field) for field, column in self._shipment.columns[kind].items() if column.key):
            if types[name] != "jsonb" and not self._columns_of(self.name_of(index := f"{kind}_by_{name}")):
                create = SQL(f"CREATE INDEX {{}} ON {{}} USING {'spgist' if types[name] == 'text' else 'btree'} ({{}})")
                self._db.execute(create.format(Identifier(column_name(index)), self.name_of(kind), Identifier(name)))

    def _blank(self, table: Identifier, name: str) -> None:
        # Not as a parameter, which would give a percent sign in the column's name a meaning.
        update = SQL("UPDATE {} SET {} = NULL WHERE _spider = {}")
        self._db.execute(update.format(table, Identifier(name), self._shipment.spider))

    def _wanted(self, kind: str) -> dict[str, dict[str, str]]:
        select = SQL("SELECT spider, columns FROM {} WHERE type = %s").format(self._ledger)
        return dict(self._db.execute(select, [kind]).fetchall())

    def _columns_of(self, table: Identifier) -> dict[str, str]:
        return dict(self._db.execute(_COLUMNS, [table.as_string(self._db)]).fetchall())


def _type_of(column: Column) -> str:
    if column.shape and column.shape.kind == "choice":
        kinds = {type(each).__name__ for each in column.shape.choices if each is not None}
        return _TYPES.get(kinds.pop(), "jsonb") if len(kinds) == 1 else "jsonb"
    return _TYPES.get(column.shape.kind if column.shape else column.type, "jsonb")
