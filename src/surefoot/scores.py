"""A classifier's outputs, checked once and then read in cache-sized chunks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

import numpy as np

from surefoot._utils.chunks import CHUNK_CELLS, row_slices, threaded_map, threaded_sum
from surefoot._utils.labels import ColumnIndices, as_number, class_names, encode, some
from surefoot._utils.rows import layout, pick, row_sums, row_tops, softmax
from surefoot._utils.validation import as_matrix, checked_top
from surefoot.errors import InputError

R = TypeVar("R")
Kind = Literal["logits", "probabilities"]

MASKED = -1e30  # stands in for -inf: 0 × MASKED is 0, and float32 can still scale it


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """Logits or probabilities for N rows and C classes.

    Make one with `from_logits` or `from_probabilities`. The matrix is not copied, so leave it
    unchanged afterwards. float32 is worked on as it is, anything else as float64, and sums over
    rows are always float64.

    >>> Scores.from_logits([[2.0, 0.0], [0.0, 1.0]], classes=["cat", "dog"]).predictions
    array([0, 1])

    Attributes:
        classes: The C class names: "0", "1", ... unless `named`.
        named: Whether the caller gave the names.
        kind: What the caller said that the values are.
        predictions: (N,) the column of each row's largest score, the first if tied.
    """

    classes: tuple[str, ...]
    named: bool
    kind: Kind
    predictions: np.ndarray
    _values: np.ndarray
    _top: np.ndarray
    _numbered: bool = False  # the classes are numbers, which numeric labels then refer to
    _scale: float = 1.0
    _floor: float = 0.0

    @classmethod
    def from_logits(cls, logits: Any, classes: Iterable[Any] | None = None) -> Self:
        """From an (N, C) array, tensor or data frame, or N log-odds. `-inf` masks a class."""
        return cls.of_kind("logits", logits, classes)

    @classmethod
    def from_probabilities(cls, probabilities: Any, classes: Iterable[Any] | None = None) -> Self:
        """From (N, C) rows that sum to 1 but for rounding, or N probabilities of class 1 of 2."""
        return cls.of_kind("probabilities", probabilities, classes)

    @classmethod
    def of_kind(cls, kind: Kind, scores: Any, classes: Iterable[Any] | None = None) -> Self:
        """`from_logits` or `from_probabilities`, by name."""
        values = as_matrix(scores, kind)
        count = values.shape[1]
        headed = classes is None and len(getattr(scores, "columns", ())) == count
        given = scores.columns if headed else classes
        given = None if given is None else list(getattr(given, "tolist", lambda: given)())
        plain = tuple(map(str, range(count)))
        names = plain if given is None else class_names(given, count)
        numbered = (
            given is not None
            and names != plain
            and (headed or not isinstance(given[0], str | bytes))
            and all(as_number(name) is not None for name in names)
        )
        predictions, top = checked_top(values, kind)
        return cls(names, names != plain, kind, predictions, values, top, numbered)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"<Scores: {self.kind}, {len(self):,} rows, {self.n_classes:,} classes>"

    def __getitem__(self, rows: Any) -> Self:
        """Some rows, by slice (a view), index array or mask."""
        rows = [rows] if isinstance(rows, int | np.integer) else rows
        return replace(
            self,
            predictions=self.predictions[rows],
            _values=self._values[rows],
            _top=self._top[rows],
        )

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def dtype(self) -> np.dtype:
        """The type of `logits` and `probabilities`."""
        return self._top.dtype

    @property
    def logits(self) -> np.ndarray:
        """(N, C). From probabilities these are their logarithms, finite even at 0."""
        values = self._values.astype(self.dtype, copy=False)
        if self.kind == "probabilities":
            values = self._log(values)
        return values if self._scale == 1 else values * self._scale

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(N, C), held in memory. Given probabilities are clipped to [0, 1], never rescaled."""
        if self._as_given and self._values.dtype == self.dtype and self._in_range:
            return self._values
        return self.fill(Scores.new_probabilities)

    @cached_property
    def confidence(self) -> np.ndarray:
        """(N,) float64: the probability of each row's prediction."""
        if self._as_given:
            return np.minimum(self._top, 1, dtype=np.float64)

        def top_share(chunk: Scores, rows: slice) -> np.ndarray:
            shifted = chunk.shifted_logits()
            return 1 / row_sums(np.exp(shifted, out=shifted))

        return np.concatenate(self.map_chunks(top_share), dtype=np.float64)

    def log_probability_of(self, columns: np.ndarray) -> np.ndarray:
        """(N,) float64: the log probability of one column in each row, -inf where it is 0."""
        with np.errstate(divide="ignore"):
            if self._as_given:
                return np.log(self._pick(columns).clip(0, 1))
            return self.shifted_logit_of(columns) + np.log(self.confidence)

    def shifted_logit_of(self, columns: np.ndarray) -> np.ndarray:
        """(N,) float64: how far one column's logit lies below each row's largest, as ≤ 0."""
        picked, top = self._pick(columns), self._top.astype(np.float64)
        if self.kind == "probabilities":
            picked, top = self._log(picked), self._log(top)
        return (picked - top) * self._scale

    def shifted_logits(self) -> np.ndarray:
        """A new (N, C) array of finite logits whose rows peak at 0, in the faster layout."""
        shifted = np.empty(self._values.shape, self.dtype, order=layout(self.n_classes))
        values, top = self._values, self._top
        if layout(self.n_classes) == "F" or values.dtype != self.dtype:
            shifted[:] = values
            values = shifted
        if self.kind == "probabilities":
            values, top = self._log(values, out=shifted), self._log(top)
        with np.errstate(over="ignore"):
            np.subtract(values, top[:, None], out=shifted)
            if self._scale != 1:
                shifted *= self._scale
        if shifted.min(initial=0) < MASKED:
            np.maximum(shifted, MASKED, out=shifted)
        return shifted

    def new_probabilities(self) -> np.ndarray:
        """`probabilities` as a new array in the faster layout, for a chunk to work on."""
        if self._as_given:
            block = np.array(self._values, self.dtype, order=layout(self.n_classes))
            return block.clip(0, 1, out=block)
        return softmax(self.shifted_logits())

    def probability_columns(self, columns: slice) -> np.ndarray:
        """(columns, N): the probabilities of a few classes, without working out the others."""
        values = np.array(self._values[:, columns], dtype=self.dtype).T.copy()
        if self._as_given:
            return values.clip(0, 1, out=values)
        top = self._top
        if self.kind == "probabilities":
            values, top = self._log(values), self._log(top)
        with np.errstate(over="ignore"):
            return np.exp((values - top) * self._scale) * self.confidence.astype(self.dtype)

    def encode_labels(self, labels: Any) -> np.ndarray:
        """(N,) column indices, from class names or from indices of any numeric type.

        Where `classes` was given as numbers, such as [1, 2, 3], numeric labels refer to those.
        """
        indices = encode(labels, self.classes, len(self), numbered=self._numbered)
        return indices.view(ColumnIndices) if self._numbered else indices

    def scaled(self, temperature: float) -> Self:
        """The logits divided by `temperature`. Nothing is copied."""
        if not 0 < temperature < np.inf:
            raise InputError(f"A temperature must be a positive number, not {temperature}.")
        return replace(self, _scale=self._scale / float(temperature))

    def floored(self, floor: float) -> Self:
        """Given probabilities under `floor` raised to it. Logits are left alone."""
        raises = self.kind == "probabilities" and floor > self._floor
        return replace(self, _floor=float(floor)) if raises else self

    def with_probabilities(
        self, block: Callable[[Self, slice], np.ndarray], cells: int = CHUNK_CELLS
    ) -> "Scores":
        """New probabilities for the same classes, from `block(chunk, rows)`. They are trusted."""
        values = np.empty(self._values.shape, self.dtype)
        predictions, top = np.empty_like(self.predictions), np.empty_like(self._top)

        def write(chunk: Self, rows: slice) -> None:
            values[rows] = made = block(chunk, rows)
            fast = made if layout(self.n_classes) == "F" else values[rows]
            predictions[rows], top[rows] = row_tops(fast)

        self.map_chunks(write, cells)
        kind: Kind = "probabilities"
        result = Scores(self.classes, self.named, kind, predictions, values, top, self._numbered)
        vars(result)["probabilities"] = values
        return result

    def with_logits(self, logits: np.ndarray) -> "Scores":
        """New logits for the same classes."""
        predictions, top = checked_top(logits, "logits")
        return Scores(self.classes, self.named, "logits", predictions, logits, top, self._numbered)

    def column_order(self, classes: Sequence[str] | None, count: int) -> list[int] | None:
        """Where each of another source's `count` classes lies here, or None if in its own place.

        Classes are matched by name when both sides have names, and otherwise by position.
        """
        if count != self.n_classes:
            raise InputError(f"The scores have {self.n_classes} classes, the reference {count}.")
        theirs = tuple(map(str, range(count)) if classes is None else classes)
        if theirs == self.classes:
            return None
        column = {name: index for index, name in enumerate(self.classes)}
        missing = [name for name in theirs if name not in column]
        if missing and self.named and classes is not None:
            raise InputError(
                f"The scores lack the reference's classes {some(missing)}. "
                f"They have {some(self.classes)}."
            )
        return None if missing else [column[name] for name in theirs]

    def aligned_to(self, reference: "Scores") -> Self:
        """These scores with their columns in the order of `reference`."""
        names = reference.classes if reference.named else None
        order = self.column_order(names, reference.n_classes)
        return self if order is None else self.reordered(order)

    def reordered(self, order: Sequence[int]) -> Self:
        """A copy whose column i is column `order[i]` of these scores."""
        return replace(
            self,
            classes=tuple(self.classes[column] for column in order),
            predictions=np.argsort(order)[self.predictions],
            _values=self._values.take(order, axis=1),
        )

    def chunks(self, cells: int = CHUNK_CELLS) -> Iterator[Self]:
        """Consecutive runs of rows, each a view of about `cells` values."""
        return (self[rows] for rows in row_slices(len(self), self.n_classes, cells))

    def map_chunks(self, function: Callable[[Self, slice], R], cells: int = CHUNK_CELLS) -> list[R]:
        """`function(chunk, rows)` for each chunk, in order, on several threads if large."""
        return threaded_map(lambda rows: function(self._run(rows), rows), self._slices(cells))

    def sum_chunks(self, function: Callable[[Self, slice], Any]) -> np.ndarray:
        """The float64 sum of what `map_chunks` would list."""
        return threaded_sum(lambda rows: function(self._run(rows), rows), self._slices(CHUNK_CELLS))

    def fill(self, block: Callable[[Self], np.ndarray], dtype: Any = None) -> np.ndarray:
        """A new (N, C) array, made of `block(chunk)` for each chunk."""
        result = np.empty(self._values.shape, dtype or self.dtype)
        self.map_chunks(lambda chunk, rows: np.copyto(result[rows], block(chunk)))
        return result

    def _run(self, rows: slice) -> Self:
        return self if rows.stop - rows.start == len(self) else self[rows]

    def _slices(self, cells: int) -> list[slice]:
        return row_slices(len(self), self.n_classes, cells) or [slice(0, 0)]

    @property
    def _as_given(self) -> bool:
        return self.kind == "probabilities" and self._scale == 1 and not self._floor

    @property
    def _in_range(self) -> bool:
        return bool(self._top.max(initial=0) <= 1 and self._values.min(initial=0) >= 0)

    def _pick(self, columns: np.ndarray) -> np.ndarray:
        return pick(self._values, columns).astype(np.float64)

    def _log(self, probabilities: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        floor = max(self._floor, float(np.finfo(self.dtype).tiny))
        floored = np.maximum(probabilities, floor, out=out)
        return np.log(floored, out=floored)
