"""Real databases to run a query in. Each takes a table as {name: cells}, and gives one back."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import duckdb
import psycopg

FAILURES = sqlite3.Error, duckdb.Error, psycopg.Error
_FAR_FROM_UTC = "SET TimeZone = 'Asia/Jakarta'"
_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE PRECISION"}


class Database(NamedTuple):
    dialect: str
    schema: str
    connect: Callable  # to a database with no tables
    placeholder: str = "?"

    def __call__(self, query, table, name="data", types=None):
        types = {column: _type_of(cells) for column, cells in table.items()} | (types or {})
        columns = ", ".join(f"{_quoted(column)} {types[column]}" for column in table)
        rows = list(zip(*table.values(), strict=True))
        row = f"({', '.join([self.placeholder] * len(table))})"
        insert = f"INSERT INTO {_quoted(name)} VALUES {', '.join([row] * len(rows))}"
        with self.connect() as database:
            database.execute(f"CREATE TABLE {_quoted(name)} ({columns})")
            database.execute(insert, [cell for cells in rows for cell in cells])
            cursor = database.execute(query)
            names = [column[0] for column in cursor.description]
            return dict(zip(names, map(list, zip(*cursor.fetchall(), strict=True)), strict=True))


in_sqlite = Database("sqlite", "main", lambda: closing(sqlite3.connect(":memory:")))


@contextmanager
def duckdb_database():
    """One for all tests, since it is slow to open."""

    @contextmanager
    def connect():
        database.begin()
        try:
            yield database
        finally:
            database.rollback()

    with duckdb.connect(config={"threads": 1}) as database:
        database.execute(_FAR_FROM_UTC)
        yield Database("duckdb", "main", connect)


def postgres_programs():
    """Their folder, or None. Debian keeps it off the path."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).parent if found else None


@contextmanager
def postgres_database():
    """A server of its own, reached only through a socket in a temporary folder."""
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root

    def call(program, *arguments):
        command = [postgres_programs() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

    @contextmanager
    def connect():
        with database.transaction(force_rollback=True):
            yield database

    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        call("initdb", "--no-sync", "--auth=trust", "--username=tests", "-E", "UTF8", "--locale=C")
        settings = f"-c listen_addresses= -c unix_socket_directories={folder} -c fsync=off"
        call("pg_ctl", "--wait", "--log=log", "-o", settings, "start")
        try:
            with psycopg.connect(
                host=folder, user="tests", dbname="postgres", autocommit=True
            ) as database:
                database.execute(_FAR_FROM_UTC)
                yield Database("postgres", "public", connect, "%s")
        finally:
            call("pg_ctl", "--wait", "--mode=immediate", "stop")


def _type_of(cells):
    return _TYPES.get(next((type(cell) for cell in cells if cell is not None), str), "TEXT")


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'
