"""A file of class names."""

import csv
import json
from pathlib import Path

from surefoot._utils.labels import as_number, some
from surefoot.errors import InputError
from surefoot.io.tables.columns import LABELS, is_identifier, is_one_of
from surefoot.io.tables.delimited import WORKBOOK_SUFFIXES
from surefoot.io.tables.files import FORMATS, open_table

# In a list of classes, a column of names says more than one of their numbers.
HEADERS = tuple(sorted((*LABELS, "name", "names", "classes"), key=is_identifier))


def read_names(path: Path) -> list[str]:
    """A name on each line, all on one line with commas, a JSON list, or a column of a table."""
    if not path.is_file():
        raise InputError(f"The file of class names {path} does not exist.")
    in_table = path.suffix.lower() in (*FORMATS, *WORKBOOK_SUFFIXES)
    if not (names := [name for name in (_column if in_table else _listed)(path) if name.strip()]):
        raise InputError(f"{path} holds no class names.")
    return names


def _listed(path: Path) -> list[str]:
    try:
        text = path.read_text("utf-8-sig")
        if path.suffix.lower() == ".json":
            listed = json.loads(text)
            by_number = isinstance(listed, dict) and all(map(str.isdecimal, listed))
            names = list(listed.values() if by_number else listed)
            if any(isinstance(name, list | dict) for name in names):
                raise TypeError("it holds lists or objects")
            return list(map(str, names))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a list of names in UTF-8: {error}") from error
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    if len(lines) == 1:
        return next(csv.reader(lines, skipinitialspace=True))
    return lines[1:] if lines and is_one_of(lines[0], HEADERS) else lines


def _column(path: Path) -> list[str]:
    table = open_table(path, [HEADERS])
    if column := table.find(*HEADERS):
        return table.text(column)
    if not len(table):
        return table.names
    table = open_table(path, header=False)
    worded = [name for name in table.names if None in map(as_number, table.head[name][1:])]
    if len(worded) > 1 or any(is_identifier(cells[0]) for cells in table.head.values()):
        first = [cells[0] for cells in table.head.values()]
        raise InputError(f"{path}: call the column of names `class`. It starts with {some(first)}.")
    return table.text((worded or table.names)[0])
