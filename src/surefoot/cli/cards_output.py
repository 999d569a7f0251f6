"""What a run says about cameras, bursts, and what may be lost among the background."""

from typing import TYPE_CHECKING

import numpy as np

from surefoot.cli.output import print_line
from surefoot.report.words import count

if TYPE_CHECKING:
    from surefoot.classifier.results import Predictions


def cards_record(predictions: "Predictions") -> dict[str, int]:
    """What `--json` prints of a camera-trap run."""
    if not (frames := predictions.frames):
        return {}
    return {
        "cameras": len(np.unique(frames["camera"])),
        "bursts": len(np.unique(frames["burst"])),
        "without_capture_time": int(np.isnat(frames["capture_time"]).sum()),
    }


def print_cards(predictions: "Predictions") -> None:
    """What was found on the cards, or that these look like some."""
    from surefoot.traps.hint import looks_like_cards

    if found := cards_record(predictions):
        print_line(
            f"Found {count(found['bursts'], 'burst')} from {count(found['cameras'], 'camera')}."
        )
        if untimed := found["without_capture_time"]:
            print_line(
                f"No capture time in {count(untimed, 'file')}: such photos are joined into bursts "
                "only where they look nearly the same."
            )
    elif looks_like_cards(predictions.root, predictions.paths):
        print_line(
            "These look like camera-trap photos. With --camera-trap, Surefoot joins bursts and "
            "looks at the animal in place of the scene, which is far more accurate."
        )


def print_checks(predictions: "Predictions") -> None:
    """How many images need a look, and how much is missed even so."""
    goals = []
    if predictions.target_accuracy is not None:
        goals.append(f"the rest reach {predictions.target_accuracy:.1%}")
    if predictions.target_recall is not None:
        goals.append(f"recall reaches {predictions.target_recall:.1%}")
    if predictions.check is not None:
        marked = predictions.check.sum()
        print_line(f"To check by eye, so that {' and '.join(goals)}: {marked:,} (column check)")
    if predictions.missed:
        name, unit = predictions.origin["background"], "bursts" if predictions.frames else "images"
        unmarked = "" if predictions.check is None else " and not marked to check"
        print_line(
            f"Probably missed: {predictions.missed} of the {unit} that are not {name} "
            f"are labelled so{unmarked}."
        )
        if predictions.target_recall is None:
            print_line("To set a limit on that, pass --target-recall.")
