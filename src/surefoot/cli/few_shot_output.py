"""The few-shot protocol's result, on the terminal and as a table."""

from pathlib import Path
from typing import TYPE_CHECKING

from surefoot.cli.output import print_line, print_table
from surefoot.cli.summaries import print_skipped

if TYPE_CHECKING:
    from surefoot.benchmark.results import FewShotResult


def print_few_shot(result: "FewShotResult") -> None:
    """A row for each method and number of shots, with the most accurate first."""
    print_line(f"{result.dataset}: {result.classes:,} classes, {result.test_images:,} test images")
    print_line(f'{result.model}, "{result.template}"')
    for warning in result.warnings:
        print_line(warning)
    print_line()
    print_table(
        ["Method", "Shots", "Accuracy", "ECE", "Est. error", "Covered", "Seconds"],
        (
            [
                cell.method,
                cell.shots,
                f"{100 * cell.accuracy:.1f}"
                + (f" ± {100 * cell.spread:4.1f}" if cell.trials > 1 else ""),
                f"{100 * cell.ece:.1f}",
                f"{100 * cell.estimate_error:.1f}",
                f"{cell.covered}/{cell.trials}",
                f"{cell.seconds:.2f}",
            ]
            for cell in sorted(result.cells, key=lambda cell: (cell.shots, -cell.accuracy))
        ),
    )
    print_line()
    print_line("In points, as means over seeds; ± is the standard deviation.")
    print_line("Est. error: of the accuracy estimated without labels. Covered: by its interval.")
    if result.shot_files:
        print_line(f"{len(result.shot_files)} of the draws come from the data set's shot files.")
    print_skipped("image", result.skipped)


def write_trials(result: "FewShotResult", path: Path) -> None:
    """A row for each trial."""
    from surefoot.io.tables.files import write_table

    rows = list(map(vars, result.trials))
    write_table({name: [row[name] for row in rows] for name in rows[0]}, path)
