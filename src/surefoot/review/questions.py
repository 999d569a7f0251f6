"""One classifier's view of the images: what to ask next, and what it would answer itself."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from surefoot.estimate.missed import Discards
from surefoot.io.paths import as_text
from surefoot.io.runs import Run
from surefoot.openset.selection import likeliest_of_unseen

# The kinds of question in turn: drawn at random to measure, or else chosen to teach the most, to
# find a class that has no image yet, or to find one that nobody named.
TURNS = (
    *("teach", "teach", "late draw", "teach", "unseen", "draw"),
    *("teach", "teach", "late draw", "teach", "novel", "draw"),
)
EARLY = 48  # questions, after which late draws begin; early classifiers are soon replaced


@dataclass(frozen=True)
class Question:
    """An image to label.

    Attributes:
        chance: The chance that it had of being drawn, or None if it was chosen to teach.
    """

    path: str
    chance: float | None


class Questions:
    """The rows of one run. A burst is one question, which its key frame stands for.

    Args:
        draws: (N,) a random number for each row, the same in every run of a review. The lowest
            that is still open is a uniform draw from the open rows, whatever else was answered.
    """

    def __init__(self, run: Run, draws: np.ndarray) -> None:
        self.run = run
        self.rows = {name: row for row, name in enumerate(run.paths)}
        every = np.arange(len(run.paths))
        self.bursts = np.unique(run.columns.get("burst", every), return_inverse=True)[1]
        self._key_frames = np.unique(self.bursts, return_index=True)[1]
        keys = np.flatnonzero(run.columns.get("key_frame", ()))
        self._key_frames[self.bursts[keys]] = keys
        self._sizes = np.bincount(self.bursts)
        self._by_burst = np.argsort(self.bursts, kind="stable")
        self._starts = self._sizes.cumsum() - self._sizes
        self._draws = draws

    def open_rows(self, done: Iterable[str]) -> np.ndarray:
        """(N,) whether each row's burst is still without an answer."""
        rows = [self.rows[name] for name in chain(done, self._unnameable) if name in self.rows]
        is_open = np.ones(len(self._sizes), bool)
        is_open[self.bursts[rows]] = False
        return is_open[self.bursts]

    def queue(self, done: Iterable[str], asked: int, count: int, *, audit: bool) -> list[Question]:
        """The next questions, after `asked` earlier ones. In an audit, all are drawn."""
        is_open, queue = self.open_rows(done), list[Question]()
        left = int(is_open.sum())
        streams = {kind: _open_among(order, is_open) for kind, order in self._orders.items()}
        while left and len(queue) < count:
            kind = "draw" if audit else _kind(asked + len(queue))
            row = next(chain(streams[kind], streams["teach"]))
            frames = self.frames(row)
            key = self._key_frames[self.bursts[row]]
            chance = len(frames) / left if kind == "draw" else None
            queue.append(Question(self.run.paths[key], chance))
            is_open[frames], left = False, left - len(frames)
        return queue

    def open_key_frames(self, done: Iterable[str]) -> np.ndarray:
        """One row for each open burst: class by class, the least sure first."""
        return self._by_class[self.open_rows(done)[self._by_class]]

    def frames(self, row: int) -> np.ndarray:
        """The rows of this row's burst."""
        burst = self.bursts[row]
        return self._by_burst[self._starts[burst] : self._starts[burst] + self._sizes[burst]]

    def column(self, name: str) -> np.ndarray:
        """One of the run's masks. All false if it has none."""
        return np.asarray(self.run.columns.get(name, np.zeros(len(self.rows), bool)))

    @cached_property
    def cameras(self) -> tuple[list[str], np.ndarray]:
        """Their names, and each row's place among those. -1 in a run without cameras."""
        if "camera" not in self.run.columns:
            return [], np.full(len(self.rows), -1)
        names, places = np.unique(self.run.columns["camera"], return_inverse=True)
        return names.tolist(), places

    @cached_property
    def discards(self) -> Discards | None:
        """The bursts that are wholly called background, if there is such a class."""
        run, name = self.run, self.run.settings.get("background")
        if name not in run.scores.classes:
            return None
        column = run.scores.classes.index(name)
        return Discards.of(run.scores, column, run.accuracy, run.labelled, self.bursts)

    @cached_property
    def discarded(self) -> np.ndarray:
        """(N,) the rows of those bursts that nobody is asked to check."""
        if self.discards is None:
            return np.zeros(len(self.rows), bool)
        return (self.discards.places >= 0) & ~self.column("check")

    @cached_property
    def _by_class(self) -> np.ndarray:
        rows, scores = self._key_frames, self.run.scores
        return rows[np.lexsort((scores.confidence[rows], scores.predictions[rows]))]

    @cached_property
    def _orders(self) -> dict[str, np.ndarray]:
        run = self.run
        return {
            "draw": np.argsort(self._draws, kind="stable"),
            "teach": self._most_useful(),
            "unseen": likeliest_of_unseen(run.scores, run.labelled),
            "novel": np.argsort(-run.columns.get("novelty", np.zeros(0)), kind="stable"),
        }

    def _most_useful(self) -> np.ndarray:
        """The run's suggestions, in turn with any rows that its target recall needs checked."""
        suggested = np.array(self.run.label_next, int)
        least_sure = np.argsort(self.run.scores.confidence, kind="stable")
        checked = least_sure[:0]
        if self.discards and self.run.settings.get("target_recall"):
            (rows,) = np.nonzero((self.discards.places >= 0) & ~self.discarded)
            checked = rows[np.argsort(self.discards.places[rows], kind="stable")]
        turns = np.argsort(np.r_[: len(suggested), : len(checked)], kind="stable")
        return np.r_[np.r_[suggested, checked][turns], least_sure]

    @cached_property
    def _unnameable(self) -> list[str]:
        """No table could name these, so no answer about them could be kept."""
        return [name for name in self.rows if not name.isascii() and as_text(name) != name]


def _kind(turn: int) -> str:
    kind = TURNS[turn % len(TURNS)]
    return kind if kind != "late draw" else "teach" if turn < EARLY else "draw"


def _open_among(order: np.ndarray, is_open: np.ndarray) -> Iterator[int]:
    """Follows `is_open` as it changes."""
    return (row for row in order[is_open[order]] if is_open[row])
