"""Few-shot tasks of every awkward kind, drawn from the `train/` rows of feature files.

A task varies in its classes (subsets, unions), in how they lie (pulled apart, pushed together,
overlaid with unrelated clusters), in its pool (even, skewed, lacking classes, part foreign, tiny),
in its views, in its examples and in the worth of its names. In a mixed task some classes have only
a name, and the examples may come from other sessions than the pool.
"""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.ready_features import KEYS
from surefoot._utils.rows import row_dots, unit
from surefoot.adapt.default.names import name_signal
from surefoot.adapt.default.problem import Rows
from surefoot.adapt.default.space import Space, principal_map

POOLS = {"even": 0.45, "mild": 0.1, "tail": 0.09, "dominated": 0.17, "lacking": 0.12}
MIXED_POOLS = {
    "even": 0.42,
    "mild": 0.1,
    "tail": 0.08,
    "dominated": 0.08,
    "lacking": 0.07,
    "later": 0.25,
}
SHOTS = {1: 0.4, 2: 0.1, 4: 0.27, 8: 0.08, 16: 0.15}
MIXED_SHOTS = {1: 0.12, 2: 0.08, 4: 0.25, 8: 0.15, 16: 0.4}
POOL_SIZES = {0: 0.06, 12: 0.02, 60: 0.06, 200: 0.11, 700: 0.75}
MIXED_POOL_SIZES = POOL_SIZES | {0: 0.2}
VIEWS = {tuple(KEYS): 0.86, tuple(KEYS)[:4]: 0.08, ("ssl",): 0.06}
MIXED_VIEWS = {tuple(KEYS): 0.92, tuple(KEYS)[:4]: 0.08}
NEW_ROWS = 64


class Source:
    def __init__(self, path):
        stored = np.load(path)
        train = np.char.startswith(stored["paths"], "train/")
        self.views = {view: stored[key][train].astype(np.float32) for view, key in KEYS.items()}
        self.labels, self.text = stored["labels"][train], unit(stored["text"])
        self.logit_scale = float(stored["logit_scale"])
        self.members = [np.flatnonzero(self.labels == c) for c in range(len(self.text))]
        self.offsets = {
            view: np.stack([x[rows].mean(axis=0) for rows in self.members]) - x.mean(axis=0)
            for view, x in self.views.items()
        }
        self.spreads = {view: np.sqrt(x.var(axis=0).sum()) for view, x in self.views.items()}


@dataclass(frozen=True)
class Variant:
    """One choice of examples and names. `names` and `sides` are those of the new rows."""

    problem: object
    ridge: object
    names: np.ndarray
    sides: np.ndarray


@dataclass(frozen=True)
class Episode:
    """Fitted rows, then new rows of every class. A foreign row's `truth` is -1."""

    kind: str
    truth: np.ndarray
    remoteness: np.ndarray
    new_points: np.ndarray
    variants: list[Variant]


