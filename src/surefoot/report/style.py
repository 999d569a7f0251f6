"""The look that every plot shares, and the ways in which a figure leaves Matplotlib."""

import io
import os
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from surefoot.errors import InputError
from surefoot.io.store.outputs import check_output, output_path
from surefoot.report.words import goal

INK, MUTED, FAINT = "#22302c", "#66736e", "#e3e7e3"
GREEN, PALE, ORANGE = "#1f7a68", "#a9d3c8", "#c8651b"
# The first two differ in lightness too, for readers who confuse their hues.
COLOURS = (GREEN, ORANGE, "#3f6fb5", "#a3478f", "#8a8423", "#5bb0d1", "#b23a3a", MUTED)
MARKERS = "osD^vP"
SIZE = (4.5, 3.3)  # inches: the text is still legible at the width of a phone
SUFFIXES = (".png", ".svg", ".pdf")

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#b9c1bc",
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "font.size": 10,
    "grid.color": FAINT,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 2,
    "lines.markersize": 5,
    "savefig.dpi": 150,
    "svg.hashsalt": "surefoot",  # the same result gives the same file
    "text.color": INK,
    "text.parse_math": False,  # a class named "$5 to $10" is not a formula
    "xtick.color": MUTED,
    "xtick.major.pad": 6,
    "xtick.major.size": 0,
    "ytick.color": MUTED,
    "ytick.major.size": 0,
}


@contextmanager
def figure(width: float = SIZE[0], height: float = SIZE[1]) -> Iterator[Figure]:
    """A figure in Surefoot's style. Draw and save it inside the block. It needs no display."""
    with mpl.rc_context(_STYLE):
        yield Figure((width, height), layout="constrained")


def height_for(rows: int) -> float:
    """The height of a figure that names this many rows, or the usual height for 0."""
    return max(1.8, 1.0 + 0.21 * rows) if rows else SIZE[1]


def check_plot_path(path: str | os.PathLike[str]) -> None:
    """Refuse a place or a suffix that `save` would refuse, before the work is done."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write {path}: end its name in one of {', '.join(SUFFIXES)}.")
    check_output(path)


def save(drawn: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure atomically, in the format of the suffix."""
    check_plot_path(path)
    with output_path(path) as scratch:
        drawn.savefig(scratch)


def svg(drawn: Figure) -> bytes:
    """The figure for a web page. Its text stays text, so the browser supplies every script.

    It brings its own white ground, since a browser that darkens pages leaves images alone.
    """
    content = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        drawn.savefig(content, format="svg", facecolor="white", metadata={"Date": None})
    font = b"text{font-family:system-ui,sans-serif!important}</style>"
    return content.getvalue().replace(b"</style>", font, 1)


def percent(ax: Axes, axes: str = "xy") -> None:
    """Show the fractions on these axes as percentages."""
    for name in axes:
        getattr(ax, f"{name}axis").set_major_formatter(lambda value, _: goal(value))


def short(name: str, length: int = 24) -> str:
    """A user's name for something, as one printable line that fits beside an axis."""
    line = "".join(c if c.isprintable() else " " for c in name)
    # The middle goes, since names that start alike tend to differ at the end.
    return line if len(line) <= length else f"{line[: length // 2 - 1]}…{line[-(length // 2) :]}"


def distinct(names: Sequence[str], length: int = 24) -> list[str]:
    """`short` for several names, which keeps the parts that tell them apart."""
    labels = [short(name, length) for name in names]
    for label, times in Counter(labels).items():
        if times > 1:
            alike = {row: names[row] for row, other in enumerate(labels) if other == label}
            shared = os.path.commonprefix(list(alike.values()))  # noqa: RUF071 (not paths)
            start = max(len(shared) - length // 3, 0)
            for row, name in alike.items():
                end = start + length - 2
                labels[row] = short(
                    "…" * (start > 0) + name[start:end] + "…" * (end < len(name)), length
                )
    repeats = Counter(labels)
    return [
        f"{label} ({row + 1})" if repeats[label] > 1 else label for row, label in enumerate(labels)
    ]
