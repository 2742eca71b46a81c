"""rosbag2's sqlite3 files."""

from __future__ import annotations

import sqlite3
import threading
import weakref
from contextlib import closing
from itertools import chain
from pathlib import Path

from hise_ros.data.sources.bag.storage.base import (
    CUT_SHORT,
    Channel,
    DamageError,
    Fetch,
    Storage,
)
from hise_ros.data.sources.bag.storage.sqlite_pages import Pages, beside

MAGIC = b"SQLite format 3\0"


def open_sqlite(path: Path) -> Storage:
    """A file that SQLite refuses, or could open only by changing it, is read page by page."""
    journals = (beside(path, suffix) for suffix in ("-wal", "-journal"))
    if any(each.exists() and each.stat().st_size for each in journals):
        return BrokenDatabase(path)
    try:
        return Database(path)
    except sqlite3.DatabaseError:
        return BrokenDatabase(path)


class Database(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with closing(self._connect()) as database:
            query = database.execute
            if path.stat().st_size % query("PRAGMA page_size").fetchone()[0]:
                raise sqlite3.DatabaseError("its last page is not whole")
            definitions = {}
            if query("PRAGMA table_info(message_definitions)").fetchall():
                columns = "topic_type, encoding, encoded_message_definition"
                rows = query(f"SELECT {columns} FROM message_definitions")
                definitions = {kind: definition for kind, *definition in rows}
            for number, topic, kind in query("SELECT id, name, type FROM topics"):
                self.channels[number] = Channel(
                    *map(str, (topic, kind, *definitions.get(kind, ())))
                )
            listed = "SELECT timestamp, topic_id, id, 0 FROM messages"
            kinds = "(typeof(timestamp), typeof(topic_id), typeof(data))"
            whole = f"{kinds} = ('integer', 'integer', 'blob')"
            self.rows.extend(chain.from_iterable(query(f"{listed} WHERE {whole}")))

    def _connect(self) -> sqlite3.Connection:
        address = f"{self.path.absolute().as_uri()}?immutable=1"
        return sqlite3.connect(address, uri=True, check_same_thread=False)

    def open(self) -> Fetch:
        database, lock = self._connect(), threading.Lock()

        def fetch(row: int, _: int) -> bytes:
            try:
                with lock:
                    [(data,)] = database.execute("SELECT data FROM messages WHERE id = ?", [row])
            except sqlite3.DatabaseError as error:
                raise DamageError(str(error)) from error
            return data

        weakref.finalize(fetch, database.close)
        return fetch


class BrokenDatabase(Storage):
    """Rows are told apart by their columns, since the trees that led to them may be lost."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.damage, self._pages = CUT_SHORT, Pages(path)
        messages = {}
        for row, place, columns in self._pages.rows():
            match columns:
                case [None, int(channel), int(recorded), bytes()]:
                    messages[row] = recorded, channel, row, place
                case [None, str(topic), str(kind), "cdr", *_]:
                    self.channels[row] = Channel(topic, kind)
        self.rows.extend(chain.from_iterable(messages.values()))

    def open(self) -> Fetch:
        return lambda _, place: self._pages.last_column(place)
