"""The report of `benchmark`, under the few-shot protocol."""

from matplotlib.axes import Axes

from surefoot.benchmark.results import FewShotResult
from surefoot.report.few_shot_plot import TITLES, few_shot
from surefoot.report.pages import shared
from surefoot.report.parts import Page, Plot, Section, Table
from surefoot.report.words import count, points, share

TEXTS = {
    "accuracy": "Higher is better. Bands show one standard deviation between draws of examples.",
    "ece": "The mean gap between confidence and accuracy. Lower is better.",
    "estimate_error": "How far each method’s own estimate was from the truth. Lower is better.",
    "seconds": "Fitting and predicting, without reading the images.",
}


def page(result: FewShotResult) -> Page:
    """The best method at the most shots, then each measure against the shots."""
    most = max(cell.shots for cell in result.cells)
    best, *others = sorted((c for c in result.cells if c.shots == most), key=lambda c: -c.accuracy)
    given = f"{result.examples[most]} of each class" if most else "class names alone"
    lines = [f"That method was measured in {count(best.trials, 'trial')}, on {result.model}."]
    if others:
        behind = points(best.accuracy - others[0].accuracy)
        lines.append(f"The next best method, “{others[0].method}”, is {behind} behind.")

    def plot(ax: Axes, field: str) -> None:
        few_shot(ax, result, field).set_title("")
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)

    header = ["Method", "Examples", "Accuracy", "Spread", "ECE", "Estimate’s error"]
    rows = (
        [c.method, str(result.examples[c.shots]) if c.shots else "0"]
        + [f"{value:.1%}" for value in (c.accuracy, c.spread, c.ece, c.estimate_error)]
        + [f"{c.covered} of {c.trials}", f"{c.seconds:.2f}"]
        for c in result.cells
    )
    table = Table.of([*header, "Interval held", "Seconds"], rows, text=2)
    return Page(
        subject=f"{result.dataset}: {result.classes:,} classes, {result.test_images:,} test images",
        headline=f"With {given}, “{best.method}” gets {share(best.accuracy, 1)} right",
        lines=lines,
        alerts=result.warnings,
        sections=[
            *(
                Section(TITLES[field], text, [Plot.of(TITLES[field], plot, field)])
                for field, text in TEXTS.items()
            ),
            Section("Every figure", "Means over the trials.", [table], wide=True),
            *shared.skipped_files(result.skipped),
        ],
    )
