"""A DuckDB connection that stays on this machine, and safe ways to put users' text into SQL."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from surefoot.errors import InputError


def connect() -> duckdb.DuckDBPyConnection:
    """A private in-memory database that downloads nothing and spills outside the user's folders."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(Path(tempfile.gettempdir()) / f"surefoot-{uuid.uuid4().hex}"),
        }
    )
    connection.execute("SET enable_progress_bar = false")  # it would draw on stdout
    return connection


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def explaining(action: str) -> Iterator[None]:
    """Turn DuckDB's errors into one line that starts with `action`."""
    try:
        yield
    except duckdb.Error as error:
        cause = " ".join(str(error).split("Possible")[0].split("\nLINE")[0].split())[:300]
        raise InputError(f"{action}: {cause}") from error
