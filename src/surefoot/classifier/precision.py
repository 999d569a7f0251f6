"""Checking int8 or half precision, and reduced JPEG decoding, on the user's own images."""

from collections.abc import Sequence

from surefoot._utils.chunks import sampled_rows
from surefoot.adapt.default.space import Space
from surefoot.adapt.task import Views
from surefoot.encode.encoder import Encoder

SPREAD_IMAGES = 32  # of the examples, and again of the pool
EXACT_IMAGES = 3  # the error varies little from one image to the next, and these are slow
MAX_ERROR = 0.1  # about where it costs a point of accuracy: see benchmarks/precision.py


def is_enough(quick: Encoder, examples: Sequence[str], pool: Sequence[str]) -> bool:
    """Whether its features lie near the full pass's, for how far these images lie apart.

    With fewer than two readable images nothing speaks against it.
    """
    exact = quick.reference()
    # Images that were checked before come first, so that a second run needs no encoder.
    paths = exact.cached([*examples, *pool])[:EXACT_IMAGES]
    for some in (examples, pool):
        paths += [some[row] for row in sampled_rows(len(some), SPREAD_IMAGES)]
    encoding = quick.encode(paths)
    readable = dict(zip(encoding.digests, (paths[row] for row in encoding.rows), strict=True))
    if len(readable) < 2:
        return True
    compared = exact.encode(list(readable.values())[:EXACT_IMAGES]).digests
    if len(compared) < 2:
        return True
    error = relative_error(quick.read(list(readable)), quick.read(compared), exact.read(compared))
    return error <= MAX_ERROR


def relative_error(images: Views, rounded: Views, exact: Views) -> float:
    """The variance of `rounded` less `exact`, over that of `images`.

    An error that all images share does not count, since it leaves them as far apart as before.
    """
    space = Space.fit(images)
    errors, points = space.join(rounded)[0] - space.join(exact)[0], space.join(images)[0]
    return float(errors.var(axis=0, ddof=1).sum() / (points.var(axis=0, ddof=1).sum() + 1e-12))
