"""The report of `benchmark`, under the base-to-new protocol."""

from surefoot.benchmark.base_to_new.results import BaseToNewResult
from surefoot.benchmark.base_to_new.tables import subject, tables
from surefoot.report import base_to_new_plots as plots
from surefoot.report.pages import shared
from surefoot.report.parts import Page, Plot, Section, Table
from surefoot.report.words import count, share


def page(result: BaseToNewResult) -> Page:
    """The best method among all classes, then the comparison, each tuner, and every table."""
    best = max(result.methods, key=lambda method: method.accuracy.mixed)
    comparisons = {
        "Accuracy": (plots.accuracy, "Among the base, the new and all classes. Higher is better."),
        "ECE on new classes": (plots.new_class_error, "Lower is better."),
    }
    return Page(
        subject=subject(result),
        headline=f"Among all classes, the method {best.method} gets "
        f"{share(best.accuracy.mixed, 1)} right",
        lines=[
            f"It gets {share(best.accuracy.mixed_base, 1)} of the classes with examples, and "
            f"{share(best.accuracy.mixed_new, 1)} of those with only a name.",
            f"Figures are from {count(result.seeds, 'draw')} of examples, with {result.model}.",
        ],
        alerts=result.warnings,
        sections=[
            *(
                Section(title, text, [Plot.of(title, plot, result)])
                for title, (plot, text) in comparisons.items()
            ),
            *(
                Section(title, "", [Plot.of(title, plot)])
                for method in result.methods
                for title, plot in plots.tuner_plots(method).items()
            ),
            *(
                Section(
                    t.title,
                    f"In points. {t.note}",
                    [Table.of(t.header, t.rows, t.text_columns)],
                    wide=True,
                )
                for t in tables(result)
            ),
            *shared.skipped_files(result.skipped),
        ],
    )
