"""What the commands that fit and predict say about their work."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surefoot.cli.output import print_line, print_table
from surefoot.report.words import count

if TYPE_CHECKING:
    from surefoot.classifier.results import FitSummary, Predictions
    from surefoot.io.images.folders import Skipped

MAX_CLASSES = 20
MAX_FILES = 10


def predictions_record(predictions: "Predictions", output: Path | None) -> dict[str, Any]:
    """What `--json` prints."""
    flags = {"unknown": predictions.unknown, "check": predictions.check}
    return {
        "output": output,
        "images": len(predictions),
        "encoded": predictions.encoded,
        "estimated_accuracy": predictions.estimated_accuracy.bounds(),
        "evidence": predictions.estimated_accuracy.evidence,
        "mean_confidence": predictions.confidence.mean(),
        "nuclear_norm": predictions.nuclear_norm,
        **{name: None if flag is None else flag.sum() for name, flag in flags.items()},
        "classes": predictions.classes,
        "label_next": [predictions.paths[row] for row in predictions.label_next],
        "skipped": predictions.skipped,
    }


def print_predictions(predictions: "Predictions", output: Path | None) -> None:
    """The classes, the estimate, and what needs the user's eye."""
    shown = sorted(predictions.classes, key=lambda c: -c.predicted)[:MAX_CLASSES]
    print_table(
        ["Class", "Predicted", "Est. count", "Est. precision", "Est. recall"],
        [
            [c.name, f"{c.predicted:,}", f"{c.estimated_count:,.0f}"]
            + ["-" if share is None else f"{share:.0%}" for share in (c.precision, c.recall)]
            for c in shown
        ],
    )
    if hidden := len(predictions.classes) - len(shown):
        print_line(f"and {hidden:,} smaller classes, which --json and --report list")
    print_line()
    estimate = predictions.estimated_accuracy
    print_line(f"Estimated accuracy: {estimate}")
    if estimate.evidence:
        print_line(estimate.evidence.reason)
    print_line(f"Nuclear norm: {predictions.nuclear_norm:.3f} (for ranking runs; not an accuracy)")
    if predictions.unknown is not None and predictions.unknown.any():
        print_line(f"Like none of the classes: {predictions.unknown.sum():,} (column unknown)")
    if predictions.check is not None:
        print_line(
            f"To check by eye, so that the rest reach {predictions.target_accuracy:.1%}: "
            f"{predictions.check.sum():,} (column check)"
        )
    print_skipped("image", predictions.skipped)
    if output:
        print_line(f"Wrote {count(len(predictions), 'prediction')} to {output}")
        print_line(
            f"To improve them, label the images ranked in label_next: surefoot review {output}"
        )


def print_fit(summary: "FitSummary") -> None:
    """What was learned from, and which examples need the user's eye."""
    named = sum(shots == 0 for shots in summary.examples.values())
    print_line(
        f"Fitted {len(summary.examples):,} classes"
        + (f" ({named:,} by name alone)" if named else "")
        + f" on {count(sum(summary.examples.values()), 'example')}"
        + f" and {count(summary.unlabelled, 'unlabelled image')}"
        + f" (encoders: {', '.join(summary.encoders)}; {summary.precision})."
    )
    print_skipped("example", summary.skipped_examples)
    print_list(
        f"{count(len(summary.suspects), 'example')} may be mislabelled:",
        [f"{s.path}: labelled {s.label}, looks like {s.looks_like}" for s in summary.suspects],
    )


def print_skipped(noun: str, skipped: Sequence["Skipped"]) -> None:
    """The files that were left out, and why."""
    lines = [f"{item.path}: {item.reason}" for item in skipped]
    print_list(f"Skipped {count(len(skipped), noun)}:", lines)


def print_list(heading: str, lines: list[str]) -> None:
    """The heading and the first few lines, if there are any."""
    if lines:
        print_line(heading)
    for line in lines[:MAX_FILES]:
        print_line(f"  {line}")
    if len(lines) > MAX_FILES:
        print_line(f"  and {len(lines) - MAX_FILES:,} more, which --json lists")
