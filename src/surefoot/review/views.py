"""What the page shows, as JSON."""

from collections import Counter
from typing import Any

import numpy as np

from surefoot.estimate import Estimate
from surefoot.io.paths import as_text
from surefoot.report import words
from surefoot.review.answers import Action, Answers
from surefoot.review.background import Background
from surefoot.review.fit import Fit
from surefoot.review.session import Review
from surefoot.review.standing import MIN_TRIALS, Standing

AHEAD = 8  # questions that the page knows of, so that it never waits for the disk
LIKELY = 3
MAX_FRAMES = 12
EXPORTS = {"records": "records.csv", "megadetector": "megadetector.json"}

Json = dict[str, Any]


def status(review: Review, background: Background) -> Json:
    """What every view shows."""
    learner, encoded = review.learner, background.encoded
    with review.store.current() as answers:
        counts, last = Counter(answers.labels.values()), review.store.log.last
        standing = learner.fit and review.standing
        activity = background.activity
        if encoded is not None:
            activity = f"Encoding images: {len(encoded):,} of {len(review.source.rows):,}"
        return {
            "classes": [{"name": name, "answers": counts[name]} for name in answers.classes],
            "saved": f"{words.count(len(answers.labelled), 'answer')} saved",
            "skips": counts[None],
            "undo": last and last["words"],
            "accuracy": standing and _figure(standing.accuracy),
            "missed": standing and standing.missed and _figure(standing.missed),
            "targets": _targets(standing, learner.settings) if standing else [],
            "activity": activity,
            "notes": list(filter(None, [background.failure, *review.store.notes.values()])),
            "behind": _behind(review, answers),
            "can_refit": learner.can_refit(),
            "table": learner.table
            and as_text(f"{learner.table.parent.name}/{learner.table.name}").lstrip("/"),
            "files": list(review.learner.files()),
            "exports": list(EXPORTS)
            if learner.table and learner.settings.get("camera_trap")
            else [],
        }


def questions(review: Review, *, audit: bool) -> Json:
    """A person who sees the guess tends to agree with it, so a drawn question hides it."""
    with review.store.current() as answers:
        fit, queue = review.learner.fit, review.queue(AHEAD, audit=audit)
        items = [
            _item(one.path, fit, answers, blind=bool(one.chance)) | {"drawn": bool(one.chance)}
            for one in queue
        ]
        return {"items": items, "ready": fit is not None and not fit.unseen}


def again(review: Review, undone: Action) -> Json | None:
    """The question whose answer has just been taken back."""
    with review.store.current() as answers:
        names = [image["path"] for image in undone.get("images", ())]
        if len(names) != 1 or names[0] in answers.labels or names[0] not in review.source.rows:
            return None
        made, fit = answers.predictions.get(names[0]), review.learner.fit
        drawn, learned = bool(made and made.chance), bool(fit and names[0] in fit.learned)
        return _item(names[0], fit, answers, blind=drawn or learned) | {"drawn": drawn}


def grid(review: Review, group: str, count: int) -> Json:
    """The next open images of a group, such as "class:fox" or "camera:A3"."""
    with review.store.current() as answers:
        if (fit := review.learner.fit) is None:
            return {"groups": [], "items": []}
        rows = fit.questions.open_key_frames(review.source.done(answers.labels))
        groupings = {
            kind: (names, codes[rows]) for kind, (names, codes) in _groupings(fit, answers).items()
        }
        groups = [
            {"id": f"{kind}:{names[code]}", "kind": kind, "name": names[code], "count": size}
            for kind, (names, codes) in groupings.items()
            for code, size in enumerate(np.bincount(codes[codes >= 0]).tolist())
            if size
        ]
        if not group and groups:
            group = max(groups, key=lambda one: (one["kind"] == "class", one["count"]))["id"]
        kind, _, name = group.partition(":")
        names, codes = groupings.get(kind, ([], rows))
        wanted = rows[codes == names.index(name)][:count] if name in names else ()
        items = [_item(fit.questions.run.paths[row], fit, answers) for row in wanted]
        return {"groups": groups, "group": group, "items": items}


