"""Remembers which command made which file from which input.

The receipts lie in the user's cache, so that an output folder holds nothing but its outputs. They
are digests, and name no file. Without them a resumed run only takes longer: it makes each output
again, and compares.
"""

from __future__ import annotations

import hashlib
import os
import sqlite3
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from facefast.jobs.sources import version_of


class Receipt(NamedTuple):
    owner: str
    """Stands for the input's path."""
    making: str
    """Stands for the input's version and the command."""
    faces: int


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


class Receipts:
    """A cache that cannot be read or written is an empty one."""

    @cached_property
    def _table(self) -> sqlite3.Connection:
        try:
            path: Path | str = user_cache_path("facefast", ensure_exists=True) / "receipts.sqlite"
        except (OSError, RuntimeError):
            path = ":memory:"
        table = sqlite3.connect(path, timeout=1, isolation_level=None)
        table.execute("PRAGMA synchronous = OFF")
        columns = "output PRIMARY KEY, version, owner, making, faces"
        table.execute(f"CREATE TABLE IF NOT EXISTS receipts ({columns})")
        return table

    def of(self, output: Path) -> Receipt | None:
        """None too if the file has changed since."""
        query = "SELECT owner, making, faces FROM receipts WHERE output = ? AND version = ?"
        with suppress(sqlite3.Error):
            if row := self._table.execute(query, _key(output)).fetchone():
                return Receipt(*row)
        return None

    def add(self, output: Path, receipt: Receipt) -> None:
        with suppress(sqlite3.Error):
            query = "INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?, ?)"
            self._table.execute(query, (*_key(output), *receipt))

    def close(self) -> None:
        if "_table" in vars(self):
            self._table.close()


def _key(output: Path) -> tuple[str, str]:
    return digest(os.path.realpath(output)), digest(version_of(output))
