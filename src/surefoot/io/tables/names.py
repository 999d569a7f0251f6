"""A file of class names."""

import csv
import json
from pathlib import Path

from surefoot._utils.labels import as_number, some
from surefoot.errors import InputError
from surefoot.io.tables.columns import LABELS
from surefoot.io.tables.files import is_text, open_table
from surefoot.io.tables.table import loose

HEADERS = (*LABELS, "name", "names", "classes")


def read_names(path: Path) -> list[str]:
    """A name on each line, all on one line with commas, a JSON list, or a column of a table."""
    if not path.is_file():
        raise InputError(f"The file of class names {path} does not exist.")
    try:
        lines = path.read_text("utf-8-sig").splitlines() if is_text(path) else []
        if path.suffix.lower() == ".json":
            listed = json.loads("\n".join(lines))
            by_number = isinstance(listed, dict) and all(map(str.isdecimal, listed))
            return list(map(str, listed.values() if by_number else listed))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a list of names in UTF-8: {error}") from error
    lines = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    if len(lines) == 1:
        names = next(csv.reader(lines, skipinitialspace=True))
    elif lines and path.suffix.lower() not in (".csv", ".tsv"):
        names = lines[1:] if loose(lines[0]) in map(loose, HEADERS) else lines
    else:
        names = _column(path)
    if not (names := [name for name in names if name.strip()]):
        raise InputError(f"{path} holds no class names.")
    return names


def _column(path: Path) -> list[str]:
    table = open_table(path, [HEADERS])
    if column := table.find(*HEADERS):
        return table.text(column)
    worded = [name for name in table.names if None in map(as_number, table.head[name])]
    if len(worded) > 1:
        raise InputError(f"{path}: call the column of names `class`. It has {some(table.names)}.")
    table = open_table(path, header=False)
    return table.text(next((n for n in table.names if None in map(as_number, table.head[n])), "0"))
