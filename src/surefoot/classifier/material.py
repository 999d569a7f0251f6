"""The examples and the pool, encoded and made safe to validate on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surefoot.encode.encoder import Encoder, Encoding
from surefoot.errors import InputError
from surefoot.io.examples import Examples
from surefoot.io.folders import Listing, Skipped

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
    encoded: int


def encode_examples(encoder: Encoder, examples: Examples) -> Labelled:
    """Encode the examples. Copies of an image count once, and join their groups."""
    if len(examples.paths) > MAX_EXAMPLES:
        raise InputError(
            f"{len(examples.paths):,} examples are over the limit of {MAX_EXAMPLES:,}. "
            "Use some of them, or train a network with `surefoot train`."
        )
    encoding = encoder.encode(examples.paths)
    skipped = examples.skipped + skipped_files(examples.paths, encoding)
    if examples.paths and not encoding.rows:
        raise InputError(f"No example can be read. {skipped[-1].path}: {skipped[-1].reason}.")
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
        encoding.encoded,
    )


def skipped_files(names: Sequence[str], encoding: Encoding) -> list[Skipped]:
    """The files that failed, by name."""
    return [Skipped(names[row], reason) for row, reason in encoding.failures.items()]


def sample_rows(count: int, limit: int = POOL_LIMIT) -> np.ndarray:
    """A fixed random sample of at most `limit` positions, in order."""
    return np.sort(np.random.default_rng(0).permutation(count)[:limit])


def sample_listing(listing: Listing) -> Listing:
    """As many of the images as a fit uses, so that the rest need not be encoded."""
    names = [listing.names[row] for row in sample_rows(len(listing.names))]
    return Listing(listing.root, names, listing.skipped)


def pool_digests(encoding: Encoding, labelled: Labelled) -> list[bytes]:
    """Distinct unlabelled images. An example left in the pool would vouch for itself.

    They are ordered by content, so that folder names can never leak into a fit.
    """
    return sorted(set(encoding.digests).difference(labelled.digests))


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
