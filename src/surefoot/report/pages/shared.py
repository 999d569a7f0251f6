"""Sections that several pages have."""

from collections.abc import Sequence

from surefoot.io.paths import Skipped
from surefoot.report.parts import Section, Table
from surefoot.report.words import count

IDEAL = "On the dashed line, answers that are 80% sure are right 80% of the time."
BRACKETS = "In brackets: 90% intervals."
CLASS_TERMS = (
    "Precision is the share of a class’s predictions that are right, recall the share of the class "
    f"that is found, and F1 their harmonic mean. {BRACKETS}"
)
RELIABILITY_TITLE = "Does the confidence mean what it says?"
RISK_TITLE = "What if only the surest answers are kept?"


def skipped_files(skipped: Sequence[Skipped]) -> list[Section]:
    """The files that were left out, if any were."""
    if not skipped:
        return []
    table = Table.of(["File", "Reason"], ([item.path, item.reason] for item in skipped), text=2)
    text = f"{count(len(skipped), 'file')} could not be used, and counted in no figure above."
    return [Section("Skipped files", text, [table], wide=True)]


def how_read(lines: Sequence[str]) -> list[Section]:
    """Which columns were read as what, if a file was read."""
    return [Section("How the file was read", " ".join(lines), wide=True)] if lines else []
