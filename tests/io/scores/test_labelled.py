import csv
import uuid
from pathlib import Path

import numpy as np
import pytest

from surefoot import InputError
from surefoot.io.scores.files import read_scores
from surefoot.io.scores.labelled import read_labelled
from surefoot.metrics.outcomes import Outcomes

N = 300
CLASSES = np.array(["cat", "dog", "fox"])
RANDOM = np.random.default_rng(0)
ORDER = RANDOM.permutation(N)
PATHS = np.array([f"cam{i % 3}/IMG_{i // 3}.JPG" for i in range(N)])
UUIDS = np.array([uuid.UUID(bytes=RANDOM.bytes(16)).hex for _ in range(N)])
COUNT = np.arange(N)


def draw(classes):
    labels = RANDOM.integers(classes, size=N)
    odds = np.exp(2 * np.eye(classes)[labels] + RANDOM.normal(size=(N, classes)))
    return odds / odds.sum(axis=1, keepdims=True), labels


(P, Y), (P2, Y2) = draw(3), draw(2)
RIGHT, RIGHT2 = P.argmax(axis=1) == Y, P2.argmax(axis=1) == Y2
SCORES = {f"prob_{name}": P[:, k] for k, name in enumerate(CLASSES)}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(name, columns, rows=slice(None)):
    with Path(name).open("w", newline="") as file:
        cells = zip(*(np.asarray(column)[rows] for column in columns.values()), strict=True)
        csv.writer(file).writerows([columns, *cells])
    return name


def right_rows(*files, **options):
    read = read_labelled(*files, **options)
    if isinstance(read.measured, Outcomes):
        return read.measured.correct.astype(bool).tolist()
    return (read.measured.predictions == read.labels).tolist()


def prefixed(prefix, names):
    return [prefix + name for name in names]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"filepath": PATHS}, {"filepath": PATHS}),
        ({"image_path": PATHS}, {"File Name": PATHS}),
        ({"uuid": UUIDS}, {"UUID": np.char.upper(UUIDS)}),
        ({"specimen": UUIDS}, {"sample": UUIDS}),
        ({"id": COUNT + 7}, {"image_id": COUNT + 7.0}),
        ({"path": prefixed("x/", UUIDS + ".png")}, {"image_id": UUIDS}),
        ({"path": prefixed("x/", COUNT.astype(str) + ".png")}, {"id": COUNT}),
        ({"path": PATHS}, {"path": prefixed("D:\\cards\\", np.char.replace(PATHS, "/", "\\"))}),
        ({"path": prefixed("/mnt/a/cards/", PATHS)}, {"path": prefixed("D:/cards/", PATHS)}),
        ({"path": PATHS}, {"File": [p[5:] for p in PATHS], "RelativePath": [p[:4] for p in PATHS]}),
        ({"id": COUNT, "path": PATHS}, {"id": ORDER.argsort(), "path": PATHS}),
        ({"path": PATHS}, {"row": COUNT + 1, "path": PATHS}),
        (
            {"id": COUNT, "file": [p[5:] for p in PATHS]},
            {"id": COUNT, "file": [p[5:] for p in PATHS]},
        ),
        ({"index": COUNT, "id": COUNT + 9}, {"index": ORDER.argsort(), "id": COUNT + 9}),
        ({"path": PATHS}, {"row": COUNT}),
        ({"sample": 7 * COUNT}, {"specimen": 7 * COUNT}),
        ({"site": COUNT // 20, "frame": COUNT % 20}, {"site": COUNT // 20, "frame": COUNT % 20}),
        2 * ({"camera": COUNT % 3, "file": [p[5:] for p in PATHS]},),
        ({}, {"row": COUNT + 1}),
    ],
    ids=lambda keys: ",".join(keys),
)
@pytest.mark.parametrize("count", [N, 100])
def test_labels_in_another_order_are_joined_by_name(ours, theirs, count):
    labels = table("y.csv", theirs | {"species": CLASSES[Y]}, ORDER[:count])
    expected = RIGHT[np.sort(ORDER[:count])].tolist()
    assert right_rows(table("s.csv", ours | SCORES), labels) == expected


