"""What the commands that fit and predict say about their work."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surefoot.cli.cards_output import cards_record, print_cards, print_checks
from surefoot.cli.estimate_output import print_classes
from surefoot.cli.output import print_line
from surefoot.report.words import count

if TYPE_CHECKING:
    from surefoot.classifier.results import FitSummary, Predictions
    from surefoot.io.paths import Skipped

MAX_FILES = 10
MAX_ALIKE = 3


def predictions_record(
    predictions: "Predictions", output: Path | None, fit: "FitSummary | None" = None
) -> dict[str, Any]:
    """What `--json` prints."""
    flags = {
        "unknown": predictions.unknown,
        "check": predictions.check,
        "reviewed": predictions.labelled,
    }
    return {
        "output": output,
        "images": len(predictions),
        "encoded": predictions.encoded,
        "estimated_accuracy": predictions.estimated_accuracy.bounds(),
        "evidence": predictions.estimated_accuracy.evidence,
        "missed": predictions.missed and predictions.missed.bounds(),
        **cards_record(predictions),
        "mean_confidence": predictions.confidence.mean(),
        "nuclear_norm": predictions.nuclear_norm,
        **{name: None if flag is None else flag.sum() for name, flag in flags.items()},
        "classes": predictions.classes,
        "label_next": [predictions.paths[row] for row in predictions.label_next],
        "skipped": predictions.skipped,
        **({"fit": fit_record(fit)} if fit else {}),
    }


def fit_record(fit: "FitSummary") -> dict[str, Any]:
    """What `--json` prints of a fit."""
    return {
        "method": fit.method,
        "encoders": fit.encoders,
        "precision": fit.precision,
        "cascade": fit.first_stage and {"first_stage": fit.first_stage, "sent_on": fit.sent_on},
        "examples": fit.examples,
        "unlabelled": fit.unlabelled,
        "encoded": fit.encoded,
        "suspects": [
            {
                "path": s.path,
                "label": s.label,
                "looks_like": s.looks_like,
                "confidence": s.confidence,
            }
            for s in fit.suspects
        ],
        "skipped_examples": fit.skipped_examples,
        "skipped_unlabelled": fit.skipped_unlabelled,
        "held_out": fit.held_out,
    }


def print_predictions(
    predictions: "Predictions", output: Path | None, fit: "FitSummary | None" = None
) -> None:
    """The estimate, the classes, and what needs the user's eye."""
    estimate = predictions.estimated_accuracy
    reason = [estimate.evidence.reason] if estimate.evidence else []
    figure = [f"Estimated accuracy: {estimate}"]
    for line in reason + figure if estimate.unchecked else figure + reason:
        print_line(line)
    if predictions.labelled is not None and (own := int(predictions.labelled.sum())):
        print_line(f"That counts {count(own, 'image')} with your own label as right.")
    print_line()
    print_classes(predictions.classes)
    print_line()
    if fit:
        print_fit(fit)
    if predictions.unknown is not None and predictions.unknown.any():
        print_line(f"Like none of the classes: {predictions.unknown.sum():,} (column unknown)")
    print_cards(predictions)
    print_checks(predictions)
    print_skipped("file", predictions.skipped)
    if output:
        print_line(f"Wrote {count(len(predictions), 'prediction')} to {output}")
    if output and len(predictions.label_next):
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
    if summary.first_stage:
        print_line(
            f"A first stage ({summary.first_stage}) answers for about {1 - summary.sent_on:.0%} "
            "of such images, and sends the rest on to those."
        )
    print_skipped("example", summary.skipped_examples)
    print_list(
        f"{count(len(summary.suspects), 'example')} may be mislabelled:",
        [f"{s.path}: labelled {s.label}, looks like {s.looks_like}" for s in summary.suspects],
    )


def print_skipped(noun: str, skipped: Sequence["Skipped"]) -> None:
    """The files that were left out, and why. Many for one reason, such as videos, are counted."""
    counts, first = Counter(item.reason for item in skipped), {}
    for item in reversed(skipped):
        first[item.reason] = item.path
    lines = [
        f"{count(n, 'file')}, such as {first[reason]}: {reason}"
        for reason, n in counts.most_common()
        if n > MAX_ALIKE
    ]
    lines += [f"{item.path}: {item.reason}" for item in skipped if counts[item.reason] <= MAX_ALIKE]
    print_list(f"Skipped {count(len(skipped), noun)}:", lines)


def print_list(heading: str, lines: list[str]) -> None:
    """The heading and the first few lines, if there are any."""
    if lines:
        print_line(heading)
    for line in lines[:MAX_FILES]:
        print_line(f"  {line}")
    if len(lines) > MAX_FILES:
        print_line(f"  and {len(lines) - MAX_FILES:,} more, which --json lists")
