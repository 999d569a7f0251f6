"""A review's succession of classifiers, and the files of the newest."""

import threading
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from surefoot._utils.labels import tidy
from surefoot.classifier import Classifier, Predictions
from surefoot.errors import InputError
from surefoot.io.runs import Run, read_run, replaced_images
from surefoot.review.fit import Fit, held_out_by_name
from surefoot.review.questions import Questions
from surefoot.review.refit import EXAMPLES, REPORT, TABLE, current_settings, publish, refit
from surefoot.review.source import Source
from surefoot.review.standing import assess
from surefoot.review.store import Store
from surefoot.scores import Scores

REFIT_EVERY = 5  # answers


class Learner:
    """Refits run one at a time, from any thread, while answers go on.

    Attributes:
        published: The fit behind `table`. None before the first whole fit of a bare folder.
    """

    def __init__(self, source: Source, store: Store, seed: int, options: dict[str, Any]) -> None:
        self._source, self._store, self._options = source, store, options
        self._draws = np.random.default_rng(seed).random(len(source.rows))
        self._refitting = threading.Lock()
        self._original = Fit(self._questions(source.run)) if source.run else None
        earlier = self._earlier_refit()
        self._latest = self.published = earlier or self._original
        # Once every image has had the full pass, a cascade would only add work.
        self._all_encoded = bool(earlier and earlier.questions.run.settings.get("cascade") is False)
        self.table: Path | None = store.folder / TABLE if earlier else source.table

    @property
    def fit(self) -> Fit | None:
        """The newest, unless it has a class name from a rename that was undone."""
        with self._store.current() as answers:
            then = self._latest.renames if self._latest else []
            return self._latest if answers.renames[: len(then)] == then else self._original

    @property
    def settings(self) -> dict[str, Any]:
        with self._store.current() as answers:
            settings = current_settings(self._source, self._options, answers)
        return settings | ({"cascade": False, "fast": False} if self._all_encoded else {})

    def lag(self, fit: Fit | None) -> int:
        """How many answers a fit is behind. Other classes or options count as `REFIT_EVERY`."""
        with self._store.current() as answers:
            if fit is None:
                return REFIT_EVERY
            classes = set(fit.questions.run.scores.classes)
            ignored = {"target_accuracy": None}  # a stopping rule needs no new classifier
            same_options = fit.options | ignored == self._options | ignored
            changed = classes != set(answers.classes) or not same_options
            return max(fit.unlearned(answers), changed * REFIT_EVERY)

    def can_refit(self) -> bool:
        with self._store.current() as answers:
            return len(answers.classes) > 1 and self._source.settings.get("method") != "train"

    def files(self) -> dict[str, Path]:
        """The results that exist, by their usual names."""
        folder = self._store.folder
        files = {TABLE: self.table, "labels.csv": self._store.sheets.labels.path}
        if self.table != self._source.table:
            files |= {REPORT: folder / REPORT, EXAMPLES: folder / EXAMPLES}
        return {name: file for name, file in files.items() if file and file.exists()}

    def encode(self) -> Generator[list[str], None, None]:
        """Put the images in the cache in a random order, and yield the names as they are ready."""
        classifier = Classifier.from_origin(self.settings, ())
        with closing(classifier.encode(self._source.listing)) as batches:
            yield from batches
        self._all_encoded = True

    def refit(self, sample: Sequence[str] | None = None) -> Predictions:
        """Fit to the answers and write the results. On a random `sample`, nothing is written."""
        source, listing = self._source, self._source.listing
        with self._refitting:
            with self._store.current() as live:
                self._store.write_sheets()
                answers, settings = deepcopy(live), self.settings
                rows = self._store.sheets.labels.rows
                groups = {name: tidy(row.get("group", "")) for name, row in rows.items()}
            if sample is not None:
                listing = replace(listing, names=sorted({*sample, *answers.labels}), skipped=[])
            predictions, summary = refit(source, listing, settings, answers, groups)

            taught = list(map(source.name_of, predictions.origin["examples"]["path"]))
            held_out = held_out_by_name(summary.held_out_scores, taught)
            unseen = len(source.rows) - len(listing.names)
            questions = self._questions(predictions.run())
            fit = Fit(questions, answers.labelled, answers.renames, self._options, held_out, unseen)
            standing = assess(fit, answers, source.fingerprint, settings)
            origin = predictions.origin | {"refit_of": source.fingerprint, "review": fit.record()}
            measured = standing.missed if standing.missed and standing.missed.evidence else None
            predictions = replace(predictions, origin=origin, audited_missed=measured)
            predictions = predictions.with_estimate(standing.accuracy)
            # The measured estimate decides which rows to check.
            self._latest = fit = replace(fit, questions=self._questions(predictions.run()))
            if sample is None:
                with FileLock(self._store.folder / ".results-lock"):
                    self.table = publish(predictions, summary, self._store.folder)
                self.published = fit
            return predictions

    def _earlier_refit(self) -> Fit | None:
        source = self._source
        with suppress(InputError):  # it can be made again
            run = read_run(self._store.folder / TABLE, source.listing.root)
            if not run.settings.get("refit_of", "").startswith(source.fingerprint):
                return None
            if source.run is None:
                listed = {*run.paths, *(item.path for item in run.skipped)}
                same = source.rows.keys() <= listed and set(run.paths) <= source.rows.keys()
                if not same or replaced_images(run):
                    return None
            # Windows could not replace the sidecar while a large one's scores are mapped.
            scores = Scores.from_logits(np.array(run.scores.logits), run.scores.classes)
            run = replace(run, scores=scores)
            return Fit.from_record(self._questions(run), run.settings.get("review"))
        return None

    def _questions(self, run: Run) -> Questions:
        return Questions(run, self._draws[[self._source.rows.get(name, 0) for name in run.paths]])
