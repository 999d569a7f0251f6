"""Few-shot tasks of every awkward kind, drawn from one set's features."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from recipes.features import KEYS
from surefoot._utils.rows import unit
from surefoot.adapt.task import Task, Views

SHOTS = {0: 0.2, 1: 0.27, 2: 0.06, 4: 0.25, 8: 0.05, 16: 0.17}  # with how often each is drawn
POOL_SIZES = (150, 500, 800, 800, 800)
USUAL_CLASSES = 30
MIN_JUDGED = 20


@dataclass(frozen=True)
class Source:
    """A set's features. `test` marks the images that come from other cameras or days, if any do."""

    views: Views
    labels: np.ndarray
    test: np.ndarray
    text: np.ndarray
    logit_scale: float

    @classmethod
    def read(cls, file: Path) -> Self:
        with np.load(file) as stored:
            views = {view: stored[key].astype(np.float32) for view, key in KEYS.items()}
            test, text = np.char.startswith(stored["paths"], "test/"), unit(stored["text"])
            return cls(views, stored["labels"], test, text, float(stored["logit_scale"]))


@dataclass(frozen=True)
class Episode:
    """A task, further images that its fit does not see, and the truth of its pool and of those."""

    task: Task
    unseen: Views
    truth: np.ndarray


def draw_episode(source: Source, random: np.random.Generator) -> Episode:
    """Some of the classes, in some mix, with some number of examples."""
    labels, text = _draw_classes(source, random)
    count = len(text)
    kept, shots = _draw_shares(count, random), _draw_shots(count, random)
    some, kind = random.permutation(count)[: random.integers(1, count // 2 + 1)], random.random()
    if kind < 0.14 and count > 3:  # listed classes that never occur
        kept[some], shots[some] = 0, 0
    elif kind < 0.3 and count > 2:  # classes that occur, but have only a name
        shots[some] = 0

    test = random.permutation(np.flatnonzero(source.test & (labels >= 0)))
    pool = test[random.random(len(test)) < kept[labels[test]]][: random.choice(POOL_SIZES)]
    train = random.permutation(np.flatnonzero(~source.test))
    shown = np.concatenate([train[labels[train] == c][:k] for c, k in enumerate(shots)])
    unseen, kind = pool[:0], random.random()
    if kind < 0.14 and len(pool) > 150:  # answers from the folder itself
        shown, pool = np.split(pool, [random.choice([25, 50, 100])])
    elif kind > 0.9:
        pool, unseen = unseen, pool[:200]
    if len(pool) + len(unseen) < max(MIN_JUDGED, count) or len(pool) + len(shown) == 0:
        return draw_episode(source, random)

    views = list(source.views)
    if len(set(labels[shown])) == count and random.random() < 0.15:  # names that say nothing
        text = 0 * text if random.random() < 0.5 else random.permutation(text)
        views = views if random.random() < 0.5 else [str(random.choice(["embedding", "ssl"]))]
    examples, pooled, later = (
        {v: source.views[v][r] for v in views} for r in (shown, pool, unseen)
    )
    names, groups = tuple(map(str, range(count))), np.arange(len(shown))
    task = Task(names, examples, labels[shown], groups, pooled, text, source.logit_scale)
    return Episode(task, later, labels[np.r_[pool, unseen]])


def _draw_classes(source: Source, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each image's new label, or -1, and the new classes' text embeddings."""
    total = len(source.text)
    whole = random.random() < (0.75 if total <= USUAL_CLASSES else 0.3)
    count = total if whole else random.integers(2, min(total, USUAL_CLASSES) + 1)
    chosen = random.permutation(total)
    if random.random() < 0.5:  # classes that are like each other
        chosen = np.argsort(-source.text @ source.text[chosen[0]])
    chosen, column = chosen[:count], np.full(total, -1)
    column[chosen] = np.arange(count)
    labels, text = column[source.labels], source.text[chosen]
    if count > 3 and random.random() < 0.05:  # the commonest class against all the others
        first = np.bincount(labels[labels >= 0]).argmax()
        text = unit(np.stack([text[first], text.mean(axis=0)]))
        labels = np.where(labels < 0, -1, labels != first)
    return labels, text


def _draw_shares(count: int, random: np.random.Generator) -> np.ndarray:
    """The share of each class's images that stays in the pool."""
    kept, kind = np.ones(count), random.random()
    if kind < 0.08:
        kept = random.permutation(np.geomspace(1, random.choice([0.1, 0.03]), count))
    elif kind < 0.15:
        kept *= random.choice([0.1, 0.3, 1]) / count**0.7
        kept[random.integers(count)] = 1
    elif kind < 0.2 and count > 3:
        kept[random.permutation(count)[: random.integers(1, count // 2 + 1)]] = 0
    return kept


def _draw_shots(count: int, random: np.random.Generator) -> np.ndarray:
    shots = np.full(count, random.choice(list(SHOTS), p=list(SHOTS.values())))
    if shots[0] > 1 and random.random() < 0.15:
        shots = np.maximum(1, shots * np.exp(random.normal(size=count))).astype(int)
    return shots
