"""The examples, encoded and made safe to validate on."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from surefoot.classifier.image_set import Batch, ImageSet
from surefoot.encode.encoder import Encoder
from surefoot.errors import InputError
from surefoot.io.images.examples import Examples
from surefoot.io.paths import Skipped

MAX_EXAMPLES = 20_000  # the heads solve systems of this size
MAX_LISTED = 5


@dataclass(frozen=True)
class EncodedExamples:
    """Distinct, readable examples, in an order that depends only on their content.

    Attributes:
        groups: One name for all examples that are linked through their groups; "" for none.
        confirmed: Whether a person gave the label, and not an earlier run.
    """

    batch: Batch
    paths: list[str]
    labels: list[str]
    groups: list[str]
    confirmed: list[bool]
    skipped: list[Skipped]

    @property
    def group_numbers(self) -> np.ndarray:
        """The groups as integers. An example without one is a group by itself."""
        first: dict[str | int, int] = {}
        numbers = [first.setdefault(g or row, len(first)) for row, g in enumerate(self.groups)]
        return np.array(numbers, np.int64)

    def to_origin(self) -> dict[str, list[str] | list[bool]]:
        """What a model and a run record of them."""
        return {
            "path": self.paths,
            "label": self.labels,
            "group": self.groups,
            "digest": [digest.hex() for digest in self.batch.digests],
            "confirmed": self.confirmed,
        }


def check_count(examples: Examples) -> None:
    """Refuse more examples than a head can take."""
    if len(examples.paths) > MAX_EXAMPLES:
        raise InputError(
            f"{len(examples.paths):,} examples are over the limit of {MAX_EXAMPLES:,}. "
            "Use some of them, or train a network with `surefoot train`."
        )


def encode_examples(encoder: Encoder, examples: Examples, images: ImageSet) -> EncodedExamples:
    """Encode the examples' `images`. Copies of an image count once, and join their groups."""
    batch = images.read(encoder, images.order)
    images.check_readable()
    skipped = examples.skipped + images.unreadable()
    copies: dict[bytes, list[int]] = {}
    for digest, row in sorted(zip(batch.digests, batch.rows.tolist(), strict=True)):
        copies.setdefault(digest, []).append(row)
    _refuse_conflicts(examples, list(copies.values()))
    kept = [rows[0] for rows in copies.values()]
    return EncodedExamples(
        batch.take(np.searchsorted(batch.rows, kept)),
        [examples.paths[row] for row in kept],
        [examples.labels[row] for row in kept],
        _linked_groups([{examples.groups[row] for row in rows} - {""} for rows in copies.values()]),
        [
            any(examples.paths[r] not in examples.unconfirmed for r in rows)
            for rows in copies.values()
        ],
        [Skipped(shown_path(item.path), item.reason) for item in skipped],
    )


def shown_path(path: str) -> str:
    """A way to the file from the working folder, which does not spell out the user's home."""
    file, here, home = Path(path), Path.cwd(), Path.home()
    if not file.is_absolute():
        return path
    if file.is_relative_to(home) and home != home.parent:
        if here.is_relative_to(home):
            return os.path.relpath(file)
        return str("~" / file.relative_to(home))
    return str(file.relative_to(here)) if file.is_relative_to(here) else path


def _refuse_conflicts(examples: Examples, copies: list[list[int]]) -> None:
    conflicts = [
        " and ".join(f"{examples.paths[row]} as {examples.labels[row]!r}" for row in rows)
        for rows in copies
        if len({examples.labels[row] for row in rows}) > 1
    ]
    if conflicts:
        more = f"; and {len(conflicts) - MAX_LISTED} more" if len(conflicts) > MAX_LISTED else ""
        raise InputError(
            f"The same image is an example of two classes: {'; '.join(conflicts[:MAX_LISTED])}"
            f"{more}. Remove the wrong one."
        )


def _linked_groups(memberships: list[set[str]]) -> list[str]:
    """For each image, the first name among the groups that shared images link its own to."""
    linked: dict[str, set[str]] = {}
    for groups in memberships:
        if len(groups) > 1:
            merged = groups.union(*(linked.get(group, ()) for group in groups))
            linked |= dict.fromkeys(merged, merged)
    return [min(linked.get(min(groups), groups)) if groups else "" for groups in memberships]
