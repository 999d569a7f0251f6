"""The examples and the pool, encoded and made safe to validate on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from surefoot._utils.chunks import sampled_rows
from surefoot.encode.encoder import Encoder, Encoding
from surefoot.errors import InputError
from surefoot.io.images.examples import Examples
from surefoot.io.images.folders import Listing, Skipped

MAX_EXAMPLES = 20_000  # the heads solve systems of this size
# A larger pool adds little to a head, and would make time and memory grow with the folder.
POOL_LIMIT = 10_000


@dataclass(frozen=True)
class Labelled:
    """Distinct, readable examples, in an order that depends only on their content."""

    paths: list[str]
    digests: list[bytes]
    labels: list[str]
    groups: np.ndarray
    skipped: list[Skipped]


@dataclass(frozen=True)
class Pool:
    """Distinct unlabelled images, ordered by content so that no folder name can reach a fit."""

    digests: list[bytes]
    skipped: list[Skipped]


def check_count(examples: Examples) -> None:
    """Refuse more examples than a head can take."""
    if len(examples.paths) > MAX_EXAMPLES:
        raise InputError(
            f"{len(examples.paths):,} examples are over the limit of {MAX_EXAMPLES:,}. "
            "Use some of them, or train a network with `surefoot train`."
        )


def encode_examples(encoder: Encoder, examples: Examples) -> Labelled:
    """Encode the examples. Copies of an image count once, and join their groups."""
    encoding, skipped = encode_listing(encoder, Listing(Path(), examples.paths, examples.skipped))
    copies: dict[bytes, list[int]] = {}
    for digest, row in sorted(zip(encoding.digests, encoding.rows, strict=True)):
        copies.setdefault(digest, []).append(row)
    _refuse_conflicts(examples, list(copies.values()))
    kept = [rows[0] for rows in copies.values()]
    return Labelled(
        [examples.paths[row] for row in kept],
        list(copies),
        [examples.labels[row] for row in kept],
        _group_numbers([{examples.groups[row] for row in rows} - {""} for rows in copies.values()]),
        skipped,
    )


def sample_listing(listing: Listing | None) -> Listing:
    """As many of the images as a fit uses, so that the rest need not be encoded."""
    if listing is None:
        return Listing(Path(), [], [])
    names = [listing.names[row] for row in sampled_rows(len(listing.names), POOL_LIMIT)]
    return Listing(listing.root, names, listing.skipped)


def encode_listing(encoder: Encoder, listing: Listing) -> tuple[Encoding, list[Skipped]]:
    """The encoding, and every file that is left out."""
    encoding = encoder.encode(listing.paths)
    return encoding, left_out(listing, encoding.failures)


def left_out(listing: Listing, failures: dict[int, str]) -> list[Skipped]:
    """Every file that is left out. There must be one that is not."""
    failed = [Skipped(listing.names[row], why) for row, why in failures.items()]
    if failed and len(failed) == len(listing.names):
        raise InputError(f"No image can be read. {failed[0].path}: {failed[0].reason}.")
    return listing.skipped + failed


def encode_pool(encoder: Encoder, listing: Listing, labelled: Labelled) -> Pool:
    """Encode unlabelled images. An example left among them would vouch for itself."""
    encoding, skipped = encode_listing(encoder, listing)
    digests = sorted(set(encoding.digests).difference(labelled.digests))
    return Pool(digests, skipped)


def _refuse_conflicts(examples: Examples, copies: list[list[int]]) -> None:
    conflicts = [
        " and ".join(f"{examples.paths[row]} as {examples.labels[row]!r}" for row in rows)
        for rows in copies
        if len({examples.labels[row] for row in rows}) > 1
    ]
    if conflicts:
        more = f"; and {len(conflicts) - 5} more" if len(conflicts) > 5 else ""
        raise InputError(
            f"The same image is an example of two classes: {'; '.join(conflicts[:5])}{more}. "
            "Remove the wrong one."
        )


def _group_numbers(memberships: list[set[str]]) -> np.ndarray:
    """One number for all images that are linked through the groups that they belong to."""
    numbers = np.arange(len(memberships))
    first_member: dict[str, int] = {}
    for image, groups in enumerate(memberships):
        for group in sorted(groups):
            numbers[numbers == numbers[image]] = numbers[first_member.setdefault(group, image)]
    return np.unique(numbers, return_inverse=True)[1]