def _groupings(fit: Fit, answers: Answers) -> dict[str, tuple[list[str], np.ndarray]]:
    """For each kind of group: their names, and each row's place among those, or -1."""
    questions = fit.questions
    classes, merged = np.unique(fit.classes(answers), return_inverse=True)
    return {
        "unknown": (["unknown"], questions.column("unknown") - 1),
        "check": (["to check"], questions.column("check") - 1),
        "class": (classes.tolist(), merged[questions.run.scores.predictions]),
        "camera": questions.cameras,
    }


def history(review: Review, group: str, start: int, count: int) -> Json:
    """Answers, the newest first: "" for all, "skipped", or such as "class:fox"."""
    with review.store.current() as answers:
        label = None if group == "skipped" else group.partition(":")[2]
        # In the order of their first answers, so that changing one does not move it.
        names = [name for name in reversed(answers.predictions) if name in answers.labels]
        names = [name for name in names if not group or answers.labels[name] == label]
        fit = review.learner.fit
        items = [
            _item(name, fit, answers, blind=True) | {"answer": answers.labels[name]}
            for name in names[start : start + count]
        ]
        return {"total": len(names), "items": items}


def _item(name: str, fit: Fit | None, answers: Answers, *, blind: bool = False) -> Json:
    if fit is None or name not in fit.questions.rows:
        return {"name": name, "likely": [], "frames": [{"name": name}], "shown": 0, "size": 1}
    likely = {} if blind else fit.likeliest(name, answers, LIKELY)
    row, run = fit.questions.rows[name], fit.questions.run
    burst = fit.questions.frames(row)
    spread = np.linspace(0, len(burst) - 1, min(len(burst), MAX_FRAMES)).round().astype(int)
    rows = sorted({row, *burst[spread].tolist()})
    frames = [{"name": run.paths[frame], "box": _cell(fit, "box", frame)} for frame in rows]
    shown = rows.index(row)
    if (key := _cell(fit, "video_time", row)) is not None:
        times = sorted({key, *(max(key + step / 2, 0) for step in range(-3, 5))})
        frames = [
            frames[0] | {"time": time} | ({} if time == key else {"box": None}) for time in times
        ]
        shown = times.index(key)
    return {
        "name": name,
        "likely": [
            {"label": label, "chance": words.share(chance)}
            for label, chance in likely.items()
            if label in answers.classes
        ],
        "frames": frames,
        "shown": shown,
        "size": len(burst),
    }


def _cell(fit: Fit, column: str, row: int) -> Any:
    values = fit.questions.run.columns.get(column)
    return None if values is None or np.isnan(values[row]).any() else values[row].tolist()


def _figure(estimate: Estimate) -> Json:
    evidence = estimate.evidence
    basis = f"An estimate. {MIN_TRIALS} answers start to measure it."
    return estimate.bounds() | {
        "text": words.share(estimate.value),
        "span": words.span(estimate.low, estimate.high),
        "cause": evidence and evidence.cause,
        "basis": evidence.reason if evidence and evidence.cause == "measured" else basis,
    }


def _targets(standing: Standing, settings: Json) -> list[Json]:
    return [
        {"reached": reached, "text": f"{words.goal(settings[f'target_{metric}'])} {metric}"}
        for metric, reached in standing.reached.items()
    ]


def _behind(review: Review, answers: Answers) -> str:
    """How the files lag behind the answers. Empty if they do not."""
    published = review.learner.published
    if published is None:
        return "There is no table yet."
    if unlearned := published.unlearned(answers):
        return f"The table is {words.count(unlearned, 'answer')} behind."
    return "The table is behind your changes." if review.learner.lag(published) else ""