def test_names_in_an_archive_or_a_top1_log_are_used_too():
    labels = table("y.csv", {"filename": PATHS, "label": CLASSES[Y]}, ORDER)
    np.savez("y.npz", labels=Y[ORDER], files=PATHS[ORDER].astype(bytes))
    np.savez("s.npz", probabilities=P, classes=CLASSES, paths=PATHS)
    log = table("top.csv", {"path": PATHS, "label": CLASSES[P.argmax(1)], "score": P.max(1)})
    for files in (("s.npz", labels), ("s.npz", "y.npz"), (log, labels)):
        assert right_rows(*files) == RIGHT.tolist()


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        ({"path": PATHS}, {"path": UUIDS + ".jpg"}, "No 'path' in y.csv"),
        ({"path": PATHS}, {"uuid": UUIDS}, "No 'uuid' .* fits a 'path'"),
        ({"path": PATHS, "uuid": UUIDS}, {"path": PATHS, "uuid": UUIDS[::-1]}, "'path' .* 'uuid'"),
        ({"path": PATHS}, {"file": [path[5:] for path in PATHS]}, "fits several rows"),
        ({"path": PATHS}, {"path": PATHS[COUNT // 2]}, "repeats"),
        ({"id": COUNT, "key": COUNT}, {"id": ORDER, "key": COUNT[::-1]}, "'id' .* 'key'"),
        ({"id": COUNT}, {"id": COUNT + 1}, "'id' .* their order"),
        ({"name": UUIDS}, {"name": UUIDS + "x"}, "No 'name'"),
    ],
    ids=range(8),
)
def test_names_that_do_not_fit_never_fall_back_on_position(ours, theirs, cause):
    labels = table("y.csv", theirs | {"label": CLASSES[Y]})
    with pytest.raises(InputError, match=cause):
        read_labelled(table("s.csv", ours | SCORES), labels)


def test_pickled_names_are_not_passed_over():
    np.savez("s.npz", probabilities=P, classes=CLASSES, path=PATHS.astype(object))
    with pytest.raises(InputError, match="astype"):
        read_labelled("s.npz", table("y.csv", {"path": PATHS, "label": CLASSES[Y]}, ORDER))


def test_rows_without_a_label_are_left_out_with_their_columns():
    columns = SCORES | {"label": np.where(COUNT % 2, CLASSES[Y], ""), "day": COUNT // 100}
    read = read_labelled(table("s.csv", columns))
    assert (read.total, read.labels.tolist()) == (N, Y[1::2].tolist())
    assert read.numbers("day").tolist() == (COUNT // 100)[1::2].tolist()


@pytest.mark.parametrize(
    "score", ["probability", "score", "Prob", "confidence", "max_prob", "y_prob"]
)
@pytest.mark.parametrize(("p", "y"), [(P, Y), (P2, Y2)], ids=["three classes", "two"])
def test_a_top1_log_is_read_as_one(score, p, y):
    log = table("a.csv", {"prediction": p.argmax(axis=1), score: p.max(axis=1), "label": y})
    read = read_labelled(log)
    np.testing.assert_allclose(read.measured.confidence, p.max(axis=1))
    assert right_rows(log) == (p.argmax(axis=1) == y).tolist()
    assert read.measured.pairs.T.tolist() == [p.argmax(axis=1).tolist(), y.tolist()]
    assert f"'prediction' as the prediction and {score!r}" in read.reading[0]
    with pytest.raises(InputError, match="is a top-1 log"):
        read_scores(log)


@pytest.mark.parametrize(
    "columns",
    [
        {"prediction": P2.argmax(1), "probability": P2[:, 1], "label": Y2},
        {"prediction": P2.argmax(1), "probability": P2[:, 0], "label": Y2},
        {"prediction": CLASSES[P2.argmax(1)], "probability": P2[:, 0], "label": CLASSES[Y2]},
        {"prob_0": P2[:, 0], "label": Y2},
        {"logit_0": np.log(P2[:, 0] / P2[:, 1]), "label": Y2},
        {"prob_1": P2[:, 1], "label": Y2},
        {"prob_cat": P2[:, 0], "label": CLASSES[Y2]},
    ],
    ids=range(7),
)
def test_a_lone_column_is_for_the_class_that_the_table_shows(columns):
    assert read_labelled(table("a.csv", columns)).labels is not None
    assert right_rows("a.csv") == RIGHT2.tolist()


@pytest.mark.parametrize(
    "scores", [{"probability": P2[:, 1]}, {"prob_0": P2[:, 0], "prob_1": P2[:, 1]}]
)
def test_predictions_made_at_another_threshold_are_the_ones_judged(scores, caplog):
    logged = (P2[:, 1] > 0.98).astype(int)
    assert right_rows(table("a.csv", scores | {"pred": logged, "y": Y2})) == (logged == Y2).tolist()
    assert "'pred' is not the class with the largest score" in caplog.text
    assert right_rows("a.csv", score_columns="prob*") == RIGHT2.tolist()


def long_table(**more):
    columns = {"file_name": PATHS.repeat(3), "classification": np.tile(CLASSES, N)}
    return columns | {"score": P.ravel()} | more


def test_a_long_table_gives_the_scores_of_the_wide_one():
    by_class = np.argsort(np.tile(CLASSES, N), kind="stable")
    path = table("a.csv", long_table(label=CLASSES[Y].repeat(3)), by_class)
    file = read_scores(path, kind="probabilities")
    np.testing.assert_allclose(file.scores.probabilities, P)
    assert (file.scores.classes, file.labels().tolist()) == (tuple(CLASSES), Y.tolist())
    assert "long table" in file.reading[0]


def test_a_long_table_of_the_best_two_is_a_top1_log():
    path = table("a.csv", long_table(), (P.min(axis=1, keepdims=True) < P).ravel())
    labels = table("y.csv", {"path": PATHS, "label": CLASSES[Y]}, ORDER)
    assert right_rows(path, labels) == RIGHT.tolist()


def test_a_long_table_is_known_by_its_sums_under_any_names():
    columns = {"cls": np.tile(CLASSES, N), "specimen": COUNT.repeat(3), "p": P.ravel()}
    scores = read_scores(table("a.csv", columns), kind="probabilities").scores
    np.testing.assert_allclose(scores.probabilities, P)


def test_scores_in_other_units_are_no_binary_task():
    log = table("a.csv", {"Model prediction": CLASSES[P.argmax(1)], "score": 100 * P.max(1)})
    with pytest.raises(InputError, match="top-1 log"):
        read_scores(log, kind="logits")


def test_a_taxonomic_class_is_no_label():
    labels = {"path": PATHS, "class": ["Mammalia"] * N, "genus": ["x"] * N, "species": CLASSES[Y]}
    assert right_rows(table("s.csv", SCORES), table("y.csv", labels)) == RIGHT.tolist()


def test_a_column_that_describes_a_binary_task_is_no_prediction():
    columns = {"probability": P2[:, 1], "category": CLASSES[Y], "label": Y2}
    assert right_rows(table("a.csv", columns)) == RIGHT2.tolist()


def test_confidences_beside_an_unknown_column_are_refused():
    with pytest.raises(InputError, match="If it is the confidence of 'answer'"):
        read_labelled(table("a.csv", {"answer": P2.argmax(1), "prob": P2.max(1), "label": Y2}))


@pytest.mark.parametrize(
    "scores", [{"probability": P2[:, 1]}, {"prob_0": P2[:, 0], "prob_1": P2[:, 1]}]
)
def test_the_labels_are_never_taken_for_the_predictions(scores):
    assert (
        right_rows(table("a.csv", scores | {"result": Y2}), label_column="result")
        == RIGHT2.tolist()
    )
