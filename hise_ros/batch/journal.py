"""What a run has finished, kept on disk so that the same command can carry on from there."""

from __future__ import annotations

import logging
import pickle
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from hise_ros.batch.jobs import END, Finished, Piece, Report
from hise_ros.batch.recordings import Recording
from hise_ros.batch.storing import from_bytes, to_bytes
from hise_ros.errors import InputError
from hise_ros.runtime.files import reading

LOG = logging.getLogger(__name__)
# Each commit waits for the disk. So frames are gathered until they are this share of all so far,
# or this many seconds old, and that much is what a kill or a power cut loses.
SHARE_AT_RISK, SECONDS_AT_RISK = 0.02, 5
SETUP = """
PRAGMA page_size = 65536;
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA secure_delete = OFF;
CREATE TABLE IF NOT EXISTS recordings (place INTEGER PRIMARY KEY, total, problem, memory);
CREATE TABLE IF NOT EXISTS frames (
    place, position, name, problem, refusal, outcome, PRIMARY KEY (place, position)
);
"""


class Journal:
    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._database, self._path = database, path
        self._added, self._committed, self._committed_at = 0, 0, time.monotonic()
        self._is_midway = False

    def add(self, report: Report) -> None:
        """Frames and the memory after them are stored together or not at all."""
        if not report.frames:
            return
        rows = [
            (report.place, position, name, problem, refusal, to_bytes(outcome))
            for position, (name, outcome, problem, refusal) in enumerate(
                report.frames, report.first
            )
        ]
        about = report.place, report.total, report.problem, to_bytes(report.memory)
        self._is_midway = True
        self._database.executemany("REPLACE INTO frames VALUES (?, ?, ?, ?, ?, ?)", rows)
        self._database.execute("REPLACE INTO recordings VALUES (?, ?, ?, ?)", about)
        self._is_midway = False
        self._added += len(rows)
        is_overdue = time.monotonic() - self._committed_at > SECONDS_AT_RISK
        if is_overdue or self._added - self._committed > SHARE_AT_RISK * self._added:
            self.commit()

    def commit(self) -> None:
        if self._is_midway:
            self._database.rollback()
        self._database.commit()
        self._committed, self._committed_at = self._added, time.monotonic()

    def earlier(self) -> Iterator[Report]:
        """What is already here, without its outcomes."""
        rows = self._database.execute(
            "SELECT place, total, recordings.problem, position, name, frames.problem, refusal "
            "FROM frames JOIN recordings USING (place) ORDER BY place, position"
        )
        for *about, name, problem, refusal in rows:
            yield Report(*about)._replace(frames=(Finished(name, None, problem, refusal),))

    def remaining(self, recordings: Sequence[Recording]) -> Iterator[Piece]:
        """A recording that gave no frame is tried again."""
        query = self._database.execute
        for place, recording in enumerate(recordings):
            known = query(
                "SELECT total, memory FROM recordings WHERE place = ?", [place]
            ).fetchone()
            total, memory = (known[0], self._loaded(known[1])) if known else (END, None)
            rows = query("SELECT position FROM frames WHERE place = ? ORDER BY position", [place])
            first = 0
            for (position,) in [*rows, (total,)]:
                if first < position:
                    yield Piece(place, recording, first, position, memory)
                first = position + 1

    def outcomes(self) -> Iterator[Any]:
        self.commit()
        query = "SELECT outcome FROM frames WHERE problem = '' ORDER BY place, position"
        return (self._loaded(outcome) for (outcome,) in self._database.execute(query))

    def has_outcomes(self) -> bool:
        return bool(self._database.execute("SELECT 1 FROM frames WHERE problem = ''").fetchone())

    def _loaded(self, data: bytes) -> Any:
        with reading(self._path, pickle.UnpicklingError, EOFError):
            return from_bytes(data)


@contextmanager
def open_journal(folder: Path, fingerprint: str) -> Iterator[Journal]:
    """Journals with other fingerprints stay, so that a mistyped option costs no work."""
    path = folder / f"{fingerprint}.sqlite3"
    if not path.exists() and any(folder.iterdir()):
        LOG.warning("The inputs, model or settings have changed, so this run starts afresh")
    is_worth_keeping = path.exists()
    try:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(SETUP)
            journal = Journal(database, path)
            try:
                yield journal
            finally:
                is_worth_keeping = True
                with suppress(sqlite3.OperationalError):
                    journal.commit()
                    is_worth_keeping = journal.has_outcomes()
    except sqlite3.OperationalError as error:
        raise InputError(f"{folder.parent} cannot be written: {error}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{folder.parent} is damaged ({error}): remove it") from error
    finally:
        if not is_worth_keeping:
            for file in list(folder.glob(f"{path.name}*")):
                file.unlink()
