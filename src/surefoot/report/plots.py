"""Each plot draws on the Matplotlib axis that it is given, and returns that axis."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from surefoot.metrics import ReliabilityBin
from surefoot.report import style

Bins = Sequence[ReliabilityBin]


def reliability(ax: Axes, bins: Bins | Mapping[str, Bins]) -> Axes:
    """How often answers are right against how sure they are, for one or several named tables.

    A point's area shows its share of the rows.
    """
    tables = bins if isinstance(bins, Mapping) else {"Measured": bins}
    ax.plot([0, 1], [0, 1], color=style.MUTED, linewidth=1, linestyle="--", label="Ideal")
    for index, (name, table) in enumerate(tables.items()):
        colour = style.COLOURS[index % len(style.COLOURS)]
        sure, right, rows = np.array([(b.confidence, b.accuracy, b.rows) for b in table]).T
        ax.plot(sure, right, color=colour, linewidth=1.5, label=name)
        ax.scatter(sure, right, 10 + 220 * rows / rows.sum(), color=colour, clip_on=False, zorder=3)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Confidence", ylabel="Share that is right")
    style.percent(ax)
    ax.legend(loc="best")
    return ax
