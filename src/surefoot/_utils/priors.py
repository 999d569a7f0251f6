"""Class shares as users give them, such as `--prior cat=0.9,dog=0.1`."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from surefoot._utils.labels import match_labels, some
from surefoot.errors import InputError

PriorLike = str | Mapping[Any, float] | Sequence[float] | np.ndarray

_PAIR = re.compile(r"(.+?)=([^=,]*)(?:,|$)")  # a name may itself hold commas and equals signs


def parse_prior(prior: PriorLike, classes: Sequence[str]) -> np.ndarray:
    """(C,) shares that sum to 1, from "uniform", a number for each class, or NAME=NUMBER pairs.

    Numbers are fractions, percentages ("90%") or counts. If pairs leave classes out, those share
    what is left of 1 equally.

    >>> parse_prior("cat=0.5", ["bird", "cat", "dog"])
    array([0.25, 0.5 , 0.25])
    """
    if isinstance(prior, str) and prior.strip().lower() == "uniform":
        shares = [1.0] * len(classes)
    elif isinstance(prior, str) and "=" in prior:
        if rest := _PAIR.sub("", prior).strip():
            raise InputError(f"Cannot read {rest!r} in the prior. Write it as cat=0.9,dog=0.1.")
        shares = _by_name(_PAIR.findall(prior), classes)
    elif isinstance(prior, Mapping):
        shares = _by_name(((str(name), value) for name, value in prior.items()), classes)
    else:
        shares = [
            _share(value) for value in (prior.split(",") if isinstance(prior, str) else prior)
        ]
    if len(shares) != len(classes):
        raise InputError(f"The prior has {len(shares)} numbers for {len(classes)} classes.")
    if not 0 < sum(shares) < math.inf:
        raise InputError(f"The prior's shares add up to {sum(shares):g}.")
    return np.array(shares) / sum(shares)


def _by_name(pairs: Iterable[tuple[str, Any]], classes: Sequence[str]) -> list[float]:
    known, pairs = set(classes), list(pairs)
    given: dict[str, float] = {}
    names = match_labels([written for written, _ in pairs], classes)
    for name, (_, value) in zip(names, pairs, strict=True):
        if name not in known:
            raise InputError(f"The prior names {name!r}, but the classes are {some(classes)}.")
        if name in given:
            raise InputError(f"The prior names {name!r} twice.")
        given[name] = _share(value)
    missing = [name for name in classes if name not in given]
    left = 1 - sum(given.values())
    if missing and left < 1e-9:  # nothing but rounding is left
        raise InputError(f"The prior leaves no share for {some(missing)}. Give each one, or 0.")
    return [given[name] if name in given else left / len(missing) for name in classes]


def _share(value: Any) -> float:
    text = str(value).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not 0 <= share < math.inf:
        raise InputError(
            f"{text!r} in the prior is not a share. Give 'uniform', a number from 0 up for each "
            "class, or pairs such as cat=0.9,dog=0.1."
        )
    return share
