"""The result as tables of text, in points, for the terminal and the report alike."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass

from surefoot.benchmark.base_to_new.results import BaseToNewResult, MethodResult

LEVELS = range(10)


@dataclass(frozen=True)
class TextTable:
    """Rows under a header. The first `text_columns` hold names."""

    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int


def subject(result: BaseToNewResult) -> str:
    """What was measured, in one line."""
    return (
        f"{result.dataset}: {len(result.base_classes):,} base classes with {result.examples} "
        f"each, {len(result.new_classes):,} new ones, {result.test_images:,} test images"
    )


def tables(result: BaseToNewResult) -> Iterator[TextTable]:
    """Those that the methods have figures for."""
    methods = result.methods
    yield TextTable(
        "Accuracy",
        "Base and New are each among their own classes. The rest are among all classes: "
        "H is the harmonic mean of the two halves, and Ungated is from a tuner's plain logits.",
        ["Method", "Base", "New", "Mixed", "of base", "of new", "H", "Ungated base", "new"],
        [[m.method, *map(_points, astuple(m.accuracy))] for m in methods],
        1,
    )
    yield TextTable(
        "Calibration error",
        "Over 10 bins. MCE is the largest term of ECE.",
        ["Method", "Classes", "Calibrator", "ECE", "ACE", "MCE", "PIECE"],
        [
            [m.method, e.classes, e.calibrator, *map(_points, (e.ece, e.ace, e.mce, e.piece))]
            for m in methods
            for e in m.errors
            if e.calibrator in ("none", "dac", "sals")
        ],
        3,
    )
    post_hoc = [e.calibrator for e in methods[0].errors if e.classes == "base"]
    post_hoc = [name for name in post_hoc if name not in ("dac", "sals")]
    yield TextTable(
        "ECE after calibrators fitted on base classes",
        "A dash marks one that cannot be carried to other classes.",
        ["Method", "Classes", *post_hoc],
        [
            [m.method, subset, *(_points(m.ece(subset, name)) for name in post_hoc)]
            for m in methods
            for subset in ("base", "new")
        ],
        2,
    )
    yield TextTable(
        "Confidence less accuracy on new classes",
        "By level of confidence, up to the percentage shown.",
        ["Method", "Calibrator", *(str(10 * (level + 1)) for level in LEVELS)],
        [[m.method, name, *_gaps(m, name)] for m in methods for name in m.levels],
        2,
    )
    if sweeps := {m.method: m.tuning.sweep for m in methods if m.tuning}:
        yield TextTable(
            "New-class ECE under DAC",
            "By K, the number of base classes that a name is compared with.",
            ["Method", *(f"K = {k}" for k in next(iter(sweeps.values())))],
            [[name, *map(_points, sweep.values())] for name, sweep in sweeps.items()],
            1,
        )


def _gaps(method: MethodResult, calibrator: str) -> list[str]:
    bins = method.levels[calibrator]
    gaps = {round(b.low * len(LEVELS)): b.confidence - b.accuracy for b in bins}
    return [_points(gaps.get(level)) for level in LEVELS]


def _points(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}"