def draw_episode(sources, random, variants=6, mixed=False):
    source, other = (sources[i] for i in random.permutation(len(sources))[:2])
    kind = _choose(random, MIXED_POOLS if mixed else POOLS)
    unions = _classes(source, kind, random)
    members = [random.permutation(np.concatenate([source.members[c] for c in u])) for u in unions]
    most_shots = _choose(random, MIXED_SHOTS if mixed else SHOTS)
    most_shots = min(most_shots, min(map(len, members)) // 2)
    spare = np.array([len(rows) - most_shots - 2 for rows in members])
    text = unit(np.stack([source.text[union].mean(axis=0) for union in unions]))
    taught = _taught(text, random) if mixed else np.ones(len(text), bool)
    total = _choose(random, MIXED_POOL_SIZES if mixed else POOL_SIZES)
    pooled = _pool_sizes(kind, spare, total, random)
    if kind == "later":  # classes added by name, of which the fit saw no image at all
        pooled *= taught
    sizes = most_shots * taught + pooled
    per_class = max(1, NEW_ROWS // len(members))
    fitted = [rows[:size] for rows, size in zip(members, sizes, strict=True)]
    new = [rows[size : size + per_class] for rows, size in zip(members, sizes, strict=True)]
    rows = np.concatenate(fitted + new)
    truth = np.repeat(np.tile(np.arange(len(members)), 2), [len(part) for part in fitted + new])
    views = _disturbed(source, other, rows, random)
    is_example = np.concatenate([np.arange(len(part)) < most_shots for part in fitted + new])
    is_example &= taught[truth] & (np.arange(len(rows)) < sizes.sum())
    if mixed and random.random() < 0.35:
        views = _in_sessions(views, truth, is_example, random)
    if random.random() < 0.12:
        count = round(pooled.sum() * random.uniform(0.05, 0.3))
        foreign = _foreign(source, other, unions, count, random)
        views = {view: np.vstack([foreign[view], x]) for view, x in views.items()}
        truth = np.concatenate([np.full(len(foreign["ssl"]), -1), truth])
        is_example = np.concatenate([np.zeros(len(foreign["ssl"]), bool), is_example])
    count = len(truth) - sum(map(len, new))

    used = _choose(random, MIXED_VIEWS if mixed else VIEWS)
    space = Space.fit({view: views[view][:count] for view in used})
    joined, remoteness = space.join(views)
    to_axes, variances = principal_map(joined[:count])
    points, squares = to_axes(joined), row_dots(joined, joined)
    blank = Rows(
        points[:count], variances, squares[:count], remoteness[:count], None, np.ones(count)
    )
    images = unit(views["embedding"]) * source.logit_scale * ("embedding" in used)
    drawn = []
    for _ in range(variants):
        if mixed:
            shots, shown = most_shots * taught, np.flatnonzero(is_example)
        else:
            shots = _shots(most_shots, sizes, "embedding" in used, random)
            own = (random.permutation(np.flatnonzero(truth[:count] == c)) for c in range(len(text)))
            shown = np.concatenate([rows[:k] for rows, k in zip(own, shots, strict=True)])
        names = name_signal(images @ _names(text, sources, shots.all(), random).T)
        prior = None
        if random.random() < 0.08:
            prior = (sizes - shots + 0.5) * np.exp(random.normal(0, 0.12, len(sizes)))
            prior /= prior.sum()
        posed = replace(blank, names=names[:count])
        problem, ridge, sides = posed.pose(shown, truth[shown], shown, prior)
        shared = replace(problem, directions=drawn[0].problem.directions) if drawn else problem
        drawn.append(Variant(shared, ridge, *sides(points[count:], squares[count:], names[count:])))
    return Episode(kind, truth, remoteness, points[count:], drawn)


def _choose(random, chances):
    weights = np.array(list(chances.values()))
    return list(chances)[random.choice(len(chances), p=weights / weights.sum())]


def _taught(text, random):
    """Which classes have examples. The others are a few, half or any number, and may be akin."""
    count = len(text)
    named = random.choice([1, 2, count // 2, random.integers(count)], p=[0.2, 0.1, 0.45, 0.25])
    akin = -text @ text[random.integers(count)] if random.random() < 0.3 else random.random(count)
    return np.argsort(np.argsort(akin)) >= np.clip(named, 1, count - 1)


def _in_sessions(views, truth, is_example, random):
    """Draw each class together in a few sessions, none of which has both examples and others."""
    anchors, pull = np.arange(len(truth)), np.float32(random.uniform(0.05, 0.4))
    for side in (is_example, ~is_example):
        sessions = random.integers(1, 5)
        for label in np.unique(truth[side]):
            rows = np.flatnonzero(side & (truth == label))
            anchors[rows] = random.choice(random.choice(rows, sessions), len(rows))
    return {view: x + pull * (x[anchors] - x) for view, x in views.items()}


def _classes(source, kind, random):
    """Each of the task's classes, as a list of the source's. The first is the largest."""
    total = len(source.members)
    if total > 20:
        count = min(total, round(np.exp(random.uniform(np.log(4), np.log(64)))))
        likeness = source.text @ source.text[random.integers(total)]
        order = np.argsort(-likeness) if random.random() < 0.6 else random.permutation(total)
        if kind == "dominated":
            return [order[:10].tolist(), *([c] for c in random.permutation(order[10:])[:5])]
    else:
        count = total if random.random() < 0.6 else random.integers(2, total + 1)
        order = random.permutation(total)
        if kind == "dominated" and random.random() < 0.8:
            order = np.array(sorted(order, key=lambda c: len(source.members[c]) < 100))
    parts = count if count < 4 or random.random() < 0.88 else random.integers(count // 2, count)
    return [order[:count][start::parts].tolist() for start in range(parts)]


def _pool_sizes(kind, spare, total, random):
    count = len(spare)
    ranks = random.permutation(count) / (count - 1)
    shares = {
        "even": np.ones(count),
        "later": np.ones(count),
        "mild": random.uniform(1.5, 4) ** -ranks,
        "tail": random.uniform(5, 50) ** -ranks,
        "dominated": np.r_[random.uniform(3, 15) * (count - 1), np.ones(count - 1)],
        "lacking": (ranks > random.uniform(0.1, 0.6)) * 1.0,
    }[kind]
    largest = np.quantile((spare / np.maximum(shares, 1e-9))[shares > 0], 0.2)
    if kind == "dominated":
        largest = spare[0] / shares[0]
    sizes = shares * min(largest, total / shares.sum())
    sizes = random.poisson(sizes) if random.random() < 0.4 else np.ceil(sizes).astype(int)
    return np.minimum(sizes, spare)


def _disturbed(source, other, rows, random):
    views = {view: x[rows] for view, x in source.views.items()}
    if random.random() < 0.45:
        apart = np.float32(random.uniform(-0.3, 1))
        views = {v: x + apart * source.offsets[v][source.labels[rows]] for v, x in views.items()}
    if random.random() < 0.12:  # clusters that have nothing to do with the classes
        kinds = random.integers(len(other.members), size=random.integers(2, 7))
        overlay, size = random.choice(kinds, len(rows)), random.uniform(0.5, 1.5)
        for view, offsets in other.offsets.items():
            views[view] += size * source.spreads[view] / other.spreads[view] * offsets[overlay]
    return views


def _foreign(source, other, unions, count, random):
    unused = np.flatnonzero(~np.isin(source.labels, np.concatenate(unions)))
    if len(unused) < count or random.random() < 0.5:
        source, unused = other, np.arange(len(other.labels))
    rows = random.permutation(unused)[:count]
    return {view: x[rows] for view, x in source.views.items()}


def _shots(most, sizes, named, random):
    style, count = random.random(), len(sizes)
    if named and style < (0.4 if most == 1 else 0.18):
        return np.zeros(count, int)
    if 0.4 < style < 0.44:  # the examples are a sample of the pool
        return np.maximum(1, random.binomial(sizes - 1, random.uniform(0.05, 0.7)))
    if 0.44 < style < 0.52:
        return np.minimum(np.exp(random.uniform(0, 4, count)).astype(int), (sizes + 1) // 2)
    return np.full(count, most)


def _names(text, sources, may_be_meaningless, random):
    """Text embeddings, some of them moved towards those of unrelated classes."""
    stranger = sources[random.integers(len(sources))].text
    noise = unit(random.normal(size=(len(text), len(stranger)))) @ (stranger - stranger.mean(0))
    noise *= np.linalg.norm(text - text.mean(axis=0)) / np.linalg.norm(noise)
    style = random.random()
    if may_be_meaningless and style < 0.1:
        text = noise * random.uniform(0.2, 1.5)
    elif style > 0.75:
        text = text * random.uniform(0.3, 1) + noise * random.uniform(0, 1.5)
    return np.float32(text * np.exp(random.normal(0, 0.15)))
