"""The base-to-new protocol's result, on the terminal and as a table."""

from pathlib import Path

from surefoot.benchmark.base_to_new.results import BaseToNewResult
from surefoot.benchmark.base_to_new.tables import subject, tables
from surefoot.cli.output import print_line, print_table
from surefoot.cli.summaries import print_skipped
from surefoot.io.tables.files import write_table


def print_base_to_new(result: BaseToNewResult) -> None:
    """Every table, under its title."""
    print_line(subject(result))
    print_line(f'{result.model}, "{result.template}". In points, as means over seeds.')
    for warning in result.warnings:
        print_line(warning)
    for table in tables(result):
        print_line()
        print_line(f"{table.title}. {table.note}")
        print_table(table.header, table.rows)
    print_line()
    print_skipped("image", result.skipped)


def write_errors(result: BaseToNewResult, path: Path) -> None:
    """A row for each method, set of classes and calibrator."""
    rows = [{"method": m.method} | vars(errors) for m in result.methods for errors in m.errors]
    write_table({name: [row[name] for row in rows] for name in rows[0]}, path)
