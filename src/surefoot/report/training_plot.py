"""β, accuracy and ECE over a training run."""

import os
from collections.abc import Sequence

from matplotlib.ticker import MaxNLocator

from surefoot.report import style
from surefoot.train.results import Epoch


def save_history(history: Sequence[Epoch], path: str | os.PathLike[str]) -> None:
    """Plot each epoch's validation figures, and β if the loss has one."""
    epochs = range(1, len(history) + 1)
    betas = [epoch.beta for epoch in history if epoch.beta is not None]
    panels = 3 if betas else 2
    with style.figure(6, 2.1 * panels) as figure:
        *above, rates, errors = figure.subplots(panels, sharex=True)
        for ax in above:
            ax.plot(epochs, betas, marker=".")
            ax.set(
                title="Gradient decay β",
                yscale="log",
                ylim=(min(*betas, 1) / 2, max(*betas, 5) * 2),
            )
            ax.yaxis.set_major_formatter("{x:g}")
            ax.yaxis.set_minor_formatter("")
        rates.plot(epochs, [e.accuracy for e in history], marker=".", label="Accuracy")
        rates.plot(epochs, [e.confidence for e in history], marker=".", label="Mean confidence")
        rates.set_title("Validation accuracy")
        rates.legend()
        errors.plot(epochs, [e.ece for e in history], marker=".")
        errors.set(title="Validation ECE", xlabel="Epoch", ylim=(0, None))
        errors.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        for ax in (rates, errors):
            style.percent(ax, "y")
        style.save(figure, path)
