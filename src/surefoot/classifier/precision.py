"""Checking int8 or half precision, and reduced JPEG decoding, on the user's own images."""

from collections.abc import Sequence

from surefoot._utils.chunks import sampled_rows
from surefoot.adapt.space import Space
from surefoot.adapt.task import Views
from surefoot.encode.encoder import Encoder
from surefoot.encode.pictures import Source, identify

SPREAD_IMAGES = 32  # of the examples, and again of the pool
EXACT_IMAGES = 4  # the error varies little from one image to the next, and these are slow
# An error of 0.1 costs about a point of accuracy: see benchmarks/precision.py. int8 is allowed
# less, since mixed is only a little slower.
MAX_ERROR = {"int8": 0.05, "mixed": 0.1, "fp16": 0.1}
FINER = {"int8": "mixed", "mixed": "fp32", "fp16": "fp32"}


def checked(
    encoder: Encoder,
    examples: Sequence[Source],
    pool: Sequence[Source],
    fresh: set[bytes] | None = None,
) -> Encoder:
    """`encoder`, or else its towers in the quickest precision that suits these images.

    A precision suits them if its features lie near the exact ones, for how far the images lie
    apart. With fewer than two readable images nothing speaks against it.

    Args:
        fresh: Takes the digests of the images that this encodes in the precision it chooses.
    """
    if encoder.runtime.precision == "fp32":
        return encoder
    exact = Encoder(encoder.towers, precision="fp32")
    # Images that were checked before come first, so that a second run needs no encoder.
    sources = exact.cached([*examples, *pool])[:EXACT_IMAGES]
    for some in (examples, pool):
        sources += [some[row] for row in sampled_rows(len(some), SPREAD_IMAGES)]
    pictures = identify(sources)
    encoding = encoder.encode(pictures)
    readable = dict(zip(encoding.digests, (pictures[row] for row in encoding.rows), strict=True))
    compared = [readable[d] for d in exact.encode(list(readable.values())[:EXACT_IMAGES]).digests]
    if len(compared) > 1:
        images, expected = encoder.read(list(readable)), exact.features(compared)
        while finer := FINER.get(precision := encoder.runtime.precision):
            if relative_error(images, encoder.features(compared), expected) <= MAX_ERROR[precision]:
                break
            encoder = Encoder(encoder.towers, precision=finer, ray=encoder.ray)
            encoding = encoder.encode(compared)
    if fresh is not None:
        fresh |= encoding.fresh
    return encoder


def relative_error(images: Views, rounded: Views, exact: Views) -> float:
    """The variance of `rounded` less `exact`, over that of `images`.

    An error that all images share does not count, since it leaves them as far apart as before.
    """
    space = Space.fit(images)
    errors, points = space.join(rounded) - space.join(exact), space.join(images)
    return float(errors.var(axis=0, ddof=1).sum() / (points.var(axis=0, ddof=1).sum() + 1e-12))
