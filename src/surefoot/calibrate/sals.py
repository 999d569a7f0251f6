"""Sample-adaptive logit scaling, SaLS (Murugesan et al. 2024)."""

import numpy as np

from surefoot.calibrate.dac import scale_rows
from surefoot.calibrate.temperature import HOPELESS_GAP
from surefoot.errors import InputError
from surefoot.metrics.outcomes import checked_scores
from surefoot.scores import Scores


def match_range(scores: Scores, zero_shot: Scores) -> Scores:
    """SaLS: give each row's logits the range that the frozen model's have for the same image.

    Predictions never change. Masked classes do not count, and a row with no range is left alone.

    >>> tuned, frozen = Scores.from_logits([[9.0, 1.0]]), Scores.from_logits([[1.0, 3.0]])
    >>> match_range(tuned, frozen).logits
    array([[ 0., -2.]])
    """
    shapes = [(len(s), s.n_classes) for s in map(checked_scores, (scores, zero_shot))]
    if shapes[0] != shapes[1]:
        raise InputError(f"The scores have shape {shapes[0]}, the zero-shot scores {shapes[1]}.")
    own, wanted = (np.concatenate(s.map_chunks(_ranges)) for s in (scores, zero_shot))
    usable = (own > 0) & (wanted > 0)
    return scale_rows(scores, np.divide(wanted, own, out=np.ones(len(own)), where=usable))


def _ranges(chunk: Scores, rows: slice) -> np.ndarray:
    shifted = chunk.shifted_logits()
    return -shifted.min(axis=1, where=shifted > -HOPELESS_GAP, initial=0)
