"""The results of `surefoot benchmark`, on the terminal."""

from surefoot.benchmark.base_to_new.results import BaseToNewResult
from surefoot.benchmark.base_to_new.tables import subject, tables
from surefoot.benchmark.results import FewShotResult
from surefoot.cli.output import print_line, print_table
from surefoot.cli.summaries import print_skipped


def print_few_shot(result: FewShotResult) -> None:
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
